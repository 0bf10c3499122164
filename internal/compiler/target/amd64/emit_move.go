package amd64

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// place returns where v is as an operand.
func (e *emitter) place(l regalloc.Loc, v vreg) operand {
	switch {
	case l.IsReg():
		return direct(l.Reg())
	case l.IsSlot():
		return at(rbp, e.Frame.Offsets[l.Slot()])
	}
	return e.constant(link.Constant{Bytes: e.Func.Constants[v], Size: e.Func.VRegs[v].Size})
}

// Moves implements emit.Machine.
func (e *emitter) Moves(span regalloc.Span) { e.moves(span, false) }

// moves may make exchanges of those that come before the current instruction.
func (e *emitter) moves(span regalloc.Span, swaps bool) {
	for i := span.Start; i < span.End; i++ {
		m, start := e.Func.Moves[i], e.Cursor()
		switch setsNumber := e.setsNumber(m); {
		case e.isMade(m):
			continue
		case swaps && isShorterSwapped(m) && e.EndsSource(m, regalloc.Span{Start: i + 1, End: span.End}):
			m.Swap = true
			e.move(m)
		case setsNumber && e.deriveConstant(m):
		case setsNumber && e.mayPop(m):
			e.popConstant(m)
		default:
			e.move(m)
		}
		e.noteMove(m)
		if e.Outlining() {
			e.Step(start, false)
		}
	}
}

// maxTrickPrice is the emit.Emitter.Price from which moves take their fastest form. Below it, an exchange with rax
// saves a byte, and a small constant saves two by way of the stack. By default, code that runs in every call does neither.
const maxTrickPrice = 0.9

func isShorterSwapped(m regalloc.Move) bool {
	return !m.Swap && m.From.IsReg() && m.To.IsReg() && min(m.From, m.To) == rax.Loc()
}

func (e *emitter) mayPop(m regalloc.Move) bool {
	bits, _ := e.halves(m.V)
	// Callers write records below the stack pointer, and a fiber's stack has no room to spare.
	return m.From == regalloc.Constant && fitsInt8(int64(bits)) && e.Price() < maxTrickPrice && e.Source.Record.Size == 0 && !e.Source.GrowsStack
}

func (e *emitter) popConstant(m regalloc.Move) {
	// In a fragment, the return address must stay on top of the stack.
	start := len(e.Code)
	e.move(m)
	e.OnlyInFragments(start)
	bits, _ := e.halves(m.V)
	e.bytes(0x6a, byte(bits))
	e.pop(m.To.Reg())
}

// load brings an operand into dst, unless it is there.
func (e *emitter) load(dst reg, op *regalloc.Operand) {
	e.loadSized(dst, op, e.Func.VRegs[op.V].Size)
}

func (e *emitter) loadSized(dst reg, op *regalloc.Operand, size uint8) {
	if op.Loc != dst.Loc() {
		e.move(regalloc.Move{From: op.Loc, To: dst.Loc(), V: op.V, Size: size})
	}
}

// typeFor returns a type that stands for the kind of register that r is.
func typeFor(r reg) ir.Type {
	if r >= xmm0 {
		return ir.V128
	}
	return ir.I64
}

func (e *emitter) move(m regalloc.Move) {
	from, to := m.From.Reg(), m.To.Reg()
	switch {
	case m.Swap:
		e.exchange(from, to, m.Size)
	case m.From == regalloc.Constant && m.To.IsReg():
		e.materialise(to, m.V)
	case m.From == regalloc.Constant:
		e.storeConstant(e.place(m.To, m.V), m.V, m.Size)
	case m.From.IsReg() && m.To.IsReg() && to >= xmm0:
		e.copyVector(to, from)
	case m.To.IsReg():
		e.op(loadOpcode(typeFor(to), m.Size, false), to, e.place(m.From, m.V))
	case m.From.IsReg():
		e.op(storeOpcode(typeFor(from), m.Size), from, e.place(m.To, m.V))
	default:
		e.op(loadOpcode(ir.V128, m.Size, false), scratchXMM, e.place(m.From, m.V))
		e.op(storeOpcode(ir.V128, m.Size), scratchXMM, e.place(m.To, m.V))
	}
}

func (e *emitter) exchange(x, y reg, size uint8) {
	if min(x, y) != rax {
		e.op(opXchg.sized(size), x, direct(y))
		return
	}
	e.legacyPrefixes(opXchg.sized(size), high(max(x, y)), false)
	e.bytes(0x90 | byte(max(x, y))&7)
}

// copyVector uses the direction that allows the short VEX prefix.
func (e *emitter) copyVector(to, from reg) {
	if high(from) > high(to) {
		e.op(opMovapsStore, from, direct(to))
	} else {
		e.op(opMovaps, to, direct(from))
	}
}

func (e *emitter) halves(v vreg) (low, high uint64) {
	bytes := e.Func.Constants[v][:]
	return binary.LittleEndian.Uint64(bytes), binary.LittleEndian.Uint64(bytes[8:])
}

func (e *emitter) materialise(r reg, v vreg) {
	low, upper := e.halves(v)
	switch {
	case r < xmm0 && low == 0 && !e.flagsLive:
		e.op(opXor, r, direct(r))
		e.known.compared.size = 0
	case r < xmm0:
		e.loadImm(r, low)
	case low|upper == 0:
		e.withItself(opXorps, r)
	case ^low|^upper == 0:
		e.withItself(opPcmpeqd, r)
	default:
		e.op(loadOpcode(ir.V128, e.Func.VRegs[v].Size, false), r, e.place(regalloc.Constant, v))
	}
}

// withItself encodes an instruction whose result is the same for any register, if that is both its sources.
func (e *emitter) withItself(op opcode, dst reg) {
	source := xmm0 // A low one has the short prefix.
	if e.isV2() {
		source = dst
	}
	e.op3(op, dst, source, direct(source), 0)
}

func (e *emitter) storeConstant(to operand, v vreg, size uint8) {
	if low, _ := e.halves(v); size == 4 || size == 8 && fitsInt32(int64(low)) {
		e.opImm(opStoreImm.sized(size), 0, to, int64(low))
		return
	}
	e.materialise(scratchXMM, v)
	e.op(storeOpcode(ir.V128, size), scratchXMM, to)
}
