// Package wire reads and writes the integers and strings that Pith's own file formats are made of:
// LEB128 numbers, zigzag-coded differences and length-prefixed bytes.
package wire

import (
	"encoding/binary"
	"math"
)

// Unsigned is any of the index, offset and code types that the formats hold.
type Unsigned interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Append appends v as an unsigned LEB128 number.
func Append[T Unsigned](b []byte, v T) []byte {
	return binary.AppendUvarint(b, uint64(v))
}

// AppendCount appends the length of a list.
func AppendCount(b []byte, n int) []byte {
	return binary.AppendUvarint(b, uint64(n))
}

// AppendBool appends one byte.
func AppendBool(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

// AppendBytes appends the length of v, then v.
func AppendBytes[T ~string | ~[]byte](b []byte, v T) []byte {
	return append(AppendCount(b, len(v)), v...)
}

// Delta returns the step from one value to another, as a number that is small if the step is
// small in either direction. Steps wrap, so every pair has one.
func Delta[T ~uint32 | ~int32](from, to T) uint32 {
	d := int32(to - from)
	return uint32(d<<1) ^ uint32(d>>31)
}

// Step undoes Delta.
func Step[T ~uint32 | ~int32](from T, delta uint32) T {
	return from + T(delta>>1^-(delta&1))
}

// Reader takes values from the front of a byte slice. After the first one that is cut off or out
// of range it has failed and yields only zeros, so a decoder checks once, at its end.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a Reader of b.
func NewReader(b []byte) Reader {
	return Reader{rest: b}
}

// Fail marks the input as malformed.
func (r *Reader) Fail() {
	r.rest, r.failed = nil, true
}

// Failed reports whether the input was malformed.
func (r *Reader) Failed() bool {
	return r.failed
}

// Rest returns the bytes that are still unread.
func (r *Reader) Rest() []byte {
	return r.rest
}

// More reports whether any bytes are unread.
func (r *Reader) More() bool {
	return len(r.rest) > 0
}

// Uint64 reads an unsigned LEB128 number.
func (r *Reader) Uint64() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Uint32 reads an unsigned LEB128 number that must fit in 32 bits.
func (r *Reader) Uint32() uint32 {
	if len(r.rest) > 0 && r.rest[0] < 0x80 {
		v := r.rest[0]
		r.rest = r.rest[1:]
		return uint32(v)
	}
	return uint32(r.Below(math.MaxUint32 + 1))
}

// Below reads an unsigned LEB128 number that must be less than limit.
func (r *Reader) Below(limit uint64) uint64 {
	v := r.Uint64()
	if v >= limit {
		r.Fail()
		return 0
	}
	return v
}

// Count reads the length of a list whose items take at least a byte each, so that a damaged
// count cannot ask for memory out of proportion to the input.
func (r *Reader) Count() int {
	n := r.Uint64()
	if n > uint64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bool reads what AppendBool wrote.
func (r *Reader) Bool() bool {
	return r.Below(2) == 1
}

// Take returns the next n bytes without copying them, or nil if n is zero.
func (r *Reader) Take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.Fail()
		return nil
	}
	if n == 0 {
		return nil
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Bytes reads what AppendBytes wrote, without copying it.
func (r *Reader) Bytes() []byte {
	return r.Take(r.Uint64())
}

// Text reads what AppendBytes wrote, as a string of its own.
func (r *Reader) Text() string {
	return string(r.Bytes())
}

// AppendList appends a count and then each item.
func AppendList[T any](b []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	b = AppendCount(b, len(items))
	for _, item := range items {
		b = appendItem(b, item)
	}
	return b
}

// ReadList reads what AppendList wrote. An empty list is nil.
func ReadList[T any](r *Reader, readItem func() T) []T {
	n := r.Count()
	if n == 0 {
		return nil
	}
	items := make([]T, n)
	for i := 0; i < n && !r.Failed(); i++ {
		items[i] = readItem()
	}
	return items
}
