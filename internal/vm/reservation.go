package vm

import (
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
)

// A reservation is the address space of one memory, of which only the first size bytes are accessible. A guarded
// one is all that an access can reach from its base. Any other is at most about twice its size, and grows in a plot.
type reservation struct {
	lane
	size     uint64
	template *template // mapped over part of it, if not nil
	pages    pageSizes
	// inPlot says that the region starts at the base, and has no retired part.
	guarded, inPlot bool
}

const (
	// Up to maxCleared bytes, writing zeros is faster than giving pages back and faulting them in.
	maxCleared = 256 << 10
	// Above maxPooled bytes, an idle reservation would keep too many page tables.
	maxPooled = 64 << 20

	// A reservation is three mappings: what lies before its base, the memory, and the rest. A template
	// splits one of them in three, and so does a range of huge pages.
	plainMappings  = 3
	splitMappings  = 2
	memoryMappings = plainMappings + 2*splitMappings
)

// idleReservations holds reservations that have nothing in them but their templates.
var idleReservations = sys.NewPool(64, func(r reservation) uint64 { return r.region.Size }, func(r reservation) { r.release() })

// newReservation returns a reservation of size bytes, which are zeros except where a template says
// otherwise. The error matches sys.ErrOccupied if it is not to be guarded, and there is no plot for it.
func newReservation(size uint64, is64 bool, p placement) (r reservation, err error) {
	span, t := abi.Reach(is64)+abi.MemoryGuard, p.template
	// An empty one is a single mapping, and has not asked for more.
	fits := func(r reservation) bool {
		return r.span == span && r.guarded == p.guarded && r.template == t && (r.size == 0) == (size == 0)
	}
	r, reused := idleReservations.Take(func(r reservation) bool { return r.size == size && fits(r) })
	if !reused {
		r, reused = idleReservations.Take(fits)
	}
	if !reused {
		r = reservation{template: t, guarded: p.guarded, inPlot: !p.guarded}
		if p.guarded {
			r.lane, err = newLane(span, laneSize(is64))
		} else {
			r.region, err = sys.ReserveGrowing(roomFor(size), abi.Reach(is64), plainMappings-1)
			r.base, r.span = r.region.Base, span
		}
		if err != nil {
			return r, fmt.Errorf("cannot reserve address space for a memory: %w", err)
		}
	}
	if reused && t != nil && r.size > size {
		_ = r.region.Discard(r.base+size, r.size-size) // This only frees pages of zeros that rewrite has kept.
	}
	err = r.resize(size)
	if err == nil && !reused && t != nil {
		if err = r.region.MapFile(r.base+t.start, t.end-t.start, t.file, sys.Writable); err != nil {
			err = fmt.Errorf("cannot map a memory's data: %w", err)
		}
	}
	if err != nil {
		r.release()
	}
	return r, err
}

// mappings returns how many the reservation is, apart from those for huge pages.
func (r *reservation) mappings() uint64 {
	if r.template != nil {
		return plainMappings + splitMappings
	}
	return plainMappings
}

func (r *reservation) bytes() []byte { return sys.Bytes(r.base, r.size) }

// grow is resize for a memory that is in use.
func (r *reservation) grow(size uint64) error {
	old := r.size
	err := r.resize(size)
	if err == nil && old/sys.HugePageSize != size/sys.HugePageSize {
		r.followFilling()
	}
	return err
}

// makeRoom extends a region over all that is abi.Exposed at a size. Where address space is too short for that, it
// takes what the memory needs, and leaves the rest of the plot empty.
func (r *reservation) makeRoom(size uint64) error {
	ample := min(sys.AlignUp(abi.Exposed(size), sys.MaxPageSize), r.span)
	if r.guarded || ample <= r.region.Size || r.extend(ample) == nil || size < r.region.Size {
		return nil
	}
	return r.extend(roomFor(size))
}

// roomFor returns the least region for a memory that is not guarded.
func roomFor(size uint64) uint64 { return sys.AlignUp(size, sys.MaxPageSize) + sys.MaxPageSize }

func (r *reservation) extend(size uint64) error {
	from := r.region.End()
	err := r.region.Extend(size)
	if err == nil {
		r.adviseFrom(from)
	}
	return err
}

// guard reserves the rest of the span.
func (r *reservation) guard() (err error) {
	if r.region.Size < r.span {
		err = r.extend(r.span)
	}
	r.guarded = err == nil
	return err
}

func (r *reservation) resize(size uint64) error {
	if size == r.size {
		return nil
	}
	if err := r.makeRoom(size); err != nil {
		return fmt.Errorf("cannot make a memory of %d bytes: %w", size, err)
	}
	r.keepPagesSmall(size)
	from, to, access := r.size, size, sys.Writable
	if size < r.size {
		from, to, access = size, r.size, sys.NoAccess
	}
	err := r.region.Divide(r.mappings())
	if err == nil {
		err = r.region.Protect(r.base+from, to-from, access)
	}
	if err != nil {
		return fmt.Errorf("cannot make a memory of %d bytes: %w", size, err)
	}
	r.size = size
	return nil
}

// free ends the reservation. If the host has seen its address, it may still have a slice of it, or have
// mapped something else there, so no other memory gets those pages.
func (r *reservation) free(viewed bool) {
	switch {
	case viewed && r.inPlot:
		r.region.Retire(sys.AlignUp(r.size, sys.MaxPageSize))
	case viewed:
		r.retire()
	case !r.isWorthPooling() || !r.reset():
		r.release()
	default:
		idleReservations.Put(*r)
	}
}

func (r *reservation) isWorthPooling() bool {
	most := uint64(maxPooled)
	if !sys.OnLinux() {
		most = maxCleared // Discarding is then no faster than mapping anew, and Windows would go on charging for the pages.
	}
	return r.size <= most && r.pages.hugeEnd == 0 && r.guarded != r.inPlot
}

func (r *reservation) release() { r.lane.release(r.region.Base, r.region.Size) }

// retire moves the base past the memory. Wiping the whole lane frees its page tables too, which the next
// memory would have to make again. So that waits until the base leaves the part that one of them covers.
func (r *reservation) retire() {
	start := r.base
	r.base += r.size
	if r.size != 0 && !r.pages.small && start/sys.HugePageSize == r.base/sys.HugePageSize {
		r.lane.release(start, r.size)
	} else {
		r.release()
	}
}

// reset undoes every write. A memory with a template is always too large to be cleared.
func (r *reservation) reset() bool {
	if r.size > maxCleared {
		return r.rewrite() || r.region.Discard(r.base, r.size) == nil
	}
	clear(r.bytes())
	return true
}

// rewrite resets a memory with a template by copying over the pages that were written, if they are few. The next
// guest, which likely touches the same ones, then takes no page faults.
func (r *reservation) rewrite() bool {
	t := r.template
	if t == nil || t.original.Size == 0 {
		return false
	}
	var room [maxCleared / sys.MinPageSize]sys.Range
	written, ok := r.region.Written(room[:0], r.base, r.size, maxCleared)
	contents := r.bytes()
	for _, w := range written {
		start, end := min(max(t.start, w.Start), w.End), max(min(t.end, w.End), w.Start)
		clear(contents[w.Start:start])
		clear(contents[end:w.End])
		if start < end {
			copy(contents[start:end], sys.Bytes(t.original.Base+start-t.start, end-start))
		}
	}
	return ok
}
