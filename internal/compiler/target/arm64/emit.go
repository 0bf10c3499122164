package arm64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/outline"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

// emitter encodes what package emit leaves to a target.
type emitter struct {
	buffer
	emit.Emitter
	insts []inst // by lower.Detail
	// in is that of the instruction being encoded.
	in *inst
	// depth is how far the stack pointer is below the frame pointer.
	depth      int64
	tableJumps []emit.Mark
}

func (e *emitter) run(f *lower.Func, insts []inst, uses []outline.Use) emit.Output {
	e.insts, e.tableJumps = insts, e.tableJumps[:0]
	return e.Run(f, uses)
}

// Block implements emit.Machine.
func (e *emitter) Block(first, last regalloc.InstID) {
	for i := first; i < last; i++ {
		e.begin(i)
		if i == last-1 && e.comparesFor(&e.insts[e.Func.Code[last].Detail]) {
			e.Moves(e.HoistMoves())
		}
		start, isCall := e.Cursor(), e.Inst.Kind == lower.Call
		if e.pairWithFollowing() {
			i++
		} else {
			e.encodeInst()
		}
		if e.Outlining() {
			e.Step(start, isCall)
		}
		if isCall {
			e.NoteCall()
		}
	}
	e.begin(last)
}

// comparesFor reports whether the current instruction sets the flags for the next, which ends the block.
func (e *emitter) comparesFor(end *inst) bool { return end.form == formBranch && !end.has(fieldN) }

// begin makes i the current instruction, and encodes the moves before it.
func (e *emitter) begin(i regalloc.InstID) {
	moves := e.Begin(i)
	e.in = &e.insts[e.Inst.Detail]
	if moves.Len() > 0 {
		e.Moves(moves)
	}
}

// regOf returns the register in a field: zr for a constant that has stayed out, and x0 if there is no such operand.
func regOf(in *inst, operands []regalloc.Operand, f field) reg {
	if !in.has(f) {
		return x0
	}
	if loc := operands[in.fields[f]-1].Loc; loc != regalloc.Constant {
		return loc.Reg()
	}
	return zr
}

func (e *emitter) reg(f field) reg { return regOf(e.in, e.Operands, f) }

// Condition implements emit.Machine.
func (e *emitter) Condition() condition { return of(e.in.cc, e.reg(fieldN)) }

// encodeInst encodes the current instruction, which is not a terminator.
func (e *emitter) encodeInst() {
	in, d, n, m := e.in, e.reg(fieldD), e.reg(fieldN), e.reg(fieldM)
	if in.has(fieldTied) {
		if old := &e.Operands[in.fields[fieldTied]-1]; old.Loc != d.Loc() {
			e.move(regalloc.Move{From: old.Loc, To: d.Loc(), V: old.V, Size: e.Func.VRegs[old.V].Size})
		}
	}
	switch in.form {
	case formPlain, formTied:
		op := in.op.with(e.reg(fieldA), atA)
		e.partFromAccess(op)
		e.op3(op, d, n, m)
	case formLoad, formStore:
		e.loadOrStore(d, m)
	case formOrdered, formAtomicLoop, formCompareAndSwap:
		e.atomic(d, e.reg(fieldA), e.reg(fieldB))
	case formSelectVector:
		done := e.JumpAhead(in.cc.Negated())
		e.copyReg(16, d, n)
		e.Bind(done)
	case formBitselect:
		e.bitselect(d, n, m, e.reg(fieldA))
	case formLookUpInPair:
		e.lookUpInPair(d, n, m)
	case formLane:
		e.accessLane(d, m)
	case formDivide:
		e.divide(d, n, m)
	case formPopcnt:
		e.popcnt(d, n)
	case formTruncate:
		e.truncate(d, n)
	case formStackPointer:
		e.addNumber(wordSize, d, sp, 0)
	case formTrapIf:
		e.Jump(e.Condition(), e.TrapLabel(abi.Trap(e.Inst.Imm)))
	case formShared:
		e.Shared()
	case formCheckBounds:
		e.checkBounds(d, n, m)
	}
}

// placeOf returns the base and the displacement of an access.
func (e *emitter) placeOf(in *inst, operands []regalloc.Operand, disp int64) (base reg, offset int64) {
	switch in.space {
	case inLinear:
		return baseReg, disp
	case inContext:
		return contextReg, disp
	case inFrame:
		return e.inFrame(access(in.op).size(), disp)
	case onStack:
		return sp, disp
	}
	return regOf(in, operands, fieldN), disp
}

func (e *emitter) loadOrStore(r, index reg) {
	in, a := e.in, access(e.in.op)
	base, offset := e.placeOf(in, e.Operands, e.Inst.Imm)
	base, offset = e.approach(a.size(), base, offset)
	if !in.has(fieldM) {
		index = noReg
	}
	e.startAccess(base, index, offset)
	e.addressed(a, r, base, index, offset)
}

// startAccess marks the site of the current access, and makes its probe. index is noReg if there is none.
func (e *emitter) startAccess(base, index reg, offset int64) {
	if e.in.faults {
		e.Span(e.Inst.Origin, frametable.Trap)
	}
	switch size := e.in.probe; {
	case size > wordSize:
		e.addressed(loadOf(true, size), scratchV, base, index, offset)
	case size > 0:
		e.addressed(loadOf(false, size), zr, base, index, offset)
	}
}

func (e *emitter) addressed(a access, r, base, index reg, offset int64) {
	if index == noReg {
		e.op2(a.at(offset), r, base)
	} else {
		e.op3(a.indexed(e.in.extension), r, base, index)
	}
}
