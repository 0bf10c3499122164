package ir

import (
	"fmt"
	"math"
	"strings"
)

// String returns the text form of f. Values and blocks are numbered in the order in which they
// are listed, so that the text does not depend on what earlier passes made and dropped.
//
//	func 3 -> i32
//	b0(v0 i32):
//	  v1 i32 = load 4 v0 +8                   ; 0x2a
//	  branch v1, b1(v1), b2                   ; 0x2d
//
// The comment gives the instruction's offset in the code section and, after "@", its inlined call.
// An access names its region unless that is the first memory.
func (f *Func) String() string {
	p := printer{f: f, values: make(map[Value]int), blocks: make(map[Block]int)}
	for _, b := range f.Layout {
		p.blocks[b] = len(p.blocks)
		for _, list := range [][]Value{f.Blocks[b].Params, f.Blocks[b].Insts} {
			for _, v := range list {
				if f.Insts[v].Type != Void {
					p.values[v] = len(p.values)
				}
			}
		}
	}
	fmt.Fprintf(&p, "func %d", f.Index)
	if len(f.Results) > 0 {
		fmt.Fprintf(&p, " -> %s", join(f.Results, Type.String))
	}
	p.WriteByte('\n')
	for i, in := range f.Inlines {
		fmt.Fprintf(&p, "@%d = func[%d] at %#x @%d\n", i+1, in.Callee, in.Site, in.Parent)
	}
	for _, b := range f.Layout {
		p.block(b)
	}
	return p.String()
}

type printer struct {
	strings.Builder
	f      *Func
	values map[Value]int
	blocks map[Block]int
}

func join[T any](items []T, text func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(item)
	}
	return strings.Join(parts, ", ")
}

func (p *printer) block(b Block) {
	data := &p.f.Blocks[b]
	fmt.Fprintf(p, "b%d", p.blocks[b])
	if len(data.Params) > 0 {
		fmt.Fprintf(p, "(%s)", join(data.Params, p.definition))
	}
	if data.Cold {
		p.WriteString(" cold")
	}
	p.WriteString(":\n")
	for _, v := range data.Insts {
		in := &p.f.Insts[v]
		text := p.inst(v)
		if in.Op.Terminates() && len(data.Succs) > 0 {
			if in.Op != OpJump && in.Op != OpCatch {
				text += ","
			}
			text += " " + join(data.Succs, p.edge)
		}
		fmt.Fprintf(p, "  %-44s ; %#x", text, in.Origin.Offset)
		if in.Origin.Inline != 0 {
			fmt.Fprintf(p, " @%d", in.Origin.Inline)
		}
		p.WriteByte('\n')
	}
}

func (p *printer) definition(v Value) string {
	return fmt.Sprintf("v%d %s", p.values[v], p.f.Insts[v].Type)
}

func (p *printer) edge(e Edge) string {
	edge := &p.f.Edges[e]
	if len(edge.Args) == 0 {
		return fmt.Sprintf("b%d", p.blocks[edge.To])
	}
	return fmt.Sprintf("b%d(%s)", p.blocks[edge.To], join(edge.Args, p.operand))
}

func (p *printer) operand(v Value) string {
	v = p.f.Resolve(v)
	in := &p.f.Insts[v]
	if n, ok := p.values[v]; ok {
		return fmt.Sprintf("v%d", n)
	}
	switch {
	case in.Op != OpConst:
		return "?" + in.Op.String()
	case in.Type == F32:
		return fmt.Sprintf("%#g", math.Float32frombits(uint32(in.Imm)))
	case in.Type == F64:
		return fmt.Sprintf("%#g", math.Float64frombits(uint64(in.Imm)))
	case in.Type == V128:
		return fmt.Sprintf("<%x>", p.f.Vector(v))
	}
	return fmt.Sprint(in.Imm)
}

var flagNames = [...]struct {
	flag Flags
	name string
}{{Signed, "signed"}, {Saturate, "saturate"}, {Safe, "safe"}, {Ordered, "ordered"}, {ChargesFrame, "frame"}}

func (p *printer) inst(v Value) string {
	in := &p.f.Insts[v]
	var words []string
	if in.Type != Void {
		words = append(words, p.definition(v), "=")
	}
	words = append(words, in.Op.String())
	for _, f := range flagNames {
		if in.Flags&f.flag != 0 {
			words = append(words, f.name)
		}
	}
	before, after := p.immediates(in)
	args := ""
	if in.Op != OpResult {
		args = join(p.f.Args(v), p.operand)
	}
	for _, word := range []string{before, args, after} {
		if word != "" {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

// immediates returns what stands before and after an instruction's operands.
func (p *printer) immediates(in *Inst) (before, after string) {
	switch in.Op {
	case OpGetVar, OpSetVar:
		return fmt.Sprintf("var%d", in.Imm), ""
	case OpCompare:
		return in.Cond().String(), ""
	case OpSignExtend:
		return fmt.Sprint(in.Aux), ""
	case OpVector:
		if strings.Contains(in.VectorOp().String(), "_lane") {
			after = fmt.Sprintf("lane %d", in.Aux)
		}
		return in.VectorOp().String(), after
	case OpLoad, OpStore, OpCheckBounds, OpAtomicAdd, OpAtomicAnd, OpAtomicOr, OpAtomicXor, OpAtomicSwap, OpCompareAndSwap:
		before = fmt.Sprint(in.Aux)
		if in.Region() != MemoryRegion(0) {
			before += " " + in.Region().String()
		}
		return before, fmt.Sprintf("%+d", in.Offset())
	case OpStoreRecord, OpStoreCalleeRecord:
		return fmt.Sprint(in.Aux), fmt.Sprintf("%+d", in.Imm)
	case OpLoadContext, OpStoreContext, OpLoadNative, OpStoreNative, OpLoadCell, OpStoreCell:
		return "", fmt.Sprintf("%+d", in.Imm)
	case OpCall, OpTailCall:
		return in.Callee().String(), ""
	case OpResult, OpCharge:
		return fmt.Sprint(in.Imm), ""
	case OpPoll:
		if poll := Poll(in.Imm); poll.Advance() != 0 {
			return fmt.Sprint(poll.Amount(), " advance ", poll.Advance()), ""
		}
		return fmt.Sprint(Poll(in.Imm).Amount()), ""
	case OpTrap, OpTrapIf, OpCheckIndex:
		return fmt.Sprintf("%q", in.Trap()), ""
	case OpSwitch:
		return "", fmt.Sprint(p.f.Cases(in))
	}
	return "", ""
}
