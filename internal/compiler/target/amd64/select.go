package amd64

import (
	"encoding/binary"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// selector covers a function's IR with machine instructions, in linear time.
//
// It walks backwards, so that it sees all of a value's users before the value. A user either asks
// for the value in a register or absorbs its instruction; a value that nobody asked for, and that
// has no effect, needs no code. The instructions for one IR instruction, the root, are made in their
// own order and then reversed, and the whole list is reversed at the end.
type selector struct {
	f   *ir.Func
	l   *layout.Layout
	out *machineFunc

	uses     []int32
	values   []valueState
	blockIDs []regalloc.BlockID // by ir.Block
	ranks    []int32            // by ir.Block: its place in the code
	zeros    [regalloc.Float + 1]vreg

	root ir.Value
	// temps are the vregs that were made for the root.
	temps []vreg
	args  []fixedOperand
}

type valueState struct {
	vreg vreg
	// These count what comes before the instruction in the function. The start of a block counts
	// as a call, a call as a write, and a write as an access.
	calls, writes, accesses int32
	// addressUses counts the accesses that use it as their whole address.
	addressUses int32
	// absorbed marks a load that a root makes itself. It still needs code if it is then asked for, as
	// its one user may be both absorbed by that root and computed for another.
	absorbed bool
}

func (s *selector) run(f *ir.Func, l *layout.Layout, out *machineFunc) {
	s.f, s.l, s.out, s.zeros = f, l, out, [len(s.zeros)]vreg{}
	out.Reset()
	out.Small, out.Meter = f.Small, f.Meter
	f.Meter.Charge(blockBytes * len(l.Order))
	out.insts, out.constants = out.insts[:0], append(out.constants[:0], ir.Vector{})
	s.survey()
	out.Blocks = scratch.Zeroed(out.Blocks, len(l.Order))
	for id, b := range slices.Backward(l.Order) {
		// Until the list is reversed, instructions are counted from the end.
		out.Blocks[id].End = regalloc.InstID(len(out.insts))
		s.selectBlock(b)
		out.Blocks[id].First = regalloc.InstID(len(out.insts))
	}
	s.reverseFrom(0)
	for id := range out.Blocks {
		block, n := &out.Blocks[id], regalloc.InstID(len(out.insts))
		block.First, block.End = n-block.First, n-block.End
	}
	s.describeLoops()
	// The room that a fiber's check leaves has none for a fragment's return address.
	if out.prices = out.prices[:0]; f.Small && !f.ChecksStack {
		for _, b := range l.Order {
			out.prices = append(out.prices, priceOf(&l.Blocks[b]))
		}
	}
}

func (s *selector) survey() {
	f := s.f
	s.uses, s.values = f.CountUses(s.uses), scratch.Zeroed(s.values, len(f.Insts))
	s.blockIDs, s.ranks = scratch.Resized(s.blockIDs, len(f.Blocks)), scratch.Resized(s.ranks, len(f.Blocks))
	var calls, writes, accesses int32
	for id, b := range s.l.Order {
		s.blockIDs[b] = regalloc.BlockID(id)
		calls, writes, accesses = calls+1, writes+1, accesses+1
		for _, v := range f.Blocks[b].Insts {
			in, state := &f.Insts[v], &s.values[v]
			state.calls, state.writes, state.accesses = calls, writes, accesses
			if in.IsAccess() && in.Offset() == 0 {
				s.values[in.Args[0]].addressUses++
			}
			if in.Op == ir.OpCall {
				calls++
			}
			if in.Writes() {
				writes++
			}
			if in.HasEffect() || in.IsAccess() {
				accesses++
			}
		}
	}
	s.out.codeOrder = s.out.codeOrder[:0]
	for rank, b := range s.l.Code {
		s.ranks[b] = int32(rank)
		s.out.codeOrder = append(s.out.codeOrder, s.blockIDs[b])
	}
}

func (s *selector) selectBlock(b ir.Block) {
	s.describeEdges(b)
	insts := s.f.Blocks[b].Insts
	for i, v := range slices.Backward(insts) {
		in, state := &s.f.Insts[v], &s.values[v]
		if state.vreg == regalloc.NoVReg && (state.absorbed || !in.HasEffect()) || in.Op == ir.OpResult {
			continue
		}
		start, firstOperand, vregs := len(s.out.insts), len(s.out.Operands), len(s.out.VRegs)
		s.root, s.temps = v, s.temps[:0]
		if in.Type != ir.Void {
			s.bind(v, s.value(in), firstOperand)
		} else {
			s.effect(in, insts[i+1:])
		}
		s.f.Meter.Charge(instBytes*(len(s.out.insts)-start) + regalloc.OperandBytes*(len(s.out.Operands)-firstOperand) +
			vregBytes*(len(s.out.VRegs)-vregs))
		s.reverseFrom(start)
	}
	if b == ir.Entry {
		start := len(s.out.insts)
		s.entry()
		s.reverseFrom(start)
	}
}

func (s *selector) reverseFrom(start int) {
	slices.Reverse(s.out.insts[start:])
	slices.Reverse(s.out.Insts[start:])
}

func (s *selector) describeEdges(b ir.Block) {
	f, out := s.f, s.out
	block := &out.Blocks[s.blockIDs[b]]
	block.Freq, block.Succs.Start = s.l.Blocks[b].Freq, int32(len(out.Edges))
	if b != ir.Entry {
		block.Params = s.list(f.Blocks[b].Params)
	}
	f.Meter.Charge(regalloc.EdgeBytes * len(f.Blocks[b].Succs))
	mayFall := f.Terminator(b).Op != ir.OpSwitch
	for _, e := range f.Blocks[b].Succs {
		to := f.Edges[e].To
		falls := mayFall && s.ranks[to] == s.ranks[b]+1
		mayFall = mayFall && !falls
		out.Edges = append(out.Edges, regalloc.Edge{
			From: s.blockIDs[b], To: s.blockIDs[to], Args: s.list(f.Edges[e].Args), Freq: s.l.Edges[e].Freq,
			Leaves: s.l.Edges[e].Exit || s.l.Blocks[to].Cold && !s.l.Blocks[b].Cold, Falls: falls,
		})
	}
	block.Succs.End = int32(len(out.Edges))
	if f.Terminator(b).Op == ir.OpCatch {
		last := &out.Edges[len(out.Edges)-1]
		last.Unwinds, last.Falls, last.Leaves = true, false, true
	}
}

func (s *selector) list(values []ir.Value) regalloc.Span {
	start, vregs := int32(len(s.out.Values)), len(s.out.VRegs)
	for _, v := range values {
		s.out.Values = append(s.out.Values, s.reg(v))
	}
	s.f.Meter.Charge(regalloc.ValueBytes*len(values) + vregBytes*(len(s.out.VRegs)-vregs))
	return regalloc.Span{Start: start, End: int32(len(s.out.Values))}
}

func (s *selector) describeLoops() {
	blocks := s.out.Blocks
	for id, b := range slices.Backward(s.l.Order) {
		end, loop := regalloc.BlockID(id+1), s.l.Blocks[b].Loop
		if loop == b {
			blocks[id].LoopEnd = max(blocks[id].LoopEnd, end)
			end, loop = blocks[id].LoopEnd, s.l.Blocks[b].Outer
		}
		if loop != ir.NoBlock {
			header := &blocks[s.blockIDs[loop]]
			header.LoopEnd = max(header.LoopEnd, end)
		}
	}
}

func (s *selector) inst(v ir.Value) *ir.Inst { return &s.f.Insts[v] }

func (s *selector) typeOf(v ir.Value) ir.Type { return s.f.Insts[v].Type }

// near reports whether v is in the root's block, with no call between them. Only then is computing
// it at the root sure not to keep its operands alive for long.
func (s *selector) near(v ir.Value) bool { return s.values[v].calls == s.values[s.root].calls }

// onlyHere reports whether v is an op that the root may absorb, being its only user and near.
func (s *selector) onlyHere(v ir.Value, op ir.Op) bool {
	return s.inst(v).Op == op && s.uses[v] == 1 && s.near(v)
}

func classOf(t ir.Type) regalloc.Class {
	if t.InVectorRegister() {
		return regalloc.Float
	}
	return regalloc.Int
}

func (s *selector) newVReg(t ir.Type) vreg {
	s.out.constants = append(s.out.constants, ir.Vector{})
	return s.out.NewVReg(regalloc.VRegInfo{Class: classOf(t), Size: t.Size(), Root: t == ir.Ref})
}

// reg asks for a value in a register.
func (s *selector) reg(v ir.Value) vreg {
	state := &s.values[v]
	if state.vreg != regalloc.NoVReg {
		return state.vreg
	}
	switch in := s.inst(v); {
	case in.Op == ir.OpBitcast && s.typeOf(in.Args[0]) == ir.Ref:
		return s.reg(in.Args[0])
	case in.Op != ir.OpConst:
		state.vreg = s.newVReg(in.Type)
	case in.Type == ir.V128:
		state.vreg = s.constant(in.Type, s.f.Vector(v))
	default:
		state.vreg = s.scalar(in.Type, in.Type.Unsigned(in.Imm))
	}
	return state.vreg
}

// low is like reg for an instruction that ignores the upper half of a 32-bit operand.
func (s *selector) low(v ir.Value) vreg {
	if in := s.inst(v); in.Op == ir.OpWrap && s.inst(in.Args[0]).Op != ir.OpLoad {
		v = in.Args[0]
	}
	return s.reg(v)
}

// constant returns a vreg for the constant of type t that starts with the given bytes.
func (s *selector) constant(t ir.Type, bytes ir.Vector) vreg {
	zero := &s.zeros[classOf(t)]
	if bytes == (ir.Vector{}) {
		// All types share one zero, so that a register that holds it can serve them all.
		if *zero != regalloc.NoVReg {
			return *zero
		}
		t = [...]ir.Type{regalloc.Int: ir.I64, regalloc.Float: ir.V128}[classOf(t)]
		*zero = vreg(len(s.out.VRegs))
	}
	v := s.newVReg(t)
	s.out.VRegs[v].Constant, s.out.VRegs[v].Root, s.out.constants[v] = true, false, bytes
	return v
}

func (s *selector) scalar(t ir.Type, bits uint64) vreg {
	var bytes ir.Vector
	binary.LittleEndian.PutUint64(bytes[:], bits)
	return s.constant(t, bytes)
}

// bind makes result, which the instructions from firstOperand on compute, the value of v.
func (s *selector) bind(v ir.Value, result vreg, firstOperand int) {
	wanted := s.values[v].vreg
	if wanted == regalloc.NoVReg {
		return
	}
	if !slices.Contains(s.temps, result) {
		result = s.copy(s.typeOf(v), result)
	}
	for i := range s.out.Operands[firstOperand:] {
		if op := &s.out.Operands[firstOperand+i]; op.V == result {
			op.V = wanted
		}
	}
	if last := len(s.out.VRegs) - 1; int(result) == last {
		s.out.VRegs, s.out.constants = s.out.VRegs[:last], s.out.constants[:last]
	}
}

// value selects an instruction that has a value, and returns the vreg that it ends up in.
func (s *selector) value(in *ir.Inst) vreg {
	switch in.Op {
	case ir.OpLoad, ir.OpLoadContext, ir.OpLoadNative, ir.OpLoadCell:
		return s.load(in)
	case ir.OpCompare:
		return s.setcc(s.compare(in, true))
	case ir.OpSelect:
		return s.choose(in)
	case ir.OpCheckIndex:
		return s.checkIndex(in)
	case ir.OpWrap, ir.OpZeroExtend, ir.OpSignExtend:
		return s.resize(in)
	case ir.OpBitcast, ir.OpConvert, ir.OpTrunc, ir.OpFResize:
		return s.convert(in)
	case ir.OpStackPointer:
		return s.stackPointer()
	case ir.OpClock:
		return s.clock()
	case ir.OpVector:
		return s.vector(in)
	}
	if in.Type.InVectorRegister() {
		return s.float(in)
	}
	return s.integer(in)
}

// effect selects an instruction that has no value. The rest of its block is in following.
func (s *selector) effect(in *ir.Inst, following []ir.Value) {
	switch in.Op {
	case ir.OpStore, ir.OpStoreContext, ir.OpStoreNative, ir.OpStoreCell:
		s.store(in)
	case ir.OpStoreRecord, ir.OpStoreCalleeRecord:
		s.storeRecord(in)
	case ir.OpCall:
		s.call(in, following)
	case ir.OpTrapIf:
		s.trapIf(s.condition(in.Args[0]), in.Trap())
	case ir.OpJump:
		s.start(formJump, 0)
	case ir.OpBranch:
		cc := s.condition(in.Args[0])
		s.start(formBranch, 0).cc = cc
	case ir.OpSwitch:
		s.switchOn(in)
	case ir.OpCatch:
		s.start(formCatch, 0)
	case ir.OpTailCall:
		s.startCall(formTailCall, in)
	case ir.OpReturn:
		s.pass(s.f.Args(s.root))
		s.start(formReturn, 0)
		s.fixedOperands(regalloc.Use)
	case ir.OpTrap:
		s.start(formTrap, 0).imm = int64(in.Trap())
	case ir.OpNoReturn:
		s.start(formNoReturn, 0)
	}
}
