package arm64

import "github.com/pithwasm/pith/internal/compiler/regalloc"

// Two loads, or two stores, that follow each other and touch neighbouring places become one instruction.
// That merges two sites, so neither may be able to trap.

// A transfer is an access with its register, at an offset from a base.
type transfer struct {
	access
	r, base reg
	offset  int64
}

// both encodes two transfers as one, and reports whether it could.
func (b *buffer) both(first, second transfer) bool {
	if first.access != second.access || first.base != second.base {
		return false
	}
	if first.access&isLoad != 0 && (first.r == first.base || first.r == second.r) {
		return false
	}
	if second.offset < first.offset {
		first, second = second, first
	}
	if second.offset-first.offset != int64(first.size()) || !first.pairs(first.offset) {
		return false
	}
	b.pair(first.access, pairAtOffset, first.r, second.r, first.base, first.offset)
	return true
}

func (in *inst) mayPair() bool {
	return (in.form == formLoad || in.form == formStore) && !in.faults && !in.has(fieldM)
}

func (e *emitter) transferOf(in *inst, operands []regalloc.Operand, disp int64) transfer {
	base, offset := e.placeOf(in, operands, disp)
	return transfer{access(in.op), regOf(in, operands, fieldD), base, offset}
}

// pairWithFollowing encodes the current instruction and the next as one, and reports whether it could.
func (e *emitter) pairWithFollowing() bool {
	if !e.in.mayPair() {
		return false
	}
	next, operands := e.Following()
	if next == nil || !e.insts[next.Detail].mayPair() {
		return false
	}
	return e.both(e.transferOf(e.in, e.Operands, e.Inst.Imm), e.transferOf(&e.insts[next.Detail], operands, next.Imm))
}

// pairMoves does so for two moves.
func (e *emitter) pairMoves(first, second regalloc.Move) bool {
	x, ok := e.slotTransfer(first)
	y, otherOK := e.slotTransfer(second)
	return ok && otherOK && e.both(x, y)
}

// slotTransfer returns the access that a move is, if it is between a register and a slot.
func (e *emitter) slotTransfer(m regalloc.Move) (transfer, bool) {
	switch {
	case m.From.IsSlot() && m.To.IsReg():
		base, offset := e.slot(m.From, m.Size)
		return transfer{loadOf(isVector(m.To.Reg()), m.Size), m.To.Reg(), base, offset}, true
	case m.From.IsReg() && m.To.IsSlot():
		base, offset := e.slot(m.To, m.Size)
		return transfer{storeOf(isVector(m.From.Reg()), m.Size), m.From.Reg(), base, offset}, true
	}
	return transfer{}, false
}
