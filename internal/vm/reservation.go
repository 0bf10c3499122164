package vm

import (
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
)

// A reservation is the address space of one memory: all that an access can reach, of which only the
// first size bytes are accessible.
type reservation struct {
	base, size uint64
	span       uint64 // of all the address space, guard included
	huge       bool   // the kernel has been asked for huge pages
}

const (
	// Up to maxCleared bytes, writing zeros is faster than giving pages back and faulting them in.
	maxCleared = 256 << 10
	// From minHuge bytes, a memory gets huge pages, which save page faults and TLB misses. Below
	// that, zeroing a whole one for each touch would cost more than it saves.
	minHuge = 4 << 20
)

// idleReservations holds zeroed reservations.
var idleReservations pool[reservation]

// newReservation returns a reservation with size bytes of zeros.
func newReservation(size uint64, is64 bool) (reservation, error) {
	span := abi.Reach(is64) + abi.MemoryGuard
	r, ok := idleReservations.take(func(r reservation) bool { return r.span == span && r.size == size })
	if !ok {
		r, ok = idleReservations.take(func(r reservation) bool { return r.span == span })
	}
	if !ok {
		var err error
		r = reservation{span: span}
		if r.base, err = reserve(span); err != nil {
			return r, fmt.Errorf("cannot reserve address space for a memory: %w", err)
		}
	}
	if err := r.resize(size); err != nil {
		unreserve(r.base, r.span)
		return r, err
	}
	return r, nil
}

func (r *reservation) resize(size uint64) error {
	if size != r.size {
		from, to := min(size, r.size), max(size, r.size)
		if err := setAccess(r.base+from, to-from, size > r.size); err != nil {
			return fmt.Errorf("cannot make a memory of %d bytes: %w", size, err)
		}
		r.size = size
	}
	if size >= minHuge && !r.huge {
		adviseHugePages(r.base, r.span)
		r.huge = true
	}
	return nil
}

func (r *reservation) free() {
	if r.huge || !r.zero() {
		unreserve(r.base, r.span)
	} else if evicted, ok := idleReservations.put(*r); ok {
		unreserve(evicted.base, evicted.span)
	}
}

func (r *reservation) zero() bool {
	if r.size > maxCleared {
		return discard(r.base, r.size) == nil
	}
	clear(bytesAt(r.base, r.size))
	return true
}
