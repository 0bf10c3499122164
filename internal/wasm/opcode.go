package wasm

import (
	"encoding/binary"
	"fmt"
)

// Opcode identifies an operation. It is the number that the binary format gives the operation,
// plus a base that stands for its prefix byte, so a few values below NumOpcodes are unassigned.
type Opcode uint16

const (
	gcBase     Opcode = 0xe8
	miscBase          = gcBase + 0x1f
	simdBase          = miscBase + 0x17
	atomicBase        = simdBase + 0x114

	// NumOpcodes is the length of an array that has an element for every Opcode.
	NumOpcodes = atomicBase + 0x4f
)

// immediates says what follows an opcode.
type immediates uint8

const (
	immNone immediates = iota
	immIndex
	immIndex2
	immI32
	immI64
	immF32
	immF64
	immV128
	immMemory
	immMemoryLane
	immLane
	immBlock
	immTargets
	immTryTable
	immSelect
	immHeap     // a heap type, for a reference that cannot be null
	immHeapNull // a heap type, for a reference that can
	immCast
	immResume // a type, for resume_throw a tag, and handlers
	immZero   // a reserved byte
)

// operandList is an index into operandLists.
type operandList uint8

// operation is a row of the table of operations.
type operation struct {
	name    string
	imm     immediates
	in      operandList
	out     Kind
	size    uint8 // bytes of memory accessed
	lanes   uint8 // bound on the lane immediate
	feature Features
}

// IsAssigned reports whether op is an operation.
func (op Opcode) IsAssigned() bool { return op < NumOpcodes && operations[op].name != "" }

// Append appends op's encoding in the binary format to b.
func (op Opcode) Append(b []byte) []byte {
	switch {
	case op >= atomicBase:
		b, op = append(b, prefixAtomic), op-atomicBase
	case op >= simdBase:
		b, op = append(b, prefixSIMD), op-simdBase
	case op >= miscBase:
		b, op = append(b, prefixMisc), op-miscBase
	case op >= gcBase:
		b, op = append(b, prefixGC), op-gcBase
	default:
		return append(b, byte(op))
	}
	return binary.AppendUvarint(b, uint64(op))
}

// String returns the operation's name in the text format.
func (op Opcode) String() string {
	if !op.IsAssigned() {
		return fmt.Sprintf("opcode(%d)", uint16(op))
	}
	return operations[op].name
}

// Signature returns the operand and result types of a constant, or of a numeric, vector, load or
// store operation. An address is shown as i32, and result.Kind is zero if there is no result. For
// any other operation ok is false. The caller must not modify params.
func (op Opcode) Signature() (params []ValType, result ValType, ok bool) {
	o := &operations[op]
	return operandLists[o.in], ValType{Kind: o.out}, o.in != inVaries
}

// AccessSize returns the number of bytes that a load or store touches, and otherwise zero.
func (op Opcode) AccessSize() int { return int(operations[op].size) }

// HasLane reports whether op's last immediate is the index of one lane.
func (op Opcode) HasLane() bool {
	return operations[op].imm == immLane || operations[op].imm == immMemoryLane
}

// IsSIMD reports whether op is a vector operation, relaxed or not.
func (op Opcode) IsSIMD() bool { return op >= simdBase && op < atomicBase }

// IsAtomic reports whether op is one of the threads proposal's.
func (op Opcode) IsAtomic() bool { return op >= atomicBase }

// AtomicFamily returns the first of the family that an atomic operation is in, or the operation itself if it has none.
func (op Opcode) AtomicFamily() Opcode {
	if op < OpAtomicLoad {
		return op
	}
	return op - (op-OpAtomicLoad)%AtomicWidths
}

// OpSet is a set of opcodes. The zero value is empty.
type OpSet [(NumOpcodes + 63) / 64]uint64

// Has reports whether op is in the set.
func (s *OpSet) Has(op Opcode) bool { return s[op/64]&(1<<(op%64)) != 0 }

// Add adds every opcode of other to the set.
func (s *OpSet) Add(other *OpSet) {
	for i, word := range other {
		s[i] |= word
	}
}

func (s *OpSet) insert(op Opcode) { s[op/64] |= 1 << (op % 64) }
