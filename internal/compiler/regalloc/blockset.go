package regalloc

import (
	"math/bits"

	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// blockSet has a bit for each block, and above those a bit for each word that is not zero. Deeply
// nested loops need a sweep each, which must not cost a look at every block.
type blockSet struct{ words, used []uint64 }

// fill makes it the set of all n blocks.
func (s *blockSet) fill(n int) {
	s.words, s.used = scratch.Zeroed(s.words, n/64+1), scratch.Zeroed(s.used, n/64/64+1)
	for b := range BlockID(n) {
		s.add(b)
	}
}

func (s *blockSet) add(b BlockID) {
	s.words[b>>6] |= 1 << (b & 63)
	s.used[b>>12] |= 1 << (b >> 6 & 63)
}

func (s *blockSet) remove(b BlockID) {
	s.words[b>>6] &^= 1 << (b & 63)
	if s.words[b>>6] == 0 {
		s.used[b>>12] &^= 1 << (b >> 6 & 63)
	}
}

// atOrBefore returns the last member that is not after b, or -1.
func (s *blockSet) atOrBefore(b BlockID) BlockID {
	if b < 0 {
		return -1
	}
	if word := s.words[b>>6] << (63 - b&63); word != 0 {
		return b - BlockID(bits.LeadingZeros64(word))
	}
	for w := b>>6 - 1; w >= 0; w = w&^63 - 1 {
		if used := s.used[w>>6] << (63 - w&63); used != 0 {
			w -= BlockID(bits.LeadingZeros64(used))
			return w<<6 + BlockID(bits.Len64(s.words[w])) - 1
		}
	}
	return -1
}
