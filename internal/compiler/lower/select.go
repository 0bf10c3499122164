package lower

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// Machine is the target's side of selection.
type Machine interface {
	// SelectBlock covers each instruction that Selector.Next gives, and calls Selector.Bind if it has a value.
	SelectBlock()
	// Copy makes an instruction that copies v to a new Selector.Temp.
	Copy(t ir.Type, v regalloc.VReg) regalloc.VReg
	// StoreContext and LoadContext pass a value that has no register.
	StoreContext(to abi.ContextOffset, v ir.Value)
	LoadContext(to regalloc.VReg, t ir.Type, from abi.ContextOffset)
}

// Selector covers a function's IR with machine instructions, in linear time.
//
// It walks backwards, so that it sees all of a value's users before the value. A user either asks
// for the value in a register or absorbs its instruction; a value that nobody asked for, and that
// has no effect, needs no code. The instructions for one IR instruction, the root, are made in their
// own order and then reversed, and the whole list is reversed at the end.
type Selector struct {
	Source *ir.Func
	Out    *Func
	Root   ir.Value

	machine    Machine
	convention *Convention
	l          *layout.Layout

	// size is the number of instructions in the blocks, which is about how many are selected.
	size int
	// users has, in racy code, an instruction that uses each value.
	users    []ir.Value
	values   []valueState
	blockIDs []regalloc.BlockID // by ir.Block
	ranks    []int32            // by ir.Block: its place in the code
	zeros    [regalloc.Float + 1]regalloc.VReg

	// block has the instructions of the current block, of which the first waiting have yet to be seen.
	current ir.Block
	block   []ir.Value
	waiting int
	// before is how long Out was before the root, and temps are the registers that were made for that.
	before lengths
	temps  []regalloc.VReg
	args   []fixedOperand

	hoister
}

type lengths struct{ insts, operands, vregs int }

// Run fills in out with the instructions for f.
func (s *Selector) Run(m Machine, c *Convention, f *ir.Func, l *layout.Layout, out *Func) {
	s.machine, s.convention = m, c
	s.Source, s.l, s.Out, s.zeros = f, l, out, [len(s.zeros)]regalloc.VReg{}
	out.Reset()
	out.Source, out.Small, out.Meter = f, f.Small, f.Meter
	f.Meter.Charge(blockBytes * len(l.Order))
	s.survey()
	out.Code, out.Insts, out.Operands = scratch.Emptied(out.Code, s.size), scratch.Emptied(out.Insts, s.size), scratch.Emptied(out.Operands, 3*s.size/2)
	out.Edges, out.Constants = scratch.Emptied(out.Edges, 3*len(l.Order)/2), append(scratch.Emptied(out.Constants, s.size/2), ir.Vector{})
	s.hoisting = false
	out.Blocks = scratch.Zeroed(out.Blocks, len(l.Order))
	for id, b := range slices.Backward(l.Order) {
		// Until the list is reversed, instructions are counted from the end.
		out.Blocks[id].End = regalloc.InstID(len(out.Code))
		s.selectBlock(b)
		out.Blocks[id].First = regalloc.InstID(len(out.Code))
	}
	s.reverseFrom(0)
	for id := range out.Blocks {
		block, n := &out.Blocks[id], regalloc.InstID(len(out.Code))
		block.First, block.End = n-block.First, n-block.End
	}
	s.describeLoops()
	out.Prices = out.Prices[:0]
	// The room that a fiber's check leaves has none for a fragment's return address.
	if (f.Small || f.Profiled) && !f.GrowsStack {
		for _, b := range l.Order {
			out.Prices = append(out.Prices, priceOf(f, &l.Blocks[b]))
		}
	}
}

func (s *Selector) selectBlock(b ir.Block) {
	s.describeEdges(b)
	s.current, s.block = b, s.Source.Blocks[b].Insts
	s.waiting, s.before = len(s.block), s.lengths()
	s.machine.SelectBlock()
	if b == ir.Entry {
		s.entry()
		s.finishRoot()
	}
}

// Next returns the block's next root that the target must cover, or nil at its start.
func (s *Selector) Next() *ir.Inst {
	s.finishRoot()
	for {
		if s.waiting == len(s.block)-1 {
			s.placeHoisted()
		}
		if s.waiting == 0 {
			return nil
		}
		s.waiting--
		v := s.block[s.waiting]
		in, state := &s.Source.Insts[v], &s.values[v]
		if state.vreg == regalloc.NoVReg && (state.absorbed || !in.HasEffect()) || in.Op == ir.OpResult {
			continue
		}
		s.Root, s.temps = v, s.temps[:0]
		if in.Type != ir.Void || !s.control(in) {
			return in
		}
		s.finishRoot()
	}
}

// control lowers the root if it is the same on every target, and reports whether it was.
func (s *Selector) control(in *ir.Inst) bool {
	switch in.Op {
	case ir.OpCall:
		s.call(in, s.block[s.waiting+1:])
	case ir.OpCharge:
		s.charge(in)
	case ir.OpPoll:
		s.Start(pollKind(in), NoDetail).Imm = in.Imm
	case ir.OpJump:
		s.Start(Jump, NoDetail)
	case ir.OpCatch:
		s.Start(Catch, NoDetail)
	case ir.OpTailCall:
		s.startCall(TailCall, in)
	case ir.OpReturn:
		s.pass(s.Source.Args(s.Root))
		s.Start(Return, NoDetail)
		s.fixedOperands()
	case ir.OpTrap:
		s.Start(Trap, NoDetail).Imm = int64(in.Trap())
	case ir.OpNoReturn:
		s.Start(NoReturn, NoDetail)
	default:
		return false
	}
	return true
}

func (s *Selector) lengths() lengths {
	return lengths{len(s.Out.Code), len(s.Out.Operands), len(s.Out.VRegs)}
}

func (s *Selector) finishRoot() {
	before, now := s.before, s.lengths()
	s.Source.Meter.Charge(instBytes*(now.insts-before.insts) + regalloc.OperandBytes*(now.operands-before.operands) +
		vregBytes*(now.vregs-before.vregs))
	if now.insts > before.insts+1 {
		s.reverseFrom(before.insts)
	}
	s.before = now
}

func (s *Selector) reverseFrom(start int) {
	slices.Reverse(s.Out.Code[start:])
	slices.Reverse(s.Out.Insts[start:])
}

// Start adds an instruction, whose operands follow. The pointer is valid until the next one.
func (s *Selector) Start(kind Kind, detail Detail) *Inst {
	n := int32(len(s.Out.Operands))
	scratch.Add(&s.Out.Insts).Operands = regalloc.Span{Start: n, End: n}
	s.Out.Code = append(s.Out.Code, Inst{Kind: kind, Detail: detail, Origin: s.Inst(s.Root).Origin})
	return s.Last()
}

// Size returns about how many instructions the function will have.
func (s *Selector) Size() int { return s.size }

// Earlier returns the instructions of the root's block, up to and with the root.
func (s *Selector) Earlier() []ir.Value { return s.block[:s.waiting+1] }

// Price returns how many bytes one more instruction in the root's block must save.
func (s *Selector) Price() float32 { return s.Source.Price(s.l.Blocks[s.current].Freq) }

// Last returns the instruction that was started last.
func (s *Selector) Last() *Inst { return &s.Out.Code[len(s.Out.Code)-1] }

// Constraints returns the allocator's view of that instruction.
func (s *Selector) Constraints() *regalloc.Inst { return &s.Out.Insts[len(s.Out.Insts)-1] }

// Operand adds an operand to that instruction, and returns how many it then has.
func (s *Selector) Operand(v regalloc.VReg, role regalloc.Role, freedom regalloc.Freedom) int {
	op := scratch.Add(&s.Out.Operands)
	op.V, op.Role, op.Freedom, op.Fixed = v, role, freedom, regalloc.NoReg
	span := &s.Constraints().Operands
	span.End++
	return span.Len()
}

// Fixed adds an operand that must be in r.
func (s *Selector) Fixed(v regalloc.VReg, role regalloc.Role, r regalloc.Reg) {
	s.Operand(v, role, 0)
	s.Out.Operands[len(s.Out.Operands)-1].Fixed = r
	s.Constraints().Clobbers |= r.Set()
}
