package arm64

// pairStart is where the first of two tables goes. The second must be in the next register.
const pairStart = scratchV - 1

// bitselect encodes whichever of three instructions overwrites the operand that is in the result's register.
func (e *emitter) bitselect(d, set, unset, mask reg) {
	switch d {
	case unset:
		e.op3(vBit, d, set, mask)
	case set:
		e.op3(vBif, d, unset, mask)
	default:
		if d != mask {
			e.copyReg(vectorSize, d, mask)
		}
		e.op3(vBsl, d, set, unset)
	}
}

func (e *emitter) lookUpInPair(d, second, indexes reg) {
	e.copyReg(vectorSize, scratchV, second)
	e.op3(vTblPair, d, pairStart, indexes)
}

// accessLane encodes a load or a store that can add nothing to its base.
func (e *emitter) accessLane(r, index reg) {
	in := e.in
	base, offset := e.placeOf(in, e.Operands, e.Inst.Imm)
	switch {
	case in.has(fieldM):
		e.op3(opAdd|wide|in.extension.by(0), x16, base, index)
		base = x16
	case offset != 0:
		e.addNumber(wordSize, x16, base, offset)
		base = x16
	}
	e.startAccess(base, noReg, 0)
	e.op2(in.op, r, base)
}
