package wasm

import (
	"encoding/binary"
	"fmt"
	"unicode/utf8"
)

// cursor reads the binary format's numbers, names and types. Its first error sticks and moves it
// to the end, after which every read gives zero, so callers need to check only before they use a
// value as an index.
type cursor struct {
	buf  []byte
	pos  int
	base uint32 // file offset of buf[0]
	err  *Error
}

func (c *cursor) more() bool { return c.pos < len(c.buf) }

func (c *cursor) failAt(pos int, format string, args ...any) {
	if c.err == nil {
		c.err = &Error{Offset: c.base + uint32(pos), Message: fmt.Sprintf(format, args...)}
	}
	c.pos = len(c.buf)
}

func (c *cursor) failAtEnd() { c.failAt(len(c.buf), "unexpected end of section or function") }

// peek returns the next byte without consuming it, or zero at the end.
func (c *cursor) peek() byte {
	if c.more() {
		return c.buf[c.pos]
	}
	return 0
}

func (c *cursor) u8() byte {
	if !c.more() {
		c.failAtEnd()
		return 0
	}
	c.pos++
	return c.buf[c.pos-1]
}

// bytes returns the next n bytes, or nil if there are not as many.
func (c *cursor) bytes(n uint32) []byte {
	if uint64(n) > uint64(len(c.buf)-c.pos) {
		c.failAtEnd()
		return nil
	}
	start := c.pos
	c.pos += int(n)
	return c.buf[start:c.pos:c.pos]
}

// fixed reads a little-endian number of n bytes.
func (c *cursor) fixed(n uint32) uint64 {
	var b [8]byte
	copy(b[:], c.bytes(n))
	return binary.LittleEndian.Uint64(b[:])
}

func (c *cursor) u32() uint32 { return uint32(c.unsigned(32)) }

// unsigned reads an unsigned LEB128 number of the given width.
func (c *cursor) unsigned(width uint) uint64 {
	var v uint64
	for pos, shift := c.pos, uint(0); pos < len(c.buf); pos, shift = pos+1, shift+7 {
		b := c.buf[pos]
		if left := width - shift; left <= 7 && b>>left != 0 {
			c.failInteger(b)
			return 0
		}
		v |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			c.pos = pos + 1
			return v
		}
	}
	c.failAtEnd()
	return 0
}

// signed reads a signed LEB128 number of the given width.
func (c *cursor) signed(width uint) int64 {
	var v int64
	for pos, shift := c.pos, uint(0); pos < len(c.buf); pos, shift = pos+1, shift+7 {
		b := c.buf[pos]
		last := int8(b<<1) >> 1
		if left := width - shift; left <= 7 && (b >= 0x80 || last>>(left-1) != last>>7) {
			c.failInteger(b)
			return 0
		}
		if b < 0x80 {
			c.pos = pos + 1
			return v | int64(last)<<(shift&63)
		}
		v |= int64(b&0x7f) << (shift & 63)
	}
	c.failAtEnd()
	return 0
}

func (c *cursor) failInteger(lastByte byte) {
	if lastByte >= 0x80 {
		c.failAt(c.pos, "integer representation too long")
	} else {
		c.failAt(c.pos, "integer too large")
	}
}

// count reads the length of a vector whose elements take at least a byte each. The result is at
// most limit, and no more than there are bytes left, so it is safe to allocate by.
func (c *cursor) count(what string, limit int) int {
	start := c.pos
	n := uint64(c.u32())
	switch left := len(c.buf) - c.pos; {
	case n > uint64(left):
		c.failAt(start, "length out of bounds: %d %s in %d bytes", n, what, left)
	case n > uint64(limit):
		c.failAt(start, "too many %s: %d is more than the limit of %d", what, n, limit)
	default:
		return int(n)
	}
	return 0
}

func (c *cursor) name() string {
	start := c.pos
	b := c.bytes(c.u32())
	if !utf8.Valid(b) {
		c.failAt(start, "malformed UTF-8 encoding in a name")
		return ""
	}
	return string(b)
}

// The bytes that begin a type.
const (
	codeI32        = 0x7f
	codeV128       = 0x7b
	codeI8         = 0x78
	codeI16        = 0x77
	codeNoCont     = 0x75
	codeCont       = 0x68
	codeRef        = 0x64
	codeRefNull    = 0x63
	codeFunc       = 0x60
	codeStruct     = 0x5f
	codeArray      = 0x5e
	codeContType   = 0x5d
	codeSub        = 0x50
	codeSubFinal   = 0x4f
	codeRec        = 0x4e
	codeEmptyBlock = 0x40
)

// isTypeCode reports whether b is a whole negative LEB128 number, which is how the format tells
// the code of a type from the index of one.
func isTypeCode(b byte) bool { return b&0xc0 == 0x40 }

// valType reads a value type. It does not check that a type index is in range.
func (c *cursor) valType() ValType {
	switch b := c.peek(); {
	case b >= codeV128 && b <= codeI32:
		c.pos++
		return ValType{Kind: KindI32 + Kind(codeI32-b)}
	case b == codeRef || b == codeRefNull:
		c.pos++
		return ValType{Kind: KindRef, Nullable: b == codeRefNull, Heap: c.heapType()}
	case b >= codeCont && b <= codeNoCont:
		return nullable(c.heapType())
	}
	start := c.pos
	c.refuse(start, proposalOfType(c.peek()))
	c.failAt(start, "malformed value type %#02x", c.u8())
	return I32
}

func (c *cursor) heapType() HeapType {
	start, b := c.pos, c.peek()
	v := c.signed(33)
	switch {
	case v >= MaxTypes:
		c.failAt(start, "unknown type %d", v)
	case v >= 0, isTypeCode(b) && v >= int64(HeapCont) && v <= int64(HeapNoCont):
		return HeapType(v)
	default:
		c.refuse(start, proposalOfType(b))
		c.failAt(start, "malformed heap type %#02x", b)
	}
	return HeapFunc
}

func nullable(h HeapType) ValType { return ValType{Kind: KindRef, Nullable: true, Heap: h} }
func nonNull(h HeapType) ValType  { return ValType{Kind: KindRef, Heap: h} }
