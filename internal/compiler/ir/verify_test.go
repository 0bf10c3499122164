package ir

import (
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/frametable"
)

// diamond is a sound function, with handles to its parts.
type diamond struct {
	Func
	left, right, join                Block
	x, sum, twice, call, result, phi Value
	fromLeft, fromRight              Edge
}

const diamondText = `func 0 -> i32
b0(v0 i32):
  branch v0, b1, b2                            ; 0x1
b1:
  v1 i32 = add v0, 1                           ; 0x1
  v2 i32 = add v1, v1                          ; 0x1
  jump b3(v2)                                  ; 0x1
b2:
  call func[5] v0                              ; 0x1
  v3 i32 = result 0                            ; 0x1
  jump b3(v3)                                  ; 0x1
b3(v4 i32):
  return v4                                    ; 0x1
`

func newDiamond() *diamond {
	d := new(diamond)
	d.Reset(0, 1)
	add := func(b Block, in Inst) Value {
		in.Origin = frametable.Origin{Offset: 1}
		return d.Append(b, in)
	}
	d.left, d.right, d.join = d.NewBlock(), d.NewBlock(), d.NewBlock()
	d.Layout, d.Results = append(d.Layout, d.left, d.right, d.join), []Type{I32}
	d.x, d.phi = d.AddParam(Entry, I32), d.AddParam(d.join, I32)
	add(Entry, Inst{Op: OpBranch, Args: [3]Value{d.x}})
	d.Connect(Entry, d.left)
	d.Connect(Entry, d.right)

	d.sum = add(d.left, Inst{Op: OpAdd, Type: I32, Args: [3]Value{d.x, d.Const(I32, 1)}})
	d.twice = add(d.left, Inst{Op: OpAdd, Type: I32, Args: [3]Value{d.sum, d.sum}})
	add(d.left, Inst{Op: OpJump})
	d.call = add(d.right, Inst{Op: OpCall, Imm: int64(FuncCallee(5)), Args: d.List([]Value{d.x})})
	d.result = add(d.right, Inst{Op: OpResult, Type: I32, Args: [3]Value{d.call}})
	add(d.right, Inst{Op: OpJump})
	d.fromLeft, d.fromRight = d.Connect(d.left, d.join), d.Connect(d.right, d.join)
	d.Edges[d.fromLeft].Args, d.Edges[d.fromRight].Args = []Value{d.twice}, []Value{d.result}
	add(d.join, Inst{Op: OpReturn, Args: d.List([]Value{d.phi})})
	return d
}

func TestVerifyAcceptsASoundFunction(t *testing.T) {
	d := newDiamond()
	if err := Verify(&d.Func); err != nil {
		t.Error(err)
	}
	if got := d.String(); got != diamondText {
		t.Errorf("got\n%swant\n%s", got, diamondText)
	}
}

func (d *diamond) insert(b Block, at int, v Value) {
	d.Blocks[b].Insts = slices.Insert(d.Blocks[b].Insts, at, v)
}

func (d *diamond) becomes(op Op, typ Type, aux uint8, args ...Value) {
	in := &d.Insts[d.twice]
	in.Op, in.Type, in.Aux, in.Args = op, typ, aux, [3]Value{}
	copy(in.Args[:], args)
}

func TestVerifyRejects(t *testing.T) {
	const unfit = "do not fit"
	for _, test := range []struct {
		name, want string
		damage     func(*diamond)
	}{
		{"a late entry", "not first", func(d *diamond) { slices.Reverse(d.Layout) }},
		{"an edge to the entry", "has a predecessor", func(d *diamond) { d.Connect(d.left, Entry) }},
		{"a repeated block", "laid out twice", func(d *diamond) { d.Layout = append(d.Layout, d.left) }},
		{"a wrong source", "starts elsewhere", func(d *diamond) { d.Edges[d.fromLeft].From = d.right }},
		{"a wrong target", "ends elsewhere", func(d *diamond) { d.Edges[d.fromLeft].To = d.right }},
		{"a missing predecessor", "once at each end", func(d *diamond) { d.Blocks[d.join].Preds = []Edge{d.fromLeft} }},
		{"a block left out", "once at each end", func(d *diamond) { d.Layout = d.Layout[:3] }},
		{"an unreachable block", "unreachable", func(d *diamond) { d.Layout = append(d.Layout, d.NewBlock()) }},
		{"an empty block", "is empty", func(d *diamond) { d.Blocks[d.join].Insts = nil }},
		{"two definitions", "defined twice", func(d *diamond) { d.insert(d.right, 0, d.sum) }},
		{"a constant in a block", "out of place", func(d *diamond) { d.insert(d.left, 0, d.Const(I32, 1)) }},
		{"an alias in a block", "out of place", func(d *diamond) { d.Replace(d.sum, d.x) }},
		{"a parameter among instructions", "out of place", func(d *diamond) { d.becomes(OpParam, I32, 0) }},
		{"an early terminator", "first terminator", func(d *diamond) { d.becomes(OpJump, Void, 0) }},
		{"no terminator", "first terminator", func(d *diamond) { d.Blocks[d.left].Insts = []Value{d.sum, d.twice} }},
		{"a use before the definition", "not defined", func(d *diamond) { slices.Reverse(d.Blocks[d.left].Insts[:2]) }},
		{"a use of itself", "not defined", func(d *diamond) { d.Insts[d.sum].Args[0] = d.sum }},
		{"a use of a dropped value", "not defined", func(d *diamond) { d.Blocks[d.left].Insts = d.Blocks[d.left].Insts[1:] }},
		{"a use that is not dominated", "not defined", func(d *diamond) { d.Terminator(d.join).Args = d.List([]Value{d.sum}) }},
		{"an argument that is not dominated", "argument is not defined", func(d *diamond) { d.Edges[d.fromRight].Args[0] = d.sum }},
		{"too few arguments", unfit, func(d *diamond) { d.Edges[d.fromLeft].Args = nil }},
		{"an argument of the wrong type", unfit, func(d *diamond) { d.Edges[d.fromLeft].Args[0] = d.Const(I64, 0) }},
		{"mixed operands", unfit, func(d *diamond) { d.becomes(OpAdd, I32, 0, d.x, d.Const(I64, 0)) }},
		{"a missing operand", unfit, func(d *diamond) { d.becomes(OpAdd, I32, 0, d.x) }},
		{"float arithmetic on integers", unfit, func(d *diamond) { d.becomes(OpFAdd, I32, 0, d.x, d.x) }},
		{"a float relation on integers", unfit, func(d *diamond) { d.becomes(OpCompare, I32, uint8(FLt), d.x, d.x) }},
		{"a load wider than its type", unfit, func(d *diamond) { d.becomes(OpLoad, I32, 8, d.x) }},
		{"a native address in the primary region", unfit, func(d *diamond) { d.becomes(OpLoad, I32, 4, d.Const(I64, 0)) }},
		{"an address without its region's base", unfit, func(d *diamond) {
			d.becomes(OpLoad, I32, 4, d.x)
			d.Primary = Heap
		}},
		{"ordered arithmetic", "is no access", func(d *diamond) { d.Insts[d.sum].Flags = Ordered }},
		{"a wrap of an i32", unfit, func(d *diamond) { d.becomes(OpWrap, I32, 0, d.x) }},
		{"a select of two types", unfit, func(d *diamond) { d.becomes(OpSelect, I32, 0, d.x, d.x, d.Const(F32, 0)) }},
		{"a branch with one successor", unfit, func(d *diamond) { *d.Terminator(d.left) = *d.Terminator(Entry) }},
		{"a case without a successor", unfit, func(d *diamond) {
			d.Terminator(Entry).Op, d.Terminator(Entry).Imm = OpSwitch, d.NewCases([]int32{0, 2})
		}},
		{"a wrong return", unfit, func(d *diamond) { d.Results[0] = I64 }},
		{"no offset", "no origin", func(d *diamond) { d.Insts[d.sum].Origin.Offset = 0 }},
		{"an unknown inlined call", "no origin", func(d *diamond) { d.Insts[d.sum].Origin.Inline = 1 }},
		{"a stray result", "does not follow its call", func(d *diamond) { d.Insts[d.result].Imm = 1 }},
	} {
		t.Run(test.name, func(t *testing.T) {
			d := newDiamond()
			test.damage(d)
			if err := Verify(&d.Func); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %v, want an error with %q", err, test.want)
			}
		})
	}
}
