package wat

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/wasm"
)

// limits is the size of a table or memory.
type limits struct {
	flags    byte
	min, max uint64
	pageBits byte
}

const (
	hasMax = 1 << iota
	isShared
	is64
	hasPageSize
)

// addressType reads the type that limits may begin with.
func addressType(l *list) limits {
	if l.word("i64") {
		return limits{flags: is64}
	}
	l.word("i32")
	return limits{}
}

func (s *limits) read(l *list) {
	s.min = l.unsigned(64)
	if isNumber(l.peek(0)) {
		s.flags, s.max = s.flags|hasMax, l.unsigned(64)
	}
}

// fix allows only one size.
func (s *limits) fix(n uint64) { s.flags, s.min, s.max = s.flags|hasMax, n, n }

// origin returns an expression for the first address.
func (s *limits) origin() []byte {
	op := wasm.OpI32Const
	if s.flags&is64 != 0 {
		op = wasm.OpI64Const
	}
	return []byte{byte(op), 0, byte(wasm.OpEnd)}
}

func (s *limits) encode() []byte {
	b := append([]byte{s.flags}, leb(s.min)...)
	if s.flags&hasMax != 0 {
		b = append(b, leb(s.max)...)
	}
	if s.flags&hasPageSize != 0 {
		b = append(b, s.pageBits)
	}
	return b
}

// log2 is for a page size or an alignment that was read from l.
func log2(l *list, n uint64) byte {
	if bits.OnesCount64(n) != 1 {
		l.fail("%d is not a power of two", n)
	}
	return byte(bits.TrailingZeros64(n))
}
