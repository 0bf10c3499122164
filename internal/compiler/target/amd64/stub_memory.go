package amd64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// The stubs for memory.copy and memory.fill check their whole range first, as a trap must leave
// memory untouched. A short range is then done as two pieces that may overlap, one from each end,
// and a long one in a loop of two 32-byte pieces, with the last turn overlapping the one before.

// The arguments of the two stubs, by the private convention.
const (
	toReg, fromReg, countReg = rax, rdx, rcx

	ymmSize  = 32
	turnSize = 2 * ymmSize
)

// locateRange jumps to outside unless countReg bytes from start are in a memory, and then makes start
// a native address.
func (s *Stubs) locateRange(start reg, memory wasm.MemoryIndex, outside label) {
	s.op(opLoad|wide, r8, inContextAt(s.plan.Memories[memory].Slot))
	guarded := []reg{countReg}
	if s.plan.Memories[memory].Is64 {
		guarded = append(guarded, start)
		s.op(opLoad|wide, r9, direct(start))
		s.op(opAdd|wide, r9, direct(countReg))
		s.leaveIf(ccB, outside, wordSize, guarded...)
	} else {
		// The sum of two i32 cannot carry, and any start is within the memory's reach.
		s.op(opLea|wide, r9, endOf(start, 0))
	}
	s.op(opCmp|wide, r9, at(r8, abi.MemoryBytes))
	s.leaveIf(ccA, outside, wordSize, guarded...)
	s.op(opAdd|wide, start, at(r8, abi.MemoryBase))
}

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
func (s *Stubs) shortRanges(move func(size uint8)) label {
	s.arithmeticImm(opCmp|wide, direct(countReg), turnSize)
	long := s.JumpAhead(ccA)
	for size := uint8(ymmSize); size > 0; size /= 2 {
		s.arithmeticImm(opCmp|wide, direct(countReg), int64(size))
		shorter := s.JumpAhead(ccB)
		move(size)
		s.leaveStub(size == ymmSize)
		s.Bind(shorter)
	}
	s.Return()
	return long
}

// leaveStub returns. Code without VEX prefixes is slow while the upper halves of registers are in use.
func (s *Stubs) leaveStub(usedYMM bool) {
	if usedYMM {
		s.bytes(0xc5, 0xf8, 0x77) // vzeroupper
	}
	s.Return()
}

// copyPair loads two pieces before it stores either.
func (s *Stubs) copyPair(size uint8, first, second func(reg) operand) {
	load, store, x, y := piece(size)
	s.op(load, x, first(fromReg))
	s.op(load, y, second(fromReg))
	s.op(store, x, first(toReg))
	s.op(store, y, second(toReg))
}

func fromStart(offset int32) func(reg) operand {
	return func(r reg) operand { return at(r, offset) }
}

func fromEnd(back int32) func(reg) operand {
	return func(r reg) operand { return endOf(r, back) }
}

// repeatWhileLong ends a loop over a range, which runs until at most one turn is left.
func (s *Stubs) repeatWhileLong(loop label) {
	s.arithmeticImm(opSub|wide, direct(countReg), turnSize)
	s.arithmeticImm(opCmp|wide, direct(countReg), turnSize)
	s.Jump(ccA, loop)
}

func (s *Stubs) memoryCopy(to, from wasm.MemoryIndex) {
	outside := s.NewLabel()
	s.locateRange(toReg, to, outside)
	s.locateRange(fromReg, from, outside)
	s.Bind(s.shortRanges(func(size uint8) { s.copyPair(size, fromStart(0), fromEnd(int32(size))) }))
	// If the target starts within the source, the copy must run backwards.
	s.op(opLoad|wide, r8, direct(toReg))
	s.op(opSub|wide, r8, direct(fromReg))
	s.op(opCmp|wide, r8, direct(countReg))
	backwards := s.JumpAhead(ccB)

	s.copyLoop(fromEnd(turnSize), fromEnd(ymmSize), func() {
		s.copyPair(ymmSize, fromStart(0), fromStart(ymmSize))
		s.arithmeticImm(opAdd|wide, direct(toReg), turnSize)
		s.arithmeticImm(opAdd|wide, direct(fromReg), turnSize)
	})
	s.Bind(backwards)
	s.copyLoop(fromStart(0), fromStart(ymmSize), func() { s.copyPair(ymmSize, fromEnd(ymmSize), fromEnd(turnSize)) })
	s.raise(outside, abi.TrapMemoryBounds)
}

// copyLoop repeats a turn. The two pieces at the far end are loaded first, before the loop can
// overwrite them, and stored last.
func (s *Stubs) copyLoop(first, second func(reg) operand, turn func()) {
	s.op(opMovups|ymm, xmm2, first(fromReg))
	s.op(opMovups|ymm, xmm3, second(fromReg))
	loop := s.LabelHere()
	turn()
	s.repeatWhileLong(loop)
	s.op(opMovupsStore|ymm, xmm2, first(toReg))
	s.op(opMovupsStore|ymm, xmm3, second(toReg))
	s.leaveStub(true)
}

func (s *Stubs) memoryFill(to wasm.MemoryIndex) {
	const valueReg = fromReg
	outside := s.NewLabel()
	s.locateRange(toReg, to, outside)
	s.op(opMovdToXMM, xmm0, direct(valueReg))
	s.op(opPbroadcastb, xmm0, direct(xmm0))
	s.op(opMovdFromXMM, xmm0, direct(r8))
	widen := func() { s.op(opPbroadcastb|ymm, xmm0, direct(xmm0)) }
	fillPair := func(size uint8, first, second operand) {
		_, store, x, _ := piece(size)
		s.op(store, x, first)
		s.op(store, x, second)
	}
	s.Bind(s.shortRanges(func(size uint8) {
		if size == ymmSize {
			widen()
		}
		fillPair(size, at(toReg, 0), endOf(toReg, int32(size)))
	}))
	widen()
	loop := s.LabelHere()
	fillPair(ymmSize, at(toReg, 0), at(toReg, ymmSize))
	s.arithmeticImm(opAdd|wide, direct(toReg), turnSize)
	s.repeatWhileLong(loop)
	fillPair(ymmSize, endOf(toReg, turnSize), endOf(toReg, ymmSize))
	s.leaveStub(true)
	s.raise(outside, abi.TrapMemoryBounds)
}
