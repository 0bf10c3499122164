package opt

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
)

// maxMerged keeps the sums of charges within an ir.Poll.
const maxMerged = 1 << 29

// mergeCharges joins each constant charge of fuel with the charge or the poll next to it in its block. Only a
// trap or a call can see the count, so anything else may lie between the two. A poll takes what it gets from
// a later charge as an advance, and so traps just when it did before. It is one walk.
func (o *Optimizer) mergeCharges() {
	f := o.f
	if !o.Fuel {
		return
	}
	for _, b := range f.Layout {
		f.Meter.Poll()
		data, last := &f.Blocks[b], &ir.Inst{}
		for _, v := range data.Insts {
			switch in := &f.Insts[v]; {
			case in.Op == ir.OpPoll || isConstantCharge(in):
				last = merge(last, in)
			case in.CanTrap():
				last = &f.Insts[ir.None]
			}
		}
		data.Insts = slices.DeleteFunc(data.Insts, func(v ir.Value) bool { return isConstantCharge(&f.Insts[v]) && f.Insts[v].Imm == 0 })
	}
}

func isConstantCharge(in *ir.Inst) bool { return in.Op == ir.OpCharge && in.Args[0] == ir.None }

// merge moves the amount of one into the other if it can, and returns the later that still has one.
func merge(first, second *ir.Inst) *ir.Inst {
	switch {
	case first.Op == ir.OpCharge && second.Op == ir.OpCharge:
		if max(first.Imm+second.Imm, -first.Imm-second.Imm) < maxMerged {
			first.Imm, second.Imm = 0, first.Imm+second.Imm
		}
	case first.Op == ir.OpCharge:
		absorbCharge(second, first, 0)
	case first.Op == ir.OpPoll && second.Op == ir.OpCharge && absorbCharge(first, second, second.Imm):
		return first
	}
	return second
}

func absorbCharge(poll, charge *ir.Inst, advance int64) bool {
	amount := ir.Poll(poll.Imm).Amount() + charge.Imm
	advance += ir.Poll(poll.Imm).Advance()
	if advance < 0 || max(amount, -amount, advance) >= maxMerged {
		return false
	}
	poll.Imm, charge.Imm = int64(ir.NewPoll(int32(amount), int32(advance))), 0
	return true
}

// metering returns the polls and constant charges that b starts with.
func metering(f *ir.Func, b ir.Block) []ir.Value {
	insts, n := f.Blocks[b].Insts, 0
	for in := &f.Insts[insts[0]]; in.Op == ir.OpPoll || isConstantCharge(in); in = &f.Insts[insts[n]] {
		n++
	}
	return insts[:n]
}

// pastToll returns where b leads if it only charges and jumps, and otherwise b.
func pastToll(f *ir.Func, b ir.Block) ir.Block {
	if data := &f.Blocks[b]; len(data.Insts) == 2 && len(data.Succs) == 1 && isConstantCharge(&f.Insts[data.Insts[0]]) {
		return f.Succ(b, 0)
	}
	return b
}

// copyMetering repeats the metering of a block that is gone round, before the jump that ends to.
func copyMetering(f *ir.Func, from, to ir.Block) {
	for _, v := range metering(f, from) {
		data := &f.Blocks[to]
		data.Insts = slices.Insert(data.Insts, len(data.Insts)-1, f.NewValue(f.Insts[v]))
	}
}
