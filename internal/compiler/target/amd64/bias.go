package amd64

import (
	"math"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// A displacement from -128 to 127 takes one byte, and any other four. Offsets are never negative, and those in a large frame or
// struct are mostly long. So a pointer with many long ones is biased: an ir.OpLocate adds a constant to it in 64 bits, which cannot
// wrap, and only that sum is kept. Accesses and additions take the constant off their own, and other users get the pointer back.
//
// One walk counts long offsets. If some pointer has enough, a second lists its uses, and a third rewrites them.
type biaser struct {
	f *ir.Func
	l *layout.Layout

	pointers   []pointer // by value
	candidates []biasCandidate
	offsets    scratch.Lists[int32, int32] // by candidate
	sorted     []int32
	old        []ir.Value
}

type pointer struct {
	// far counts its long offsets, and candidate is one more than its index among those.
	far, candidate int32
}

type biasCandidate struct {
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
					p.candidates = append(p.candidates, biasCandidate{})
					p.pointers[base].candidate = int32(len(p.candidates))
				}
			}
		}
	}
	if len(p.candidates) == 0 {
		return
	}
	p.offsets.Reset(len(p.candidates))
	for _, b := range l.Order {
		p.weigh(b)
	}
	gains := false
	for i := range p.candidates {
		c := &p.candidates[i]
		c.bias = p.choose(c, int32(i))
		gains = gains || c.bias != 0
	}
	if gains {
		for _, b := range l.Order {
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

// defined calls do for the candidates that a block defines.
func (p *biaser) defined(data *ir.BlockData, insts []ir.Value, do func(ir.Value, *biasCandidate)) {
	for _, values := range [...][]ir.Value{data.Params, insts} {
		for _, v := range values {
			if c := p.candidate(v); c != nil {
				do(v, c)
			}
		}
	}
}

func (p *biaser) weigh(b ir.Block) {
	f, data, price := p.f, &p.f.Blocks[b], p.f.Price(p.l.Blocks[b].Freq)
	f.Meter.Poll()
	use := func(values []ir.Value, moves bool, price float32) {
		for _, v := range values {
			switch c := p.candidate(v); {
			case c == nil || !c.started:
			case moves:
				c.moves, c.price = c.moves+1, c.price+float32(price/2)
			default:
				c.copies, c.price = c.copies+1, c.price+price
			}
		}
	}
	// Nothing may come between a call and an ir.OpCatch.
	atEnd := price
	if f.Terminator(b).Op == ir.OpCatch {
		atEnd = math.MaxFloat32
	}
	for i, v := range data.Insts {
		if i == len(data.Insts)-1 {
			p.defined(data, data.Insts, func(_ ir.Value, c *biasCandidate) {
				if c.price += price; !c.started {
					c.started, c.price = true, c.price+atEnd-price
				}
			})
		}
		args := f.Args(v)
		f.ResolveAll(args)
		if base, offset, ok := p.offsetUse(v); ok && p.candidate(base) != nil {
			p.candidate(base).started, args = true, args[1:]
			p.offsets.Push(p.pointers[base].candidate-1, offset)
		}
		use(args, f.Insts[v].Op == ir.OpCall, price)
	}
	for _, e := range data.Succs {
		f.ResolveAll(f.Edges[e].Args)
		use(f.Edges[e].Args, false, atEnd)
	}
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
	try := func(k int32) {
		const addition, lea = 4, 3
		saved := longer*(within(k)-short) - addition - c.moves - lea*c.copies
		if k != reach {
			saved -= longer * (1 + c.moves + c.copies)
		}
		if float32(saved) > best {
			bias, best = k, float32(saved)
		}
	}
	try(reach)
	for i, offset := range p.sorted {
		if offset > 0 && offset < maxBias-reach && (i == 0 || offset != p.sorted[i-1]) {
			try(offset + reach)
		}
	}
	return bias
}

func (p *biaser) rewrite(b ir.Block) {
	f, data := p.f, &p.f.Blocks[b]
	f.Meter.Poll()
	p.old, data.Insts = append(p.old[:0], data.Insts...), data.Insts[:0]
	for i, v := range p.old {
		origin := f.Insts[v].Origin
		add := func(op ir.Op, t ir.Type, imm int32, args ...ir.Value) ir.Value {
			in := ir.Inst{Op: op, Type: t, Imm: int64(imm), Origin: origin}
			copy(in.Args[:], args)
			return f.Append(b, in)
		}
		locate := func(v ir.Value, c *biasCandidate) {
			if c.bias != 0 && c.located == ir.None {
				c.located = add(ir.OpLocate, ir.I64, c.bias, v)
				c.low = add(ir.OpWrap, ir.I32, 0, c.located)
			}
		}
		restored := func(v ir.Value) ir.Value {
			if c := p.candidate(v); c != nil && c.located != ir.None {
				return add(ir.OpAdd, ir.I32, 0, c.low, f.Const(ir.I32, -int64(c.bias)))
			}
			return v
		}
		if i == len(p.old)-1 {
			p.defined(data, p.old, locate)
			for _, e := range data.Succs {
				for j, arg := range f.Edges[e].Args {
					f.Edges[e].Args[j] = restored(arg)
				}
			}
		}
		base, offset, hasOffset := p.offsetUse(v)
		for j := range f.Args(v) {
			if j > 0 || !hasOffset {
				plain := restored(f.Args(v)[j]) // That may move the instruction.
				f.Args(v)[j] = plain
			}
		}
		if c := p.candidate(base); hasOffset && c != nil && c.bias != 0 {
			if locate(base, c); f.Insts[v].IsAccess() {
				f.Insts[v].Args[0] = c.located
			} else {
				rest := f.Const(ir.I32, int64(offset-c.bias))
				f.Insts[v].Args = [3]ir.Value{c.low, rest}
			}
		}
		data.Insts = append(data.Insts, v)
	}
}
