package scratch

import "math/bits"

// Set is the work list of an analysis that sweeps blocks backwards. It has a bit for each key, and above those a bit
// for each word that is not zero. Deeply nested loops need a sweep each, which must not cost a look at every block.
type Set[K ~int32] struct{ words, used []uint64 }

// Reset makes it an empty set of keys below n.
func (s *Set[K]) Reset(n int) {
	s.words, s.used = Zeroed(s.words, n/64+1), Zeroed(s.used, n/64/64+1)
}

// Add makes k a member.
func (s *Set[K]) Add(k K) {
	s.words[k>>6] |= 1 << (k & 63)
	s.used[k>>12] |= 1 << (k >> 6 & 63)
}

// Remove takes k out.
func (s *Set[K]) Remove(k K) {
	s.words[k>>6] &^= 1 << (k & 63)
	if s.words[k>>6] == 0 {
		s.used[k>>12] &^= 1 << (k >> 6 & 63)
	}
}

// AtOrBefore returns the last member that is not after k, or -1.
func (s *Set[K]) AtOrBefore(k K) K {
	if k < 0 {
		return -1
	}
	if word := s.words[k>>6] << (63 - k&63); word != 0 {
		return k - K(bits.LeadingZeros64(word))
	}
	for w := k>>6 - 1; w >= 0; w = w&^63 - 1 {
		if used := s.used[w>>6] << (63 - w&63); used != 0 {
			w -= K(bits.LeadingZeros64(used))
			return w<<6 + K(bits.Len64(s.words[w])) - 1
		}
	}
	return -1
}
