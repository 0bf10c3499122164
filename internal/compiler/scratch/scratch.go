// Package scratch resizes the slices that a compiler worker reuses from one function to the next,
// so that compiling allocates only while functions keep getting larger.
package scratch

import "slices"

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

// Resized is like Zeroed, but leaves whatever was in the storage.
func Resized[S ~[]E, E any](s S, n int) S {
	return slices.Grow(s[:0], n)[:n]
}

// Extended returns s with one more element, which still holds what an earlier use left in it. That
// lets the caller keep the capacity of the slices inside.
func Extended[S ~[]E, E any](s S) S {
	return slices.Grow(s, 1)[:len(s)+1]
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

// All yields the list for k, newest first.
func (l *Lists[K, E]) All(k K) func(yield func(E) bool) {
	return func(yield func(E) bool) {
		for i := l.heads[k]; i != 0 && yield(l.nodes[i-1].elem); {
			i = l.nodes[i-1].next
		}
	}
}
