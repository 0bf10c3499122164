package heap

import "math/bits"

// A bitmap has a bit for each word of a heap. Its methods take offsets in the heap.
type bitmap address

// mask returns the 64 bits among which is that of offset.
func (b bitmap) mask(offset uint32) *uint64 {
	return (*uint64)(address(b).at(offset / maskSpan * maskSize))
}

func bitOf(offset uint32) uint64 { return 1 << (offset / wordSize % 64) }

func (b bitmap) has(offset uint32) bool { return *b.mask(offset)&bitOf(offset) != 0 }

// spanMask returns the bits of the words from offset to end that are in the same mask as offset.
func spanMask(offset, end uint32) uint64 {
	m := -bitOf(offset)
	if offset/maskSpan == end/maskSpan {
		m &= bitOf(end) - 1
	}
	return m
}

func nextMask(offset uint32) uint32 { return offset&^(maskSpan-1) + maskSpan }

func (b bitmap) setRange(offset, end uint32) {
	for ; offset < end; offset = nextMask(offset) {
		*b.mask(offset) |= spanMask(offset, end)
	}
}

// find returns the first offset from the given one whose bit is set, or is clear if invert is all
// ones. It returns end if there is none before that.
func (b bitmap) find(offset, end uint32, invert uint64) uint32 {
	for ; offset < end; offset = nextMask(offset) {
		if m := (*b.mask(offset) ^ invert) & -bitOf(offset); m != 0 {
			return min(offset&^(maskSpan-1)+lowestWord(m), end)
		}
	}
	return end
}

// lowestWord returns the offset of the first word that a mask has.
func lowestWord(mask uint64) uint32 { return uint32(bits.TrailingZeros64(mask)) * wordSize }

// highestWord returns the offset of the last.
func highestWord(mask uint64) uint32 { return uint32(bits.Len64(mask)-1) * wordSize }
