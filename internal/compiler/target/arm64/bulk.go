package arm64

// memory.copy and memory.fill do a short range as two pieces that may overlap, one from each end, and a
// long one in turns of two pairs of vectors, with the last turn overlapping the one before.

// The arguments of the two stubs, by the private convention, and where their ranges end.
const (
	toReg, fromReg, countReg = x0, x1, x2
	toEndReg, fromEndReg     = x4, x5

	vectorSize = 16
	pairSize   = 2 * vectorSize
	turnSize   = 2 * pairSize
)

// piece encodes an access of size bytes, through the vector register r and, for a pair, the next too.
func (a *Assembler) piece(load access, size uint8, r, base reg, offset int64) {
	if size == pairSize {
		a.pair(storeOf(true, vectorSize)|load, pairAtOffset, r, r+1, base, offset)
	} else {
		a.access(storeOf(true, size)|load, r, base, offset)
	}
}

// shortRanges calls move for each size of piece, in code that runs if the count is from one to two such
// pieces. It goes on after them for any longer count.
func (a *Assembler) shortRanges(move func(size uint8)) {
	a.op3(opAdd|wide, toEndReg, toReg, countReg)
	a.compareNumber(wordSize, countReg, pairSize)
	pairs := a.JumpAhead(ccHS)
	for size := uint8(vectorSize); size > 0; size /= 2 {
		shorter := a.JumpAhead(of(bitIsZero(int64(log2(size))), countReg))
		move(size)
		a.Return()
		a.Bind(shorter)
	}
	a.Return()
	a.Bind(pairs)
	a.op2((opSubs | wide).withSmallNumber(turnSize), countReg, countReg)
	long := a.JumpAhead(ccHI)
	move(pairSize)
	a.Return()
	a.Bind(long)
}

// turn accesses the bytes of one turn through v0 to v3, and moves base past them, up or down.
func (a *Assembler) turn(load access, base reg, backwards bool) {
	how := storeOf(true, vectorSize) | load
	if backwards {
		a.pair(how, pairAtOffset, v0+2, v0+3, base, -pairSize)
		a.pair(how, pairPreIndexed, v0, v0+1, base, -turnSize)
	} else {
		a.pair(how, pairAtOffset, v0+2, v0+3, base, pairSize)
		a.pair(how, pairPostIndexed, v0, v0+1, base, turnSize)
	}
}

// repeatWhileLong ends a loop, given a count that leaves out the last turn.
func (a *Assembler) repeatWhileLong(loop label) {
	a.op2((opSubs | wide).withSmallNumber(turnSize), countReg, countReg)
	a.Jump(ccHI, loop)
}

// CopyBytes implements stubs.Assembler.
func (a *Assembler) CopyBytes() {
	a.op3(opAdd|wide, fromEndReg, fromReg, countReg)
	a.shortRanges(func(size uint8) {
		a.piece(isLoad, size, v0, fromReg, 0)
		a.piece(isLoad, size, v0+2, fromEndReg, -int64(size))
		a.piece(0, size, v0, toReg, 0)
		a.piece(0, size, v0+2, toEndReg, -int64(size))
	})
	// A target that is above its source may overlap that one's end.
	a.op3(opSubs|wide, zr, toReg, fromReg)
	a.op3((opCcmp|wide).when(ccHI)|flagsFor[ccHS], 0, toReg, fromEndReg)
	backwards := a.JumpAhead(ccLO)
	a.copyLoop(false, fromReg, toReg, fromEndReg, toEndReg, -turnSize)
	a.Bind(backwards)
	a.copyLoop(true, fromEndReg, toEndReg, fromReg, toReg, 0)
}

// copyLoop repeats a turn. The one at an offset from the far end is loaded first, before the loop can
// overwrite it, and stored last.
func (a *Assembler) copyLoop(backwards bool, from, to, farFrom, farTo reg, offset int64) {
	a.piece(isLoad, pairSize, v0+4, farFrom, offset)
	a.piece(isLoad, pairSize, v0+6, farFrom, offset+pairSize)
	loop := a.LabelHere()
	a.turn(isLoad, from, backwards)
	a.turn(0, to, backwards)
	a.repeatWhileLong(loop)
	a.piece(0, pairSize, v0+4, farTo, offset)
	a.piece(0, pairSize, v0+6, farTo, offset+pairSize)
	a.Return()
}

// FillBytes implements stubs.Assembler.
func (a *Assembler) FillBytes() {
	const valueReg = fromReg
	a.op2(opFillBytes, v0, valueReg)
	a.copyReg(vectorSize, v0+1, v0)
	a.shortRanges(func(size uint8) {
		a.piece(0, size, v0, toReg, 0)
		a.piece(0, size, v0, toEndReg, -int64(size))
	})
	a.copyReg(vectorSize, v0+2, v0)
	a.copyReg(vectorSize, v0+3, v0)
	loop := a.LabelHere()
	a.turn(0, toReg, false)
	a.repeatWhileLong(loop)
	a.turn(0, toEndReg, true)
	a.Return()
}
