package exec

import (
	"math"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
)

// A thread's fuel is the sum of its reserve and of abi.Meter.Fuel, which is negative if code has overdrawn it.
// The meter gets only a slice at a time, so that code which counts fuel needs no other reason to poll.

// Fuel returns how much is left.
func (t *Thread) Fuel() uint64 {
	left, _ := t.balance()
	return left
}

// SetFuel replaces what is left, and forgives any debt.
func (t *Thread) SetFuel(fuel uint64) {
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
	left, overdrawn := t.balance()
	if !overdrawn {
		t.attend(frametable.Trap)
	}
	t.SetFuel(left)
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
