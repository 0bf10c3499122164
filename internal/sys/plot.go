package sys

import (
	"errors"
	"math/rand/v2"
	"sync"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys/denied"
)

// A region can grow in place if nothing follows it. Reserving what follows would count against ulimit -v, and
// against the memory of an emulator. But systems hand addresses out from one end of the extent, and leave its
// middle empty. So that is divided into plots, which exist only in these books, and a growing region takes
// the start of one:
//
//	| retired | region | room to grow |
//	^ start   ^ next                  ^ end
//
// Nothing rests on a plot's being empty. If something else turns up there, the region just cannot be extended.

type plot struct {
	zone             *zone
	start, next, end uint64
}

// A zone is a row of plots of one size.
type zone struct {
	// from and to are its ends, in sixteenths of the extent.
	from, to uint64
	// reach is what its plots have room for, with a guard.
	reach uint64

	mu sync.Mutex
	// opened counts the plots that have been used. They go round from a random one, since the system does not choose them.
	opened, first uint64
	// free have room after their retired parts. The others are spent, and wait in line to start again.
	free, spent []*plot
}

// spentShare is the fraction of a zone's plots that must be spent before the oldest starts again.
const spentShare = 4

// Executables lie at two thirds of the extent.
var zones = [...]zone{{from: 1, to: 8, reach: abi.MemoryReach}, {from: 8, to: 10, reach: abi.Memory64Reach}}

// ReserveGrowing is Reserve for a region that Extend is likely to take to most bytes, and to a guard beyond them.
// Its size is a multiple of MaxPageSize. The error is ErrOccupied if there is no such place.
func ReserveGrowing(size, most, mappings uint64) (Region, error) {
	const tries = 4
	z := &zones[0]
	if most > z.reach {
		z = &zones[1]
	}
	for range tries {
		p := z.take()
		if p == nil {
			break
		}
		r := Region{Base: p.next, plot: p}
		err := r.extend(Usage{mappings, size})
		if err == nil {
			return r, nil
		}
		r.Release()
		if !errors.Is(err, ErrOccupied) {
			return Region{}, err
		}
	}
	return Region{}, ErrOccupied
}

// Extend adds inaccessible pages to a region, up to a size that is a multiple of MaxPageSize. The error is ErrOccupied
// if the addresses are not free, as is always so unless the region is from ReserveGrowing.
func (r *Region) Extend(size uint64) error {
	if r.plot == nil || size > r.plot.end-r.Base {
		return ErrOccupied
	}
	return r.extend(Usage{AddressSpace: size - r.Size})
}

func (r *Region) extend(more Usage) error {
	return withReclaim(func() error {
		if err := process.claim(more); err != nil {
			return err
		}
		if err := reserveAt(r.End(), more.AddressSpace); err != nil {
			process.refund(more)
			if errors.Is(err, ErrOccupied) {
				r.plot.next = r.plot.end
			}
			return refusal(err)
		}
		r.Size, r.mappings = r.Size+more.AddressSpace, r.mappings+more.Mappings
		return nil
	})
}

// Retire releases a region from ReserveGrowing. No other gets its first size bytes until many plots are spent.
func (r *Region) Retire(size uint64) {
	r.plot.next += size
	r.Release()
}

func (z *zone) take() (p *plot) {
	if denied.Has(denied.Plots) {
		return nil
	}
	z.mu.Lock()
	defer z.mu.Unlock()
	if last := len(z.free) - 1; last >= 0 {
		p, z.free = z.free[last], z.free[:last]
		return p
	}
	if p = z.open(); p == nil && uint64(len(z.spent)) > z.opened/spentShare {
		p, z.spent = z.spent[0], z.spent[1:]
		p.next = p.start
	}
	return p
}

// open returns a plot that has never been used, or nil.
func (z *zone) open() *plot {
	size, sixteenth := z.reach+z.reach/4, Extent()/16
	count := (z.to - z.from) * sixteenth / size
	// Go's heap starts at a random address, and is left some room around where it is now.
	margin := Extent() / 512
	for z.opened < count {
		if z.opened == 0 {
			z.first = rand.Uint64N(count)
		}
		start := z.from*sixteenth + (z.first+z.opened)%count*size
		z.opened++
		p := &plot{z, start, start, start + size}
		if goHeap := AddressOf(p); goHeap+margin < p.start || goHeap > p.end+margin {
			return p
		}
	}
	return nil
}

// give takes back a plot that has no region.
func (z *zone) give(p *plot) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if p.next+z.reach+abi.MemoryGuard <= p.end {
		z.free = append(z.free, p)
	} else {
		z.spent = append(z.spent, p)
	}
}
