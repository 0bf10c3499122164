package amd64

import (
	"math"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/scratch"
	"github.com/pithwasm/pith/internal/frametable"
)

// A displacement from -128 to 127 takes one byte, and any other four. Offsets are never negative, and those in a large frame or
// struct are mostly long. So a pointer with many long ones is biased: an ir.OpLocate adds a constant to it in 64 bits, which cannot
// wrap, and only that sum is kept. Accesses and additions take the constant off their own, and other users get the pointer back.
//
// One walk counts long offsets. If some pointer has enough, a second lists its uses, and the blocks that have any are rewritten.
type biaser struct {
	f *ir.Func
	l *layout.Layout

	pointers   []pointer // by value
	candidates []biasCandidate
	offsets    scratch.Lists[int32, int32] // by candidate
	sorted     []int32
	// blocks has those that define or use a candidate.
	blocks []ir.Block

	// block is the one being walked, and defined has its candidates so far.
	block   ir.Block
	defined []*biasCandidate
	// While it is rewritten: its instructions as they were, and the origin of the one whose turn it is.
	old    []ir.Value
	origin frametable.Origin
}

type pointer struct {
	// far counts its long offsets, and candidate is one more than its index among those.
	far, candidate int32
}

type biasCandidate struct {
	value ir.Value
	// Uses before the first with an offset, in the block that defines it, do not count.
	started bool
	// moves counts the other uses that copy it anyway, and copies those that do not. price is for the time of all that is added.
	moves, copies int32
	price         float32

	bias int32
	// located is the sum, and low its lower half.
	located, low ir.Value
}

// The memory of this pass for each value, in bytes.
const pointerBytes = 16

const (
	minFarUses = 2
	// maxBias keeps every displacement within 32 bits.
	maxBias = 1 << 30
)

func (p *biaser) run(f *ir.Func, l *layout.Layout) {
	p.f, p.l, p.candidates = f, l, p.candidates[:0]
	f.Meter.Charge(pointerBytes * len(f.Insts))
	p.pointers = scratch.Zeroed(p.pointers, len(f.Insts))
	for _, b := range l.Order {
		for _, v := range f.Blocks[b].Insts {
			if in := &f.Insts[v]; in.Op != ir.OpAdd && in.Offset() <= math.MaxInt8 {
				continue
			}
			if base, offset, ok := p.offsetUse(v); ok && !fitsInt8(int64(offset)) {
				if p.pointers[base].far++; p.pointers[base].far == minFarUses {
					p.candidates = append(p.candidates, biasCandidate{value: base})
					p.pointers[base].candidate = int32(len(p.candidates))
				}
			}
		}
	}
	if len(p.candidates) == 0 {
		return
	}
	p.offsets.Reset(len(p.candidates))
	p.blocks = p.blocks[:0]
	for _, b := range l.Order {
		if p.weigh(b) {
			p.blocks = append(p.blocks, b)
		}
	}
	gains := false
	for i := range p.candidates {
		c := &p.candidates[i]
		c.bias = p.choose(c, int32(i))
		if c.bias == 0 {
			p.pointers[c.value].candidate = 0
		}
		gains = gains || c.bias != 0
	}
	if gains {
		for _, b := range p.blocks {
			p.rewrite(b)
		}
	}
}

// offsetUse reports whether v is an access or an addition whose first operand could be biased.
func (p *biaser) offsetUse(v ir.Value) (base ir.Value, offset int32, ok bool) {
	f, in := p.f, &p.f.Insts[v]
	var n int64
	switch {
	case in.IsAccess():
		n, ok = int64(in.Offset()), in.Region() == f.Primary
	case in.Op == ir.OpAdd && in.Type == ir.I32:
		n, ok = f.IntConst(f.Resolve(in.Args[1]))
	}
	if !ok || n < -maxBias || n > maxBias {
		return ir.None, 0, false
	}
	base = f.Resolve(in.Args[0])
	return base, int32(n), f.Insts[base].Op != ir.OpConst
}

func (p *biaser) candidate(v ir.Value) *biasCandidate {
	if int(v) < len(p.pointers) && p.pointers[v].candidate != 0 {
		return &p.candidates[p.pointers[v].candidate-1]
	}
	return nil
}

// mayInvolve reports whether v may be a candidate, or have one as an operand. Most instructions are passed over on that.
func (p *biaser) mayInvolve(v ir.Value) bool {
	f, in := p.f, &p.f.Insts[v]
	return in.Op.TakesList() || in.Args[2] != ir.None ||
		p.pointers[v].candidate|p.pointers[f.Resolve(in.Args[0])].candidate|p.pointers[f.Resolve(in.Args[1])].candidate != 0
}

// note adds v to the candidates that the current block defines, if it is one.
func (p *biaser) note(v ir.Value) {
	if c := p.candidate(v); c != nil {
		p.defined = append(p.defined, c)
	}
}

func (p *biaser) enter(b ir.Block) {
	p.f.Meter.Poll()
	p.block, p.defined = b, p.defined[:0]
	for _, param := range p.f.Blocks[b].Params {
		p.note(param)
	}
}

// weigh lists and prices the uses of candidates in b, and reports whether it defines or uses any.
func (p *biaser) weigh(b ir.Block) (involved bool) {
	f, data, price := p.f, &p.f.Blocks[b], p.f.Price(p.l.Blocks[b].Freq)
	p.enter(b)
	body, last := data.Insts[:len(data.Insts)-1], data.Insts[len(data.Insts)-1]
	for _, v := range body {
		if p.mayInvolve(v) {
			p.note(v)
			involved = p.weighInst(v, price) || involved
		}
	}
	// Nothing may come between a call and an ir.OpCatch.
	atEnd := price
	if f.Insts[last].Op == ir.OpCatch {
		atEnd = math.MaxFloat32
	}
	for _, c := range p.defined {
		if c.price += price; !c.started {
			c.started, c.price = true, c.price+atEnd-price
		}
	}
	if p.mayInvolve(last) {
		involved = p.weighInst(last, price) || involved
	}
	for _, e := range data.Succs {
		if args := f.Edges[e].Args; len(args) > 0 {
			f.ResolveAll(args)
			involved = p.weighUses(args, false, atEnd) || involved
		}
	}
	return involved || len(p.defined) > 0
}

func (p *biaser) weighInst(v ir.Value, price float32) (involved bool) {
	args := p.f.Args(v)
	p.f.ResolveAll(args)
	if base, offset, ok := p.offsetUse(v); ok && p.candidate(base) != nil {
		p.candidate(base).started, args, involved = true, args[1:], true
		p.offsets.Push(p.pointers[base].candidate-1, offset)
	}
	return p.weighUses(args, p.f.Insts[v].Op == ir.OpCall, price) || involved
}

func (p *biaser) weighUses(values []ir.Value, moves bool, price float32) (involved bool) {
	for _, v := range values {
		switch c := p.candidate(v); {
		case c == nil || !c.started:
		case moves:
			c.moves, c.price, involved = c.moves+1, c.price+float32(price/2), true
		default:
			c.copies, c.price, involved = c.copies+1, c.price+price, true
		}
	}
	return involved
}

// choose returns the bias that saves the most, or zero.
func (p *biaser) choose(c *biasCandidate, index int32) (bias int32) {
	const longer, reach = 3, -math.MinInt8
	p.sorted = slices.AppendSeq(p.sorted[:0], p.offsets.All(index))
	slices.Sort(p.sorted)
	within := func(bias int32) int32 {
		first, _ := slices.BinarySearch(p.sorted, bias-reach)
		end, _ := slices.BinarySearch(p.sorted, bias+reach)
		return int32(end - first)
	}
	short, best := within(0), c.price
	try := func(k, covered int32) {
		const addition, lea = 4, 3
		saved := longer*(covered-short) - addition - c.moves - lea*c.copies
		if k != reach {
			saved -= longer * (1 + c.moves + c.copies)
		}
		if float32(saved) > best {
			bias, best = k, float32(saved)
		}
	}
	try(reach, within(reach))
	end := 0
	for i, offset := range p.sorted {
		if offset > 0 && offset < maxBias-reach && (i == 0 || offset != p.sorted[i-1]) {
			for end < len(p.sorted) && p.sorted[end] < offset+2*reach {
				end++
			}
			try(offset+reach, int32(end-i))
		}
	}
	return bias
}

func (p *biaser) rewrite(b ir.Block) {
	f, data := p.f, &p.f.Blocks[b]
	p.enter(b)
	p.old, data.Insts = append(p.old[:0], data.Insts...), data.Insts[:0]
	for i, v := range p.old {
		p.origin = f.Insts[v].Origin
		if i == len(p.old)-1 {
			for _, c := range p.defined {
				p.locate(c)
			}
			for _, e := range data.Succs {
				for j, arg := range f.Edges[e].Args {
					f.Edges[e].Args[j] = p.restored(arg)
				}
			}
		}
		if p.mayInvolve(v) {
			p.note(v)
			p.rewriteOperands(v)
		}
		data.Insts = append(data.Insts, v)
	}
}

func (p *biaser) rewriteOperands(v ir.Value) {
	f := p.f
	base, offset, hasOffset := p.offsetUse(v)
	for j := range f.Args(v) {
		if j > 0 || !hasOffset {
			plain := p.restored(f.Args(v)[j]) // That may move the instruction.
			f.Args(v)[j] = plain
		}
	}
	c := p.candidate(base)
	if !hasOffset || c == nil {
		return
	}
	p.locate(c)
	if f.Insts[v].IsAccess() {
		f.Insts[v].Args[0] = c.located
	} else {
		rest := f.Const(ir.I32, int64(offset-c.bias))
		f.Insts[v].Args = [3]ir.Value{c.low, rest}
	}
}

// locate adds the bias to a pointer, unless that has been done.
func (p *biaser) locate(c *biasCandidate) {
	if c.located == ir.None {
		c.located = p.add(ir.OpLocate, ir.I64, c.bias, c.value, ir.None)
		c.low = p.add(ir.OpWrap, ir.I32, 0, c.located, ir.None)
	}
}

// restored returns v without any bias.
func (p *biaser) restored(v ir.Value) ir.Value {
	if c := p.candidate(v); c != nil && c.located != ir.None {
		return p.add(ir.OpAdd, ir.I32, 0, c.low, p.f.Const(ir.I32, -int64(c.bias)))
	}
	return v
}

func (p *biaser) add(op ir.Op, t ir.Type, imm int32, x, y ir.Value) ir.Value {
	return p.f.Append(p.block, ir.Inst{Op: op, Type: t, Imm: int64(imm), Args: [3]ir.Value{x, y}, Origin: p.origin})
}
