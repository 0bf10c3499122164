package amd64

import "github.com/pithwasm/pith/internal/compiler/ir"

// memory.copy and memory.fill do a short range as two pieces that may overlap, one from each end,
// and a long one in a loop of two of the widest pieces, with the last turn overlapping the one before.

// The arguments of the two stubs, by the private convention.
const (
	toReg, fromReg, countReg = rax, rdx, rcx

	xmmSize, ymmSize = 16, 32
)

// widest returns the size of the widest piece.
func (a *Assembler) widest() uint8 {
	if a.isV2() {
		return xmmSize
	}
	return ymmSize
}

// turnSize returns how many bytes a loop does in one turn.
func (a *Assembler) turnSize() int64 { return 2 * int64(a.widest()) }

// piece returns the instructions that move size bytes, and two registers to move them through.
func piece(size uint8) (load, store opcode, x, y reg) {
	switch {
	case size == ymmSize:
		return opMovups | ymm, opMovupsStore | ymm, xmm0, xmm1
	case size >= 4:
		return loadOpcode(ir.V128, size, false), storeOpcode(ir.V128, size), xmm0, xmm1
	}
	return loadOpcode(ir.I32, size, false), storeOpcode(ir.I32, size), r8, r9
}

func endOf(r reg, back int32) operand { return indexed(r, countReg, 0, -back) }

// shortRanges calls move for each size of piece, in code that runs if the count is from one to two
// such pieces. It returns a label for the counts above those.
func (a *Assembler) shortRanges(move func(size uint8)) label {
	a.arithmeticImm(opCmp|wide, direct(countReg), a.turnSize())
	long := a.JumpAhead(ccA)
	for size := a.widest(); size > 0; size /= 2 {
		a.arithmeticImm(opCmp|wide, direct(countReg), int64(size))
		shorter := a.JumpAhead(ccB)
		move(size)
		a.leaveStub(size)
		a.Bind(shorter)
	}
	a.Return()
	return long
}

// leaveStub returns after pieces of the given size. Code without VEX prefixes is slow while the upper halves of registers are in use.
func (a *Assembler) leaveStub(size uint8) {
	if size == ymmSize {
		a.bytes(0xc5, 0xf8, 0x77) // vzeroupper
	}
	a.Return()
}

// copyPair loads two pieces before it stores either.
func (a *Assembler) copyPair(size uint8, first, second func(reg) operand) {
	load, store, x, y := piece(size)
	a.op(load, x, first(fromReg))
	a.op(load, y, second(fromReg))
	a.op(store, x, first(toReg))
	a.op(store, y, second(toReg))
}

func fromStart(offset int32) func(reg) operand {
	return func(r reg) operand { return at(r, offset) }
}

func fromEnd(back int32) func(reg) operand {
	return func(r reg) operand { return endOf(r, back) }
}

// repeatWhileLong ends a loop over a range, which runs until at most one turn is left.
func (a *Assembler) repeatWhileLong(loop label) {
	a.arithmeticImm(opSub|wide, direct(countReg), a.turnSize())
	a.arithmeticImm(opCmp|wide, direct(countReg), a.turnSize())
	a.Jump(ccA, loop)
}

// CopyBytes implements stubs.Assembler.
func (a *Assembler) CopyBytes() {
	a.Bind(a.shortRanges(func(size uint8) { a.copyPair(size, fromStart(0), fromEnd(int32(size))) }))
	// If the target starts within the source, the copy must run backwards.
	a.op(opLoad|wide, r8, direct(toReg))
	a.op(opSub|wide, r8, direct(fromReg))
	a.op(opCmp|wide, r8, direct(countReg))
	backwards := a.JumpAhead(ccB)

	size := a.widest()
	first, second := fromStart(0), fromStart(int32(size))
	lastButOne, last := fromEnd(2*int32(size)), fromEnd(int32(size))
	a.copyLoop(lastButOne, last, func() {
		a.copyPair(size, first, second)
		a.arithmeticImm(opAdd|wide, direct(toReg), a.turnSize())
		a.arithmeticImm(opAdd|wide, direct(fromReg), a.turnSize())
	})
	a.Bind(backwards)
	a.copyLoop(first, second, func() { a.copyPair(size, last, lastButOne) })
}

// copyLoop repeats a turn. The two pieces at the far end are loaded first, before the loop can
// overwrite them, and stored last.
func (a *Assembler) copyLoop(first, second func(reg) operand, turn func()) {
	load, store, _, _ := piece(a.widest())
	a.op(load, xmm2, first(fromReg))
	a.op(load, xmm3, second(fromReg))
	loop := a.LabelHere()
	turn()
	a.repeatWhileLong(loop)
	a.op(store, xmm2, first(toReg))
	a.op(store, xmm3, second(toReg))
	a.leaveStub(a.widest())
}

// FillBytes implements stubs.Assembler.
func (a *Assembler) FillBytes() {
	const valueReg = fromReg
	a.op(opMovdToXMM, xmm0, direct(valueReg))
	if a.isV2() {
		a.op(opXorps, xmm1, direct(xmm1))
		a.op(opPshufb, xmm0, direct(xmm1))
	} else {
		a.op(opPbroadcastb, xmm0, direct(xmm0))
	}
	a.op(opMovdFromXMM, xmm0, direct(r8))
	widen := func(size uint8) {
		if size == ymmSize {
			a.op(opPbroadcastb|ymm, xmm0, direct(xmm0))
		}
	}
	fillPair := func(size uint8, first, second operand) {
		_, store, x, _ := piece(size)
		a.op(store, x, first)
		a.op(store, x, second)
	}
	a.Bind(a.shortRanges(func(size uint8) {
		widen(size)
		fillPair(size, at(toReg, 0), endOf(toReg, int32(size)))
	}))
	size := a.widest()
	widen(size)
	loop := a.LabelHere()
	fillPair(size, at(toReg, 0), at(toReg, int32(size)))
	a.arithmeticImm(opAdd|wide, direct(toReg), a.turnSize())
	a.repeatWhileLong(loop)
	fillPair(size, endOf(toReg, 2*int32(size)), endOf(toReg, int32(size)))
	a.leaveStub(a.widest())
}
