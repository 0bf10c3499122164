// Package scratch resizes the slices that a compiler worker reuses from one function to the next,
// so that compiling allocates only while functions keep getting larger.
package scratch

// Zeroed returns a slice of n zero elements, in the storage of s if that is large enough.
func Zeroed[S ~[]E, E any](s S, n int) S {
	s = Resized(s, n)
	clear(s)
	return s
}

// Filled is like Zeroed, with every element set to e.
func Filled[S ~[]E, E any](s S, n int, e E) S {
	s = Resized(s, n)
	for i := range s {
		s[i] = e
	}
	return s
}

// Resized is like Zeroed, but the elements may be anything.
func Resized[S ~[]E, E any](s S, n int) S {
	if n > cap(s) {
		return make(S, n, n+min(n, MaxExpected)/4)
	}
	return s[:n]
}

// Reused adds an element to a slice, and returns it. It still holds what an earlier use left in it, which
// lets the caller keep the capacity of the slices inside.
func Reused[S ~[]E, E any](s *S) *E {
	n := len(*s)
	if n == cap(*s) {
		*s = grown(*s)
	}
	*s = (*s)[:n+1]
	return &(*s)[n]
}

// maxDoubled is the length up to which slices double. Growing by a quarter, as append soon does, wastes less
// room, but takes five times the final size in all, and most of that is fresh pages.
const maxDoubled = 1 << 15

func grown[S ~[]E, E any](s S) S {
	const least = 32
	n := len(s)
	return append(make(S, 0, n+max(least, min(n, maxDoubled), n/4)), s...)
}

// MaxExpected is the length up to which a guess is trusted.
const MaxExpected = 1 << 15

// Emptied returns s without its elements, and with room for as many as are expected, so that it seldom has to grow.
// Of a long list it takes only half, since room that is never used counts towards the collector's goal.
func Emptied[S ~[]E, E any](s S, expected int) S {
	return Resized(s, max(min(expected, MaxExpected), expected/2))[:0]
}

// Add appends a zero element to a slice, and returns it to be filled in.
//
// For a struct of more than four fields, that is much faster than appending a literal. Go would write the
// fields to the stack and copy them at once with wider loads, which stall until those writes are done.
func Add[S ~[]E, E any](s *S) *E {
	*s = append(*s, make(S, 1)...)
	return &(*s)[len(*s)-1]
}

// Slab hands out the first storage of many short lists, which so lie together and cost no allocation each.
type Slab[E any] struct{ free []E }

// List returns an empty list with room for n elements, which must be few.
func (s *Slab[E]) List(n int) []E {
	const chunk = 1024
	if len(s.free) < n {
		s.free = make([]E, chunk)
	}
	list := s.free[:0:n]
	s.free = s.free[n:]
	return list
}

// Lists holds one list of E for each key from zero up, threaded through a single slice.
type Lists[K ~int32, E any] struct {
	heads []int32 // one more than the index of a key's newest node
	nodes []node[E]
}

type node[E any] struct {
	elem E
	next int32
}

// Reset leaves n empty lists.
func (l *Lists[K, E]) Reset(n int) {
	l.heads = Zeroed(l.heads, n)
	l.nodes = l.nodes[:0]
}

// Push adds e at the front of the list for k.
func (l *Lists[K, E]) Push(k K, e E) {
	l.nodes = append(l.nodes, node[E]{e, l.heads[k]})
	l.heads[k] = int32(len(l.nodes))
}

// Empty reports whether nothing was pushed for k.
func (l *Lists[K, E]) Empty(k K) bool {
	return l.heads[k] == 0
}

// Only returns the element of the list for k, if there is just one.
func (l *Lists[K, E]) Only(k K) (e E, ok bool) {
	if l.Empty(k) {
		return e, false
	}
	n := &l.nodes[l.heads[k]-1]
	return n.elem, n.next == 0
}

// All yields the list for k, newest first.
func (l *Lists[K, E]) All(k K) func(yield func(E) bool) {
	return func(yield func(E) bool) {
		for i := l.heads[k]; i != 0 && yield(l.nodes[i-1].elem); {
			i = l.nodes[i-1].next
		}
	}
}
