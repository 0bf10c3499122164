package heap

import "slices"

// A weakList pairs objects with Go values without keeping the objects alive.
type weakList[T any] struct {
	young, old []weakEntry[T]
}

type weakEntry[T any] struct {
	ref   uint32
	value T
}

func (l *weakList[T]) add(ref uint32, value T) {
	if isYoung(ref) {
		l.young = append(l.young, weakEntry[T]{ref, value})
	} else {
		l.old = append(l.old, weakEntry[T]{ref, value})
	}
}

// afterMinor drops the young objects that were not promoted. The nursery must still be intact.
func (l *weakList[T]) afterMinor(h *Heap, dead func(T)) {
	for _, e := range l.young {
		if header := *h.base.word(e.ref); header&promoted != 0 {
			l.old = append(l.old, weakEntry[T]{header - promoted, e.value})
		} else {
			dead(e.value)
		}
	}
	clear(l.young)
	l.young = l.young[:0]
}

// afterMarking drops the unmarked objects.
func (l *weakList[T]) afterMarking(h *Heap, dead func(T)) {
	unmarked := func(e weakEntry[T]) bool {
		gone := !h.bitmap().has(e.ref)
		if gone {
			dead(e.value)
		}
		return gone
	}
	l.young, l.old = slices.DeleteFunc(l.young, unmarked), slices.DeleteFunc(l.old, unmarked)
}

// forward gives the objects the places to which they are about to slide.
func (l *weakList[T]) forward(h *Heap) {
	for i := range l.old {
		l.old[i].ref = forward(h.bitmap(), h.targets(), l.old[i].ref)
	}
}

func (l *weakList[T]) drain(dead func(T)) {
	for _, e := range append(l.young, l.old...) {
		dead(e.value)
	}
	*l = weakList[T]{}
}
