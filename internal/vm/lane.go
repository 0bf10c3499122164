package vm

import (
	"slices"
	"sync"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
)

// A lane is a region that serves one memory after another. When the host has had a slice of one,
// the next starts where that one ended:
//
//	| retired | memory | the rest of its span | slack |
//	          ^ base
//
// What is retired stays reserved and inaccessible, so a slice that has outlived its memory faults.
type lane struct {
	region     sys.Region
	base, span uint64
}

// laneSize leaves a quarter of a memory's reach, less the guard, as slack.
func laneSize(is64 bool) uint64 { return abi.Reach(is64) + abi.Reach(is64)/4 }

func (l *lane) retired() uint64 { return l.base - l.region.Base }

func (l *lane) hasRoom() bool { return l.base+l.span <= l.region.End() }

// quarantine holds the lanes that have a retired part and no memory. A retired part is given back to
// the system only when there are too many, when those parts alone take too much of the address space,
// or when they stand in the way of a new region.
var quarantine struct {
	sync.Mutex
	lanes []lane // oldest first
	bytes uint64
}

const (
	maxQuarantined = 4096
	// quarantineShare is the fraction of the process's address space that quarantine may hold.
	quarantineShare = 4

	// Where there are fewer addresses than ampleExtent, room for more memories matters more than slack. Lanes
	// then get it only until the fraction slackShare is in use.
	ampleExtent = 1 << 47
	slackShare  = 8
)

func init() { sys.OnShortage(unblockLanes) }

// unblockLanes releases the oldest lanes in quarantine, until the rest block no more than their share. However
// small a retired part is, the gap that it leaves after it may be too short for a lane.
func unblockLanes() (found bool) {
	q := &quarantine
	q.Lock()
	defer q.Unlock()
	var blocked uint64
	for _, l := range q.lanes {
		blocked += l.span
	}
	for ; blocked > sys.Extent()/quarantineShare; found = true {
		blocked -= q.lanes[0].span
		releaseOldest()
	}
	return found
}

// releaseOldest needs the quarantine's lock.
func releaseOldest() {
	q := &quarantine
	q.bytes -= q.lanes[0].region.Size
	q.lanes[0].region.Release()
	q.lanes = q.lanes[1:]
}

// newLane returns a lane that is wholly inaccessible.
func newLane(span, size uint64) (lane, error) {
	if l, ok := takeQuarantined(span); ok {
		return l, nil
	}
	if sys.Extent() >= ampleExtent || sys.InUse().AddressSpace < sys.Extent()/slackShare {
		if region, err := sys.Reserve(size, 1); err == nil {
			return lane{region, region.Base, span}, nil
		}
	}
	region, err := sys.Reserve(span, 1)
	if err != nil {
		// The shortage has emptied the pool, some of whose lanes may have come here.
		if l, ok := takeQuarantined(span); ok {
			return l, nil
		}
	}
	return lane{region, region.Base, span}, err
}

func takeQuarantined(span uint64) (lane, bool) {
	q := &quarantine
	q.Lock()
	defer q.Unlock()
	for i, l := range slices.Backward(q.lanes) {
		if l.span == span && l.hasRoom() {
			q.lanes, q.bytes = slices.Delete(q.lanes, i, i+1), q.bytes-l.region.Size
			return l, true
		}
	}
	return lane{}, false
}

// release gives up all but the retired part, or keeps the lane for another memory. Only size bytes
// from an address have been used.
func (l lane) release(address, size uint64) {
	if l.retired() == 0 {
		l.region.Release()
		return
	}
	most := sys.AddressSpace() / quarantineShare
	if wiped := l.region.Wipe(address, size) == nil; !wiped || !l.hasRoom() {
		l.region.Truncate(l.retired())
		if !wiped {
			// The host has used up the reserve of mappings. This needs none.
			_ = l.region.Protect(l.region.Base, l.region.Size, sys.NoAccess)
		}
	}
	q := &quarantine
	q.Lock()
	defer q.Unlock()
	q.lanes, q.bytes = append(q.lanes, l), q.bytes+l.region.Size
	for i := 0; q.bytes > most && i < len(q.lanes); i++ {
		old := &q.lanes[i]
		q.bytes -= old.region.Size - old.retired()
		old.region.Truncate(old.retired())
	}
	for len(q.lanes) > maxQuarantined || q.bytes > most {
		releaseOldest()
	}
}
