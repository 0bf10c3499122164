package exec

import (
	"math"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
)

// A thread's fuel is the sum of its reserve and of abi.Meter.Fuel, which is negative if code has overdrawn it.
// The meter gets only a slice at a time, so that code which counts fuel needs no other reason to poll.

// A FuelPool takes the place of the reserves of a program's threads.
type FuelPool struct{ left atomic.Uint64 }

const (
	// poolShares keeps a thread that waits from holding much of what the others could use.
	poolShares = 1024
	// maxPooled is centuries' worth, and leaves room for what threads return.
	maxPooled = math.MaxUint64 - 1<<50
)

// take returns what pays a debt and fills a meter, as far as there is enough.
func (p *FuelPool) take(debt, slice uint64) uint64 {
	for {
		left := p.left.Load()
		taken := min(left, debt+min(slice, left/poolShares+1))
		if p.left.CompareAndSwap(left, left-taken) {
			return taken
		}
	}
}

// ReturnFuel gives the pool what a thread that has joined one holds.
func (t *Thread) ReturnFuel() {
	if left, overdrawn := t.balance(); !overdrawn {
		t.member.fuel.left.Add(min(left, maxPooled))
		t.hold(0)
	}
}

// Fuel returns how much is left, apart from what other threads hold.
func (t *Thread) Fuel() uint64 {
	left, _ := t.balance()
	if pool := t.member.fuel; pool != nil {
		left += min(pool.left.Load(), math.MaxUint64-left)
	}
	return left
}

// SetFuel replaces what is left, and forgives any debt.
func (t *Thread) SetFuel(fuel uint64) {
	if pool := t.member.fuel; pool != nil {
		pool.left.Store(min(fuel, maxPooled))
		fuel = 0
	}
	t.hold(fuel)
}

func (t *Thread) hold(fuel uint64) {
	slice := min(fuel, uint64(t.slice()))
	t.m.meter.Fuel, t.reserve = int64(slice), fuel-slice
}

func (t *Thread) balance() (left uint64, overdrawn bool) {
	count := t.m.meter.Fuel
	if count >= 0 {
		return t.reserve + min(uint64(count), math.MaxUint64-t.reserve), false
	}
	debt := -uint64(count)
	return t.reserve - min(debt, t.reserve), debt > t.reserve
}

// Refuel is abi.ServicePoll, for code that counts fuel.
func (t *Thread) Refuel() error {
	if pool := t.member.fuel; pool != nil {
		t.reserve += pool.take(uint64(max(-t.m.meter.Fuel, 0)), uint64(t.slice()))
	}
	left, overdrawn := t.balance()
	if !overdrawn {
		t.attend(frametable.Trap)
	}
	t.hold(left)
	if overdrawn {
		return t.trapAt(frametable.Trap, abi.TrapOutOfFuel)
	}
	return nil
}

// recoverFuel takes the count from the register of a guest that a signal has stopped for good. If that can have
// been at any instruction, the register may hold something else. The count is then within the slice that the store has.
func (t *Thread) recoverFuel(anywhere bool) {
	registers := &t.m.interruption.Registers
	if code, _ := t.Walker.Locate(registers.PC()); !code.Image.Program.Has(image.FeatureFuel) {
		return
	}
	count := registers.Meter()
	if anywhere {
		count = min(max(count, 0), t.m.meter.Fuel)
	}
	t.m.meter.Fuel = count
}
