package amd64

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// known is what the code so far has left in the integer registers and the flags. It holds until paths meet, and lets a constant be
// made from another, a move be left out, and a branch use the comparison before.
type known struct {
	// joins is Buffer.Joins, when this was true.
	joins     int
	constants regalloc.RegSet
	values    [xmm0]uint64
	// holding has the registers whose entry in holds is valid. A move leaves its value in both places.
	holding regalloc.RegSet
	holds   [xmm0]vreg
	// compared is valid if its size is not zero.
	compared comparison
}

// comparison is of b with a register, or if that is noReg, with imm.
type comparison struct {
	a    reg
	b    operand
	imm  int64
	size uint8
	// onlyZero is set if no other flag is as the comparison would leave it.
	onlyZero bool
}

func (c *comparison) reads() regalloc.RegSet { return c.a.Set() | c.b.base.Set() | c.b.index.Set() }

// knowledge returns what is known at the end of the code so far.
func (e *emitter) knowledge() *known {
	if e.known.joins != e.Joins() {
		e.known.joins, e.known.constants, e.known.holding, e.known.compared.size = e.Joins(), 0, 0, 0
	}
	return &e.known
}

func (k *known) overwrite(regs regalloc.RegSet) {
	k.constants, k.holding = k.constants&^regs, k.holding&^regs
	if k.compared.size != 0 && k.compared.reads()&regs != 0 {
		k.compared.size = 0
	}
}

// noteInst follows the encoding of an instruction.
func (e *emitter) noteInst() {
	k := e.knowledge()
	if k.compared.size != 0 && !e.keepsComparison() {
		k.compared.size = 0
	}
	if k.constants|k.holding != 0 || k.compared.size != 0 {
		k.overwrite(e.Overwritten())
	}
	if e.setsZeroFlag {
		k.compared, e.setsZeroFlag = comparison{a: noReg, b: direct(e.reg(fieldDst)), size: e.in.op.size(), onlyZero: true}, false
	}
}

// keepsComparison reports whether the current instruction leaves the flags, and any memory that they were set by, as known.
func (e *emitter) keepsComparison() bool {
	switch in := e.in; in.form {
	case formSetcc, formCmov, formCopy:
		return true
	case formUnary:
		op := in.op &^ wide
		return op == opLoad || op == opLea || op == opMovzxB || op == opMovzxW
	case formStore:
		return e.known.compared.b.kind == inRegister && in.op == storeOpcode(ir.I64, in.op.size())
	case formStoreImm:
		return e.known.compared.b.kind == inRegister
	}
	return e.isComparison()
}

// noteMove follows the encoding of a move.
func (e *emitter) noteMove(m regalloc.Move) {
	k := e.knowledge()
	k.overwrite(m.To.Set())
	switch {
	case m.Swap:
		k.overwrite(m.From.Set())
	case m.To.IsSlot() && k.compared.b.kind != inRegister:
		k.compared.size = 0
	case e.setsNumber(m):
		k.constants |= m.To.Set()
		k.values[m.To], _ = e.halves(m.V)
	}
	// The collector may move what a reference points to.
	if info := e.Func.VRegs[m.V]; !m.Swap && m.Size == info.Size && !info.Root {
		k.hold(m.From, m.V)
		k.hold(m.To, m.V)
	}
}

func (k *known) hold(l regalloc.Loc, v vreg) {
	if l.IsReg() && l.Reg() < xmm0 {
		k.holding |= l.Set()
		k.holds[l] = v
	}
}

// isMade reports whether a move's value is where it goes already.
func (e *emitter) isMade(m regalloc.Move) bool {
	k := e.knowledge()
	return !m.Swap && k.holding&m.To.Set() != 0 && k.holds[m.To] == m.V
}

// setsNumber reports whether a move puts a constant in an integer register.
func (e *emitter) setsNumber(m regalloc.Move) bool {
	return !m.Swap && m.To.IsReg() && m.To.Reg() < xmm0 && e.Func.VRegs[m.V].Constant
}

// deriveConstant encodes such a move in a shorter way than the usual, if it can.
func (e *emitter) deriveConstant(m regalloc.Move) bool {
	k, r := e.knowledge(), m.To.Reg()
	bits, _ := e.halves(m.V)
	switch {
	case k.constants.Has(r) && k.values[r] == bits:
		return true
	case bits == 0 && !e.flagsLive:
		e.materialise(r, m.V)
		return true
	case bits > math.MaxUint32 || m.From.IsReg():
		return false
	}
	// As a base, r12 takes a byte more.
	for from := range (k.constants &^ r12.Set()).All {
		switch difference := int32(bits - k.values[from]); {
		case difference == 0:
			e.op(opLoad, r, direct(from))
			return true
		case fitsInt8(int64(difference)):
			e.op(opLea, r, at(from, difference))
			return true
		}
	}
	return false
}

func (e *emitter) isComparison() bool {
	in := e.in
	return in.form == formTestZero || (in.form == formUpdateImm || in.form == formCompare) && in.op == opCmp.sized(in.op.size())
}

// compare encodes the current instruction, which sets the flags, unless those that are there will do.
func (e *emitter) compare() {
	k, b := e.knowledge(), e.rm()
	c := comparison{a: e.reg(fieldA), b: b, imm: e.Inst.Imm, size: e.in.op.size()}
	if k.compared.size != 0 && !e.in.faults && e.reuse(k.compared, c) {
		return
	}
	e.mayFault()
	e.single(noReg, b)
	// Another thread may write to memory.
	if k.compared = c; !e.isComparison() || b.kind != inRegister && e.Source.Racy {
		k.compared.size = 0
	}
}

// reuse reports whether the flags of an old comparison tell what the readers of a new one ask.
func (e *emitter) reuse(old, c comparison) bool {
	if !e.isComparison() || old.a != c.a || old.b != c.b || old.size != c.size {
		return false
	}
	if old.onlyZero {
		return e.in.form == formTestZero && e.in.cc&^1 == ccE
	}
	next := &e.Func.Code[e.ID()+1]
	if old.imm == c.imm || next.Kind != lower.Branch {
		return old.imm == c.imm
	}
	branch := &e.insts[next.Detail]
	cc, ok := onNeighbour(branch.cc, c.imm, old.imm)
	if !ok || min(c.imm, old.imm) < 0 || max(c.imm, old.imm) > math.MaxInt8 {
		return false
	}
	branch.cc = cc
	return true
}

// onNeighbour returns the condition on a comparison with other that means what cc does on one with n. Neither may be negative.
func onNeighbour(cc condition, n, other int64) (condition, bool) {
	for _, rule := range neighbourRules {
		if other == n+rule.step && (n == 0 || !rule.atZero) && cc&^1 == rule.from {
			return rule.to ^ cc&1, true
		}
	}
	return 0, false
}

// These hold of the negated conditions too.
var neighbourRules = [...]struct {
	from, to condition
	step     int64
	atZero   bool
}{
	{ccB, ccBE, -1, false}, {ccL, ccLE, -1, false},
	{ccBE, ccB, 1, false}, {ccLE, ccL, 1, false},
	{ccE, ccB, 1, true},
}
