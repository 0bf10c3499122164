package vm

import (
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
)

// A reservation is the address space of one memory: all that an access can reach, of which only the
// first size bytes are accessible.
type reservation struct {
	base, size uint64
	span       uint64    // of all the address space, guard included
	huge       bool      // the kernel has been asked for huge pages
	template   *template // mapped over part of it, if not nil
}

const (
	// Up to maxCleared bytes, writing zeros is faster than giving pages back and faulting them in.
	maxCleared = 256 << 10
	// From minHuge bytes, a memory gets huge pages, which save page faults and TLB misses. Below
	// that, zeroing a whole one for each touch would cost more than it saves.
	minHuge = 4 << 20
	// Above maxPooled bytes, an idle reservation would keep too many page tables.
	maxPooled = 64 << 20
)

// idleReservations holds reservations that have nothing in them but their templates.
var idleReservations pool[reservation]

// newReservation returns a reservation of size bytes, which are zeros except where t, if it is not
// nil, says otherwise.
func newReservation(size uint64, is64 bool, t *template) (reservation, error) {
	span := abi.Reach(is64) + abi.MemoryGuard
	fits := func(r reservation) bool {
		return r.span == span && r.template == t && (!r.huge || size >= minHuge || t != nil)
	}
	r, reused := idleReservations.take(func(r reservation) bool { return r.size == size && fits(r) })
	if !reused {
		r, reused = idleReservations.take(fits)
	}
	var err error
	if !reused {
		r = reservation{span: span, template: t}
		if r.base, err = reserve(span); err != nil && unreserveIdle(func(reservation) bool { return true }) {
			r.base, err = reserve(span)
		}
		if err != nil {
			return r, fmt.Errorf("cannot reserve address space for a memory: %w", err)
		}
	}
	if err = r.resize(size); err == nil && !reused && t != nil {
		if err = mapPrivately(r.base+t.start, t.end-t.start, t.file); err != nil {
			err = fmt.Errorf("cannot map a memory's data: %w", err)
		}
	}
	if err != nil {
		unreserve(r.base, r.span)
	}
	return r, err
}

// unreserveIdle unmaps the idle reservations that match, and reports whether there were any.
func unreserveIdle(matches func(reservation) bool) (found bool) {
	for r, ok := idleReservations.take(matches); ok; r, ok = idleReservations.take(matches) {
		unreserve(r.base, r.span)
		found = true
	}
	return found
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
	if r.size > maxPooled || !r.reset() {
		unreserve(r.base, r.span)
	} else if evicted, ok := idleReservations.put(*r); ok {
		unreserve(evicted.base, evicted.span)
	}
}

// reset undoes every write. A memory with a template is always too large to be cleared.
func (r *reservation) reset() bool {
	if r.size > maxCleared {
		return discard(r.base, r.size) == nil
	}
	clear(bytesAt(r.base, r.size))
	return true
}
