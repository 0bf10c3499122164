package exec

import "unsafe"

// A Layout says where the numbers of a Go value are, in order. Calls copy them by offset, which
// takes unsafe.
type Layout struct {
	Fields []Field
	// Word says that the value is one number of 4 bytes, which saves the loop for the commonest kind.
	Word bool
}

// A Field is one number of a Layout.
type Field struct {
	Offset uintptr
	Wide   bool // 8 bytes, not 4
}

// Load fills the value that starts at v from the value area. It is generic so that it is inlined
// wherever a host function is made.
func Load[T any](slots *Slots, l *Layout, v *T) {
	if l.Word {
		*(*uint32)(unsafe.Pointer(v)) = *(*uint32)(unsafe.Pointer(slots))
		return
	}
	for i, f := range l.Fields {
		if p := unsafe.Add(unsafe.Pointer(v), f.Offset); f.Wide {
			*(*uint64)(p) = slots[i]
		} else {
			// The guest has just written 4 bytes, and reading 8 would wait for them to reach the cache.
			*(*uint32)(p) = *(*uint32)(unsafe.Pointer(&slots[i]))
		}
	}
}

// Save writes the value that starts at v to the value area.
func Save[T any](slots *Slots, l *Layout, v *T) {
	if l.Word {
		slots[0] = uint64(*(*uint32)(unsafe.Pointer(v)))
		return
	}
	for i, f := range l.Fields {
		if p := unsafe.Add(unsafe.Pointer(v), f.Offset); f.Wide {
			slots[i] = *(*uint64)(p)
		} else {
			slots[i] = uint64(*(*uint32)(p))
		}
	}
}
