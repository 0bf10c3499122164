package amd64

import (
	"encoding/binary"
	"math"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/wasm"
)

// An indirect call is a direct call to a stub for its table and type, which checks the index in the
// reference register and jumps on. That keeps each site to five bytes, and the return address tells
// which site a trap belongs to.

// tableFormat is how a constant table is laid out in the image. For each index from first to its
// last element, it has the function's offset in the code, in four bytes, and then a tag for its type,
// which is zero for null.
type tableFormat struct {
	first, count uint32
	tags         map[wasm.TypeIndex]uint32
	tagSize      uint8
}

const entryOffsetSize = 4

func (s *Stubs) tableFormat(index wasm.TableIndex) *tableFormat {
	if format := s.tables[index]; format != nil {
		return format
	}
	format := &tableFormat{tags: make(map[wasm.TypeIndex]uint32), tagSize: 1}
	if elements := s.plan.Tables[index].Elements; len(elements) > 0 {
		// Most tables start at one, and then a null entry is shorter than subtracting it.
		if elements[0].Index > 1 {
			format.first = elements[0].Index
		}
		format.count = elements[len(elements)-1].Index + 1 - format.first
		for _, e := range elements {
			if t := s.plan.TypeOf(e.Func); format.tags[t] == 0 {
				format.tags[t] = uint32(len(format.tags) + 1)
			}
		}
	}
	if len(format.tags) >= math.MaxUint8 {
		format.tagSize = 4
	}
	s.tables[index] = format
	return format
}

// TableSize returns the bytes that a constant table takes.
func (s *Stubs) TableSize(index wasm.TableIndex) uint32 {
	format := s.tableFormat(index)
	return format.count * (entryOffsetSize + uint32(format.tagSize))
}

// WriteTable fills in a constant table, given the offset of each function that can be called.
func (s *Stubs) WriteTable(out []byte, index wasm.TableIndex, offsetOf func(wasm.FuncIndex) uint32) {
	format := s.tableFormat(index)
	size := entryOffsetSize + uint32(format.tagSize)
	clear(out[:s.TableSize(index)])
	for _, e := range s.plan.Tables[index].Elements {
		var entry [8]byte
		binary.LittleEndian.PutUint64(entry[:], uint64(format.tags[s.plan.TypeOf(e.Func)])<<32|uint64(offsetOf(e.Func)))
		copy(out[(e.Index-format.first)*size:], entry[:size])
	}
}

func (s *Stubs) indirect(table wasm.TableIndex, t wasm.TypeIndex) {
	if s.plan.Tables[table].Constant {
		s.throughConstantTable(table, t)
	} else {
		s.throughSharedTable(table, t)
	}
}

func (s *Stubs) throughConstantTable(table wasm.TableIndex, t wasm.TypeIndex) {
	const r = referenceReg
	format := s.tableFormat(table)
	tag, found := format.tags[t]
	if !found {
		tag = math.MaxUint32
	}
	// entryOp encodes an instruction on a field of the entry, whose offset the linker adds.
	entryOp := func(op opcode, field int32, immSize uint8) {
		reg := op.extension()
		if immSize == 0 {
			reg = r
		}
		s.op(op&^byteReg, reg, at(r, math.MaxInt32))
		s.Code = s.Code[:len(s.Code)-4]
		s.refer(offsetField, link.Table.Symbol(uint32(table)), field)
	}
	compareTag := func(tag uint32) {
		entryOp((0x81 | 7*digit).sized(format.tagSize), entryOffsetSize, format.tagSize)
		s.immediate(format.tagSize, int64(tag))
	}
	if format.first != 0 {
		s.arithmeticImm(opSub, direct(r), int64(format.first))
	}
	outside := s.NewLabel()
	s.arithmeticImm(opCmp, direct(r), int64(format.count))
	s.leaveIf(ccAE, outside, 4, r)
	if format.tagSize == 1 {
		s.op(opLea|wide, r, indexed(r, r, 2, 0))
	} else {
		s.opDigit(opShlImm|wide, direct(r), 3)
	}
	s.op(opAdd|wide, r, inContextAt(abi.ContextCode))
	compareTag(tag)
	mismatch := s.JumpAhead(ccNE)
	entryOp(opLoad, 0, 0)
	s.op(opAdd|wide, r, inContextAt(abi.ContextCode))
	s.opDigit(opJumpRM, direct(r), 0)

	s.Bind(mismatch)
	compareTag(0)
	null := s.JumpAhead(ccE)
	s.raise(s.NewLabel(), abi.TrapSignature)
	s.Bind(outside)
	if size := s.plan.Module.Tables[table].Min; size > uint64(format.count) {
		if format.first != 0 {
			s.arithmeticImm(opAdd, direct(r), int64(format.first))
		}
		s.arithmeticImm(opCmp, direct(r), int64(size))
		s.Jump(ccB, null)
	}
	s.raise(s.NewLabel(), abi.TrapUndefinedElement)
	s.raise(null, abi.TrapNullElement)
}

func (s *Stubs) throughSharedTable(table wasm.TableIndex, t wasm.TypeIndex) {
	const r = referenceReg
	spare, outside := at(rsp, -wordSize), s.NewLabel()
	s.op(opStore|wide, rax, spare)
	s.op(opLoad|wide, rax, inContextAt(s.plan.Tables[table].Slot))
	s.op(opCmp|wide, r, at(rax, abi.TableLen))
	s.leaveIf(ccAE, outside, wordSize, r)
	s.op(opLoad|wide, rax, at(rax, abi.TableBase))
	s.op(opLoad|wide, r, indexed(rax, r, 3, 0))
	s.op(opTest|wide, r, direct(r))
	null := s.JumpAhead(ccE)
	mismatch := s.checkType(t)
	s.op(opLoad|wide, rax, spare)
	s.throughRef(exitAdapter, t)
	s.raise(outside, abi.TrapUndefinedElement)
	s.raise(null, abi.TrapNullElement)
	s.raise(mismatch, abi.TrapSignature)
}

// checkType returns the label for an abi.FuncRef in the reference register that does not have type t or a
// subtype. It changes rax.
func (s *Stubs) checkType(t wasm.TypeIndex) label {
	mismatch := s.NewLabel()
	s.op(opLoad, rax, at(referenceReg, abi.FuncRefType))
	if !s.plan.Module.Types[t].Final {
		depth := s.plan.Depth(t)
		s.op(opAdd|wide, rax, inContextAt(s.plan.TypesSlot))
		if depth >= abi.MinDisplay {
			s.arithmeticImm(opCmp, at(rax, abi.TypeDepth), depth)
			s.Jump(ccB, mismatch)
		}
		s.op(opLoad, rax, at(rax, abi.TypeDisplay+4*int32(depth)))
	}
	s.op(opCmp, rax, inContextAt(s.slots.Type(t)))
	s.Jump(ccNE, mismatch)
	return mismatch
}

// throughRef jumps to the abi.FuncRef in the reference register: straight to the function if it is
// the instance's own, and otherwise to the given kind of adapter.
func (s *Stubs) throughRef(exit support, t wasm.TypeIndex) {
	s.op(opCmp|wide, contextReg, at(referenceReg, abi.FuncRefContext))
	foreign := s.JumpAhead(ccNE)
	s.opDigit(opJumpRM, at(referenceReg, abi.FuncRefTarget), 0)
	s.Bind(foreign)
	s.jumpOut(exit.symbol(uint32(s.Signature(&s.plan.Module.Types[t].Func))))
}
