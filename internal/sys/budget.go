package sys

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pithwasm/pith/internal/limit"
)

// Usage is an amount of the two things that a region takes from its process.
type Usage struct {
	Mappings, AddressSpace uint64
}

// Plus returns the sum.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Mappings + v.Mappings, u.AddressSpace + v.AddressSpace}
}

// Minus returns the difference, or zero where v is the greater.
func (u Usage) Minus(v Usage) Usage {
	v = v.atMost(u)
	return Usage{u.Mappings - v.Mappings, u.AddressSpace - v.AddressSpace}
}

func (u Usage) atMost(v Usage) Usage {
	return Usage{min(u.Mappings, v.Mappings), min(u.AddressSpace, v.AddressSpace)}
}

func (u Usage) within(v Usage) bool { return u.atMost(v) == u }

// A Quota is the share of one store.
type Quota struct{ Used, Limit Usage }

// Check refuses more than the quota has left.
func (q *Quota) Check(more Usage) error {
	return cmp.Or(
		limit.Check(limit.AddressSpace, q.Used.AddressSpace, more.AddressSpace, q.Limit.AddressSpace),
		limit.Check(limit.Mappings, q.Used.Mappings, more.Mappings, q.Limit.Mappings))
}

// Take counts more as used, once Check has allowed it.
func (q *Quota) Take(more Usage) { q.Used = q.Used.Plus(more) }

// Return undoes Take.
func (q *Quota) Return(less Usage) { q.Used = q.Used.Minus(less) }

// A budget keeps Pith from taking the last of what the system allows a process. Go's runtime dies if
// it is refused a mapping.
//
// The host's own use counts too, and only the kernel knows it. Asking takes time in proportion to the
// number of mappings, so the budget keeps an estimate, and takes a census whenever Pith's use has risen
// by a quarter of the reserve. Where address space is ample, even the first waits until Pith has more than a few
// instances need, since it takes as long as making them.
type budget struct {
	mu sync.Mutex
	// used is the last census, with all claims and refunds since. It may rise to ceiling unchecked.
	used, ceiling Usage
	// capacity is the system's limit, and reserve the part of it that is the host's alone.
	capacity, reserve Usage
	// addressSpace is that of capacity, for those who cannot spare the time to lock.
	addressSpace atomic.Uint64
	// hosts is what the process had at the first census, less what was Pith's.
	hosts Usage
	// fresh is until when the last census is good enough to refuse by.
	fresh time.Time
}

var process budget

const (
	// usualMaxMapCount is Linux's default for vm.max_map_count.
	usualMaxMapCount = 65530
	reservedMappings = 4096
	// reservedShare is the fraction of the address space that is the host's alone.
	reservedShare = 16
	// censusRest is how many times its duration a census lasts, so that refusals cannot take up a core.
	censusRest = 8
	// earlyMappings is how many Pith can have before the first census, if the process can have ampleSpace.
	earlyMappings = 32
	ampleSpace    = 1 << 46
)

// Extent returns the span of the addresses that the system gives the process, whatever its limits.
var Extent = sync.OnceValue(findExtent)

// InUse returns about how much the process has.
func InUse() Usage {
	process.mu.Lock()
	defer process.mu.Unlock()
	return process.used
}

// AddressSpace returns how much of it the process can have.
func AddressSpace() uint64 {
	if known := process.addressSpace.Load(); known != 0 {
		return known
	}
	allowed, _ := process.room()
	return allowed
}

// room returns how much address space the process can have, and how much of that could ever be Pith's. What
// Pith is using now does not count against it.
func (b *budget) room() (allowed, free uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.start()
	return b.capacity.AddressSpace, b.capacity.Minus(b.reserve).Minus(b.hosts).AddressSpace
}

// start sets the first ceiling, if there has been none.
func (b *budget) start() {
	if b.capacity != (Usage{}) {
		return
	}
	b.setCapacity(usualMaxMapCount)
	if b.capacity.AddressSpace >= ampleSpace {
		b.ceiling = Usage{earlyMappings, b.step().AddressSpace}
		return
	}
	b.takeCensus()
	b.raiseCeiling(b.used)
}

func (b *budget) claim(more Usage) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.start()
	if !b.used.Plus(more).within(b.ceiling) {
		if b.check(more) == nil || time.Now().After(b.fresh) {
			b.takeCensus()
		}
		if err := b.check(more); err != nil {
			return fmt.Errorf("%w: %w", syscall.ENOMEM, err)
		}
		b.raiseCeiling(b.used.Plus(more))
	}
	b.used = b.used.Plus(more)
	return nil
}

// raiseCeiling puts the next census a step above a use that has been checked.
func (b *budget) raiseCeiling(use Usage) {
	b.ceiling = use.Plus(b.step()).atMost(b.capacity.Minus(b.reserve))
}

// borrow is claim for a moment's need, which may come out of the reserve.
func (b *budget) borrow(more Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used = b.used.Plus(more)
}

func (b *budget) refund(less Usage) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used = b.used.Minus(less)
	b.ceiling = b.ceiling.atMost(b.used.Plus(b.step()))
}

func (b *budget) step() Usage { return Usage{b.reserve.Mappings / 4, b.reserve.AddressSpace / 4} }

func (b *budget) check(more Usage) error {
	allowed := b.capacity.Minus(b.reserve)
	return cmp.Or(
		limit.Check(limit.ProcessMappings, b.used.Mappings, more.Mappings, allowed.Mappings),
		limit.Check(limit.ProcessAddressSpace, b.used.AddressSpace, more.AddressSpace, allowed.AddressSpace))
}

func (b *budget) setCapacity(mappings uint64) {
	b.capacity = Usage{mappings, min(Extent(), addressLimit())}
	b.addressSpace.Store(b.capacity.AddressSpace)
	b.reserve = Usage{min(reservedMappings, mappings/4), b.capacity.AddressSpace / reservedShare}
}

func (b *budget) takeCensus() {
	start := time.Now()
	b.setCapacity(mappingLimit())
	if used, err := census(); err == nil { // Without /proc, the estimate has to do.
		b.used, b.hosts = used, cmp.Or(b.hosts, used.Minus(b.used))
	}
	b.fresh = time.Now().Add(censusRest * time.Since(start))
}
