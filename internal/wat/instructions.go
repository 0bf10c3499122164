package wat

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat/sexpr"
)

// An immediate reads something that follows an instruction's name, and returns its encoding.
type immediate func(*code, *list) []byte

type instruction struct {
	opcode     []byte
	immediates []immediate
}

// syntax has the immediates of all instructions but those with a memory argument or a lane.
var syntax = []struct {
	names      string
	immediates []immediate
}{
	{"block loop if try", []immediate{(*code).block}},
	{"try_table", []immediate{(*code).tryTable}},
	{"else", []immediate{(*code).sameLabel}},
	{"end", []immediate{(*code).sameLabel, (*code).close}},
	{"delegate", []immediate{(*code).close, (*code).label}},
	{"br br_if br_on_null br_on_non_null rethrow", []immediate{(*code).label}},
	{"br_table", []immediate{(*code).targets}},
	{"br_on_cast br_on_cast_fail", []immediate{(*code).branchOnCast}},
	{"call return_call ref.func", []immediate{index(funcs)}},
	{"call_indirect return_call_indirect", []immediate{(*code).indirectCall}},
	{"catch throw suspend", []immediate{index(tags)}},
	{"select", []immediate{(*code).selectType}},
	{"local.get local.set local.tee", []immediate{(*code).local}},
	{"global.get global.set", []immediate{index(globals)}},

	{"table.get table.set table.size table.grow table.fill", []immediate{optional(tables)}},
	{"table.copy", []immediate{optional(tables), optional(tables)}},
	{"table.init", []immediate{segmentInto(elems, tables)}},
	{"elem.drop", []immediate{index(elems)}},
	{"memory.size memory.grow memory.fill", []immediate{optional(memories)}},
	{"memory.copy", []immediate{optional(memories), optional(memories)}},
	{"memory.init", []immediate{segmentInto(datas, memories)}},
	{"data.drop", []immediate{index(datas)}},
	{"atomic.fence", []immediate{func(*code, *list) []byte { return []byte{0} }}},

	{"i32.const", []immediate{integer("i32.const")}},
	{"i64.const", []immediate{integer("i64.const")}},
	{"f32.const", []immediate{fixed("f32.const")}},
	{"f64.const", []immediate{fixed("f64.const")}},
	{"v128.const", []immediate{(*code).vector}},
	{"i8x16.shuffle", slices.Repeat([]immediate{(*code).lane}, 16)},

	{"ref.null", []immediate{(*code).heapType}},
	{"ref.test ref.cast", []immediate{(*code).cast}},
	{"call_ref return_call_ref struct.new struct.new_default cont.new", []immediate{index(types)}},
	{"array.new array.new_default array.get array.get_s array.get_u array.set array.fill", []immediate{index(types)}},
	{"struct.get struct.get_s struct.get_u struct.set", []immediate{(*code).structField}},
	{"array.new_fixed", []immediate{index(types), func(_ *code, l *list) []byte { return leb(l.unsigned(32)) }}},
	{"array.new_data array.init_data", []immediate{index(types), index(datas)}},
	{"array.new_elem array.init_elem", []immediate{index(types), index(elems)}},
	{"array.copy cont.bind", []immediate{index(types), index(types)}},

	{"switch", []immediate{index(types), index(tags)}},
	{"resume resume_throw_ref", []immediate{index(types), (*code).handlers}},
	{"resume_throw", []immediate{index(types), index(tags), (*code).handlers}},
}

// instructions has every instruction by its name.
var instructions = func() map[string]instruction {
	all := map[string]instruction{}
	for op := range wasm.NumOpcodes {
		if _, taken := all[op.String()]; taken || !op.IsAssigned() {
			continue
		}
		in := instruction{opcode: op.Append(nil)}
		if op.AccessSize() > 0 {
			in.immediates = append(in.immediates, memoryArgument(op))
		}
		if op.HasLane() {
			in.immediates = append(in.immediates, (*code).lane)
		}
		all[op.String()] = in
	}
	for _, row := range syntax {
		for name := range strings.FieldsSeq(row.names) {
			all[name] = instruction{all[name].opcode, row.immediates}
		}
	}
	return all
}()

// useTwin changes the opcode just emitted to the next, which has the same name.
func (c *code) useTwin() { c.out[len(c.out)-1]++ }

func index(k kind) immediate {
	return func(c *code, l *list) []byte {
		c.usesData = c.usesData || k == datas
		return leb(c.spaces[k].index(l))
	}
}

func optional(k kind) immediate {
	return func(c *code, l *list) []byte { return leb(c.spaces[k].optionalIndex(l)) }
}

// segmentInto reads the target, which may be left out, and a segment. The binary has the segment first.
func segmentInto(segment, target kind) immediate {
	return func(c *code, l *list) []byte {
		var into uint32
		if isIndex(l.peek(1)) {
			into = c.spaces[target].index(l)
		}
		return append(index(segment)(c, l), leb(into)...)
	}
}

func memoryArgument(op wasm.Opcode) immediate {
	const hasMemoryIndex = 0x40
	return func(c *code, l *list) []byte {
		var memory uint32
		// A number with nothing of the instruction after it is the lane.
		if after := l.peek(1); !op.HasLane() || isNumber(after) || after.Kind == sexpr.Atom && strings.Contains(after.Text, "=") {
			memory = c.spaces[memories].optionalIndex(l)
		}
		offset := leb(l.setting("offset=", 0))
		align := log2(l, l.setting("align=", uint64(op.AccessSize())))
		if memory == 0 {
			return append([]byte{align}, offset...)
		}
		return slices.Concat([]byte{align | hasMemoryIndex}, leb(memory), offset)
	}
}

func number(l *list, shape sexpr.Shape) uint64 {
	text := l.atom("a number")
	bits, err := shape.Parse(text)
	if err != nil {
		l.fail("bad number %s: %w", text, err)
	}
	return bits
}

func integer(keyword string) immediate {
	shape := sexpr.Shapes[keyword]
	unused := 64 - shape.Bits
	return func(_ *code, l *list) []byte { return signedLEB(int64(number(l, shape)) << unused >> unused) }
}

// fixed reads numbers that are encoded as they lie in memory.
func fixed(keyword string) immediate {
	shape := sexpr.Shapes[keyword]
	return func(_ *code, l *list) (b []byte) {
		for range shape.Lanes {
			b = binary.LittleEndian.AppendUint64(b, number(l, shape))[:len(b)+shape.Bits/8]
		}
		return b
	}
}

func (c *code) vector(l *list) []byte {
	keyword := l.atom("the shape of a vector")
	if sexpr.Shapes[keyword].Lanes < 2 {
		l.fail("unknown shape %s", keyword)
	}
	return fixed(keyword)(c, l)
}

func (c *code) lane(l *list) []byte  { return []byte{byte(l.unsigned(8))} }
func (c *code) local(l *list) []byte { return leb(c.locals.index(l)) }

func (c *code) block(l *list) []byte {
	c.open(l, l.binding())
	return c.blockType(l)
}

var catchKinds = []string{"catch", "catch_ref", "catch_all", "catch_all_ref"}

func (c *code) tryTable(l *list) []byte {
	b, typ := l.binding(), c.blockType(l)
	var catches vector
	for slices.Contains(catchKinds, l.peek(0).Head()) {
		keyword, clause := l.form("a catch")
		var tag []byte
		if !strings.HasPrefix(keyword, "catch_all") {
			tag = leb(c.spaces[tags].index(clause))
		}
		catches.add(leb(slices.Index(catchKinds, keyword)), tag, c.label(clause))
		clause.end()
	}
	// The block's own label is not in scope for its catches.
	c.open(l, b)
	return append(typ, catches.encode()...)
}

func (c *code) targets(l *list) []byte {
	var targets vector
	last := c.label(l)
	for isIndex(l.peek(0)) {
		targets.add(last)
		last = c.label(l)
	}
	return append(targets.encode(), last...)
}

func (c *code) indirectCall(l *list) []byte {
	table := c.spaces[tables].optionalIndex(l)
	return append(leb(c.typeUse(l, nil)), leb(table)...)
}

func (c *code) selectType(l *list) []byte {
	if l.peek(0).Head() != "result" {
		return nil
	}
	c.useTwin()
	return encodeAll(members(l, "result", nil, c.valueType))
}

func (c *code) cast(l *list) []byte {
	heap, nullable := c.refType(l)
	if nullable {
		c.useTwin()
	}
	return heap
}

func (c *code) branchOnCast(l *list) []byte {
	b := append([]byte{0}, c.label(l)...)
	for operand := range 2 {
		heap, nullable := c.refType(l)
		if nullable {
			b[0] |= 1 << operand
		}
		b = append(b, heap...)
	}
	return b
}

func (c *code) structField(l *list) []byte {
	typ := c.spaces[types].index(l)
	return append(leb(typ), leb(c.definition(typ).fields.index(l))...)
}

func (c *code) handlers(l *list) []byte {
	var handlers vector
	for on := l.sub("on"); on != nil; on = l.sub("on") {
		tag := leb(c.spaces[tags].index(on))
		if on.word("switch") {
			handlers.add([]byte{1}, tag)
		} else {
			handlers.add([]byte{0}, tag, c.label(on))
		}
		on.end()
	}
	return handlers.encode()
}
