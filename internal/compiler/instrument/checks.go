package instrument

import (
	"math"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/compiler/scratch"
	"github.com/pithwasm/pith/internal/wasm"
)

// Checker is the pass that makes code explicit. It runs last, so that no other need know of it: here it checks
// the accesses to the primary memory, and in polls.go it adds polls.
//
// One walk of the dominator tree keeps, for each address, how many bytes are known to exist there. A memory
// never shrinks, so an access needs no check if an earlier one has reached as far, or if its address cannot be
// so great that it would pass the memory's least size. Any other gets a check just before it, so the trap is its own.
//
// The first check of an address also guards it against speculation, and its result takes the address's place in
// all that it dominates. Later checks of that address, or of one a little above it, need no guard: a processor
// that passes them wrongly stays within what is abi.Exposed. The cost is linear.
type Checker struct {
	plan *plan.Plan
	f    *ir.Func
	dom  ir.Dominators
	// memory is the primary one, and least its least size.
	memory wasm.MemoryIndex
	least  uint64

	values []knowledge
	undo   []forgotten
	block  ir.Block
	old    []ir.Value
	polls  polls
}

// knowledge is what holds of a value where the walk is.
type knowledge struct {
	// guarded, if it is not ir.None, takes the value's place.
	guarded ir.Value
	// moved, if it is not ir.None, is the guarded sum of the value and movedBy.
	moved   ir.Value
	movedBy uint32
	// reach is how many bytes exist from it.
	reach uint32
	// slack is how far it can be above a guarded address, even in speculation, plus one. Zero is unknown.
	slack uint32
	// margin is how far below the greatest i32 it is at least.
	margin uint32
}

type forgotten struct {
	in    ir.Block
	value ir.Value
	was   knowledge
}

// knowledgeBytes is the memory of this pass for each value.
const knowledgeBytes = 48

// NewChecker returns the pass for the functions of a planned module.
func NewChecker(p *plan.Plan) *Checker {
	c := &Checker{plan: p}
	if i, ok := p.Primary.Memory(); ok {
		c.memory, c.least = i, p.LeastBytes(i)
	}
	return c
}

// Run makes f explicit.
func (c *Checker) Run(f *ir.Func) {
	c.f = f
	f.Meter.Charge(knowledgeBytes * len(f.Insts))
	c.dom.Compute(f)
	if _, ok := f.Primary.Memory(); ok {
		f.Mask = c.plan.Memories[c.memory].MaskSlot
		c.values, c.undo = scratch.Zeroed(c.values, len(f.Insts)), c.undo[:0]
		for _, b := range c.dom.Order {
			c.visitBlock(b)
		}
	}
	c.polls.run(f, c.dom.Order, c.plan.Fuel)
}

func (c *Checker) visitBlock(b ir.Block) {
	for n := len(c.undo); n > 0 && !c.dom.Dominates(c.undo[n-1].in, b); n-- {
		c.values[c.undo[n-1].value], c.undo = c.undo[n-1].was, c.undo[:n-1]
	}
	f, data := c.f, &c.f.Blocks[b]
	c.block, c.old, data.Insts = b, append(c.old[:0], data.Insts...), data.Insts[:0]
	for _, v := range c.old {
		f.Meter.Poll()
		c.substitute(f.Args(v))
		if in := f.Insts[v]; in.IsAccess() && in.Region() == f.Primary {
			c.check(&in)
			in.Flags |= ir.Safe
			f.Insts[v] = in
		}
		c.derive(v)
		data.Insts = append(data.Insts, v)
	}
	for _, e := range data.Succs {
		c.substitute(f.Edges[e].Args)
	}
}

// of returns what is known of a value. The pointer is valid until the next is asked for.
func (c *Checker) of(v ir.Value) *knowledge {
	for len(c.values) <= int(v) {
		c.values = append(c.values, knowledge{})
	}
	return &c.values[v]
}

// learn is of, for what will hold only where the current block dominates.
func (c *Checker) learn(v ir.Value) *knowledge {
	k := c.of(v)
	c.undo = append(c.undo, forgotten{c.block, v, *k})
	return k
}

func (c *Checker) substitute(values []ir.Value) {
	for i, v := range values {
		v = c.f.Resolve(v)
		if guarded := c.of(v).guarded; guarded != ir.None {
			v = guarded
		}
		values[i] = v
	}
}

// greatest returns the most that an i32 can be. It follows from operations alone, never from branches, so it
// holds in speculation too.
func (c *Checker) greatest(v ir.Value) uint64 {
	if n, ok := c.f.IntConst(v); ok {
		return uint64(uint32(n))
	}
	return uint64(math.MaxUint32 - c.of(v).margin)
}

// derive works out what follows for a value from its operands.
func (c *Checker) derive(v ir.Value) {
	in := &c.f.Insts[v]
	if in.Type != ir.I32 {
		return
	}
	most, x, y := uint64(math.MaxUint32), in.Args[0], in.Args[1]
	n, byConstant := c.f.IntConst(y)
	switch {
	case in.Op == ir.OpLoad && in.Flags&ir.Signed == 0:
		most = 1<<(8*in.Aux) - 1
	case in.Op == ir.OpCompare:
		most = 1
	case in.Op == ir.OpClz, in.Op == ir.OpCtz, in.Op == ir.OpPopcnt:
		most = 32
	case in.Op == ir.OpAnd:
		most = min(c.greatest(x), c.greatest(y))
	case in.Op == ir.OpAdd, in.Op == ir.OpOr, in.Op == ir.OpXor:
		most = c.greatest(x) + c.greatest(y)
	case in.Op == ir.OpMul:
		most = c.greatest(x) * c.greatest(y)
	case in.Op == ir.OpShl && byConstant:
		most = c.greatest(x) << (n & 31)
	case in.Op == ir.OpShrU && byConstant:
		most = c.greatest(x) >> (n & 31)
	case in.Op == ir.OpSelect:
		most = max(c.greatest(y), c.greatest(in.Args[2]))
	}
	c.of(v).margin = uint32(math.MaxUint32 - min(most, math.MaxUint32))
}

// inherit returns what is known of an address, with what follows if it is a little above another.
func (c *Checker) inherit(address ir.Value) knowledge {
	k, in := *c.of(address), &c.f.Insts[address]
	if in.Op != ir.OpAdd {
		return k
	}
	n, ok := c.f.IntConst(in.Args[1])
	if !ok || n < 0 || n >= abi.MemorySlack {
		return k
	}
	// What guards the other address must have come before the sum.
	below := *c.of(in.Args[0])
	if below.slack == 0 {
		return k
	}
	if k.slack == 0 || below.slack+uint32(n) < k.slack {
		k.slack = below.slack + uint32(n)
	}
	k.reach = max(k.reach, below.reach-min(below.reach, uint32(n)))
	return k
}

// check adds what an access needs, and may give it another address and offset.
func (c *Checker) check(access *ir.Inst) {
	f, address := c.f, access.Args[0]
	reach := access.Offset() + uint32(access.Aux)
	if c.greatest(address)+uint64(reach) <= c.least {
		return
	}
	k := c.inherit(address)
	near := k.slack != 0 && k.slack-1+reach <= abi.MemorySlack
	switch _, isConstant := f.IntConst(address); {
	case near && reach <= k.reach:
	case near:
		c.emitCheck(access, ir.Void, address)
		c.learn(address).reach = reach
	case reach <= abi.MemorySlack && !isConstant:
		guarded := c.emitCheck(access, ir.I32, address)
		*c.of(guarded) = knowledge{reach: max(reach, k.reach), slack: 1}
		c.learn(address).guarded, access.Args[0] = guarded, guarded
	default:
		c.checkSum(access)
	}
}

// checkSum moves an offset into the address. With it, even a guarded address could be far outside the memory.
func (c *Checker) checkSum(access *ir.Inst) {
	address, offset := access.Args[0], access.Offset()
	if k := c.of(address); k.moved != ir.None && offset-k.movedBy < abi.MemorySlack/2 {
		access.Args[0], access.Imm = k.moved, access.Region().At(offset-k.movedBy)
		c.check(access)
		return
	}
	var sum ir.Value
	if n, ok := c.f.IntConst(address); ok {
		sum = c.f.Const(ir.I64, int64(uint32(n))+int64(offset))
	} else {
		sum = c.emit(access, ir.Inst{Op: ir.OpZeroExtend, Type: ir.I64, Args: [3]ir.Value{address}})
		sum = c.emit(access, ir.Inst{Op: ir.OpAdd, Type: ir.I64, Args: [3]ir.Value{sum, c.f.Const(ir.I64, int64(offset))}})
	}
	access.Imm = access.Region().At(0)
	access.Args[0] = c.emitCheck(access, ir.I32, sum)
	*c.of(access.Args[0]) = knowledge{reach: uint32(access.Aux), slack: 1}
	k := c.learn(address)
	k.moved, k.movedBy = access.Args[0], offset
}

func (c *Checker) emitCheck(access *ir.Inst, t ir.Type, address ir.Value) ir.Value {
	slot, more := c.plan.Bound(c.memory, access.Offset()+uint32(access.Aux))
	bound := c.emit(access, ir.Inst{Op: ir.OpLoadContext, Type: ir.I64, Imm: int64(slot)})
	args := [3]ir.Value{address, bound, c.f.Const(ir.I64, more)}
	return c.emit(access, ir.Inst{Op: ir.OpCheckBounds, Type: t, Aux: access.Aux, Imm: access.Imm, Args: args})
}

func (c *Checker) emit(access *ir.Inst, in ir.Inst) ir.Value {
	in.Origin = access.Origin
	return c.f.Append(c.block, in)
}
