package main

// #include "bridge.h"
import "C"

import (
	"sync"
	"sync/atomic"
)

// A handle is what C has of a Go value: a place in the table, and above that a number that no other handle has had.
// Looking one up takes no lock, which runtime/cgo's does not promise, and a stale one is an error, not a panic.
type handle = C.uintptr_t

const (
	placeBits = 24
	placeMask = 1<<placeBits - 1
)

type entry struct {
	handle handle
	value  any
}

var table struct {
	// places is replaced by a longer copy when it is full.
	places atomic.Pointer[[]atomic.Pointer[entry]]

	mu     sync.Mutex
	free   []handle
	serial handle
}

func init() { table.places.Store(new([]atomic.Pointer[entry])) }

func newHandle[T any](value *T) (handle, error) {
	table.mu.Lock()
	defer table.mu.Unlock()
	if len(table.free) == 0 && !growTable() {
		return 0, errorf(C.PITH_ERROR_LIMIT, "%d handles are open", placeMask+1)
	}
	last := len(table.free) - 1
	table.serial++
	h := table.serial<<placeBits | table.free[last]
	table.free = table.free[:last]
	(*table.places.Load())[h&placeMask].Store(&entry{h, value})
	return h, nil
}

func growTable() bool {
	old := *table.places.Load()
	if len(old) > placeMask {
		return false
	}
	places := make([]atomic.Pointer[entry], max(2*len(old), 16))
	for i := range places {
		if i < len(old) {
			places[i].Store(old[i].Load())
		} else {
			table.free = append(table.free, handle(i))
		}
	}
	table.places.Store(&places)
	return true
}

// valueOf returns nil for a handle that is not open.
func valueOf(h handle) any {
	if places := *table.places.Load(); h&placeMask < handle(len(places)) {
		if e := places[h&placeMask].Load(); e != nil && e.handle == h {
			return e.value
		}
	}
	return nil
}

// release closes a handle and returns its value, unless it is not open or is of another kind.
func release[T any](h handle) (*T, bool) {
	table.mu.Lock()
	defer table.mu.Unlock()
	value, ok := valueOf(h).(*T)
	if ok {
		(*table.places.Load())[h&placeMask].Store(nil)
		table.free = append(table.free, h&placeMask)
	}
	return value, ok
}

func badHandle(h handle, typeName string) error {
	if h == 0 {
		return errorf(C.PITH_ERROR_ARGUMENT, "the %s is NULL", typeName)
	}
	return errorf(C.PITH_ERROR_ARGUMENT, "the %s has been closed, or is not one", typeName)
}
