package arm64

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
)

// Moves implements emit.Machine.
func (e *emitter) Moves(span regalloc.Span) {
	for moves := e.Func.MovesIn(span); len(moves) > 0; moves = moves[1:] {
		start := e.Cursor()
		if len(moves) > 1 && e.pairMoves(moves[0], moves[1]) {
			moves = moves[1:]
		} else {
			e.move(moves[0])
		}
		if e.Outlining() {
			e.Step(start, false)
		}
	}
}

func (e *emitter) slot(l regalloc.Loc, size uint8) (base reg, offset int64) {
	return e.inFrame(size, int64(e.Frame.Offsets[l.Slot()]))
}

func (e *emitter) move(m regalloc.Move) {
	from, to := m.From.Reg(), m.To.Reg()
	switch {
	case m.Swap:
		e.copyReg(m.Size, x16, from)
		e.copyReg(m.Size, from, to)
		e.copyReg(m.Size, to, x16)
	case m.From.IsReg() && m.To.IsReg():
		e.copyReg(m.Size, to, from)
	case m.From == regalloc.Constant && m.To.IsReg():
		e.materialise(to, m.V)
	case m.From.IsReg() || m.To.IsReg():
		t, _ := e.slotTransfer(m)
		e.access(t.access, t.r, t.base, t.offset)
	default:
		e.moveByScratch(m)
	}
}

// moveByScratch moves to a slot from another, or from a constant.
func (e *emitter) moveByScratch(m regalloc.Move) {
	via := x17
	switch {
	case m.From == regalloc.Constant && m.Size <= wordSize && e.Func.Constants[m.V] == ir.Vector{}:
		via = zr
	case m.Size > wordSize, e.Func.VRegs[m.V].Class == regalloc.Float:
		via = scratchV
	}
	if via != zr {
		e.move(regalloc.Move{From: m.From, To: via.Loc(), V: m.V, Size: m.Size})
	}
	e.move(regalloc.Move{From: via.Loc(), To: m.To, V: m.V, Size: m.Size})
}

func (e *emitter) materialise(r reg, v vreg) {
	bytes, size := &e.Func.Constants[v], e.Func.VRegs[v].Size
	value := binary.LittleEndian.Uint64(bytes[:])
	switch {
	case size > wordSize:
		e.loadVector(r, *bytes)
	case isVector(r):
		e.loadFloat(size, r, value)
	case isLocated(bytes):
		e.addNumber(wordSize, r, baseReg, int64(value))
	default:
		if steps := recipeFor(value); steps.count < len(steps.steps) {
			e.follow(steps, r)
		} else {
			e.loadPooled(r, pooledScalar(wordSize, value))
		}
	}
}
