// Package access reads and writes the bytes of a linear memory. Each function reports whether all that it
// needs is in bounds, and otherwise does nothing.
package access

import (
	"encoding/binary"
	"math"
)

// View returns size bytes from offset, which are the memory's own.
func View(memory []byte, offset uint32, size uint64) ([]byte, bool) {
	end := uint64(offset) + size
	if end > uint64(len(memory)) {
		return nil, false
	}
	return memory[offset:end:end], true
}

// Byte reads one.
func Byte(memory []byte, offset uint32) (byte, bool) {
	if b, ok := View(memory, offset, 1); ok {
		return b[0], true
	}
	return 0, false
}

// Uint16 reads one, low byte first.
func Uint16(memory []byte, offset uint32) (uint16, bool) {
	if b, ok := View(memory, offset, 2); ok {
		return binary.LittleEndian.Uint16(b), true
	}
	return 0, false
}

// Uint32 reads one, low byte first.
func Uint32(memory []byte, offset uint32) (uint32, bool) {
	if b, ok := View(memory, offset, 4); ok {
		return binary.LittleEndian.Uint32(b), true
	}
	return 0, false
}

// Uint64 reads one, low byte first.
func Uint64(memory []byte, offset uint32) (uint64, bool) {
	if b, ok := View(memory, offset, 8); ok {
		return binary.LittleEndian.Uint64(b), true
	}
	return 0, false
}

// Float32 reads one, low byte first.
func Float32(memory []byte, offset uint32) (float32, bool) {
	bits, ok := Uint32(memory, offset)
	return math.Float32frombits(bits), ok
}

// Float64 reads one, low byte first.
func Float64(memory []byte, offset uint32) (float64, bool) {
	bits, ok := Uint64(memory, offset)
	return math.Float64frombits(bits), ok
}

// Put copies data to offset.
func Put[T string | []byte](memory []byte, offset uint32, data T) bool {
	b, ok := View(memory, offset, uint64(len(data)))
	copy(b, data)
	return ok
}

// PutByte writes one.
func PutByte(memory []byte, offset uint32, v byte) bool {
	b, ok := View(memory, offset, 1)
	if ok {
		b[0] = v
	}
	return ok
}

// PutUint16 writes one, low byte first.
func PutUint16(memory []byte, offset uint32, v uint16) bool {
	b, ok := View(memory, offset, 2)
	if ok {
		binary.LittleEndian.PutUint16(b, v)
	}
	return ok
}

// PutUint32 writes one, low byte first.
func PutUint32(memory []byte, offset, v uint32) bool {
	b, ok := View(memory, offset, 4)
	if ok {
		binary.LittleEndian.PutUint32(b, v)
	}
	return ok
}

// PutUint64 writes one, low byte first.
func PutUint64(memory []byte, offset uint32, v uint64) bool {
	b, ok := View(memory, offset, 8)
	if ok {
		binary.LittleEndian.PutUint64(b, v)
	}
	return ok
}
