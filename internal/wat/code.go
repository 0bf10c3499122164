package wat

import (
	"bytes"
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat/sexpr"
)

// code assembles a function's body or a constant expression.
type code struct {
	*module
	out    []byte
	locals space
	blocks space    // all so far, as the name section numbers them
	labels []string // of the blocks that are open, outermost first

	usesData bool
}

func (m *module) newCode() *code { return &code{module: m, locals: space{noun: "local"}} }

// expression reads instructions to the end of l.
func (m *module) expression(l *list) []byte { return m.newCode().finish(l) }

func (c *code) finish(l *list) []byte {
	c.instructions(l)
	return wasm.OpEnd.Append(c.out)
}

// body reads the locals and instructions of a function whose parameters have been declared.
func (c *code) body(l *list, typ uint32) []byte {
	locals := members(l, "local", &c.locals, c.valueType)
	if len(c.locals.ids) > 0 && int(typ) >= len(c.definitions) {
		l.fail("cannot number the locals, as type %d is not defined yet", typ)
	}
	var runs vector
	for len(locals) > 0 {
		n := 1
		for n < len(locals) && bytes.Equal(locals[n], locals[0]) {
			n++
		}
		runs.add(leb(n), locals[0])
		locals = locals[n:]
	}
	c.out = runs.encode()
	return c.finish(l)
}

func (c *code) emit(parts ...[]byte) {
	for _, part := range parts {
		c.out = append(c.out, part...)
	}
}

func (c *code) instructions(l *list) {
	for l.more() {
		if l.peek(0).Kind == sexpr.Atom {
			c.plain(l.next().Text, l)
		} else {
			c.folded(l)
		}
	}
}

// plain emits an instruction, and reads its immediates from l.
func (c *code) plain(name string, l *list) {
	in, ok := instructions[name]
	if !ok {
		l.fail("unknown instruction %s", name)
	}
	c.emit(in.opcode)
	for _, read := range in.immediates {
		c.emit(read(c, l))
	}
}

// whole is plain for an instruction whose immediates are all of l.
func (c *code) whole(name string, l *list) {
	c.plain(name, l)
	l.end()
}

// isOperand tells where the immediates of a folded instruction end.
func isOperand(n sexpr.Node) bool {
	_, ok := instructions[n.Head()]
	return ok || isThen(n)
}

func isThen(n sexpr.Node) bool { return n.Head() == "then" }

func (c *code) operands(l *list) {
	for l.more() {
		c.folded(l)
	}
}

// folded reads one instruction in parentheses.
func (c *code) folded(outer *list) {
	switch name, l := outer.form("an instruction"); name {
	case "block", "loop", "try_table":
		c.plain(name, l)
		c.instructions(l)
		c.plain("end", l)
	case "if":
		c.foldedIf(l)
	case "try":
		c.foldedTry(l)
	case "else", "end", "catch", "catch_all", "delegate":
		l.fail("%s is outside its block", name)
	default:
		immediates := l.until(isOperand)
		c.operands(l)
		c.whole(name, immediates)
	}
}

// arm reads a list of instructions that must be next.
func (c *code) arm(l *list, keyword string) {
	inner := l.sub(keyword)
	if inner == nil {
		l.expected("(" + keyword + " ...)")
	}
	c.instructions(inner)
}

func (c *code) foldedIf(l *list) {
	immediates := l.until(isOperand)
	c.operands(l.until(isThen))
	c.whole("if", immediates)
	c.arm(l, "then")
	if l.more() {
		c.out = wasm.OpElse.Append(c.out)
		c.arm(l, "else")
	}
	l.end()
	c.plain("end", l)
}

func (c *code) foldedTry(l *list) {
	c.plain("try", l)
	c.arm(l, "do")
	if delegate := l.sub("delegate"); delegate != nil {
		c.whole("delegate", delegate)
		l.end()
		return
	}
	for handler := l.sub("catch"); handler != nil; handler = l.sub("catch") {
		c.plain("catch", handler)
		c.instructions(handler)
	}
	if handler := l.sub("catch_all"); handler != nil {
		c.plain("catch_all", handler)
		c.instructions(handler)
	}
	l.end()
	c.plain("end", l)
}

// open begins a block.
func (c *code) open(l *list, b binding) {
	c.blocks.declare(l, binding{name: b.name})
	c.labels = append(c.labels, b.id)
}

// close ends a block. One end too many is for the validator to find.
func (c *code) close(*list) []byte {
	c.labels = c.labels[:max(len(c.labels)-1, 0)]
	return nil
}

// sameLabel reads the identifier that an else or an end may repeat.
func (c *code) sameLabel(l *list) []byte {
	id := l.id()
	if id != "" && (len(c.labels) == 0 || id != c.labels[len(c.labels)-1]) {
		l.fail("$%s is not the label of this block", id)
	}
	return nil
}

func (c *code) label(l *list) []byte {
	id := l.id()
	if id == "" {
		return leb(l.unsigned(32))
	}
	for i, label := range slices.Backward(c.labels) {
		if label == id {
			return leb(len(c.labels) - 1 - i)
		}
	}
	l.fail("unknown label $%s", id)
	return nil
}
