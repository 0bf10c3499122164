package pith

import "github.com/pithwasm/pith/internal/vm"

// ErrUnmetered means that a store would have both fuel and an instance that does not count it.
var ErrUnmetered = vm.ErrUnmetered

// SetFuel sets how much more the store's guests may run. Most instructions cost one unit, and bulk
// instructions one more for each byte or element. A call that needs more than is left ends with
// [TrapOutOfFuel], after which the store can be given more and used again. Host functions may call it too.
//
// Only images that were built with [CompileOptions].Fuel count. If the store has an instance of any other, SetFuel fails
// with [ErrUnmetered], and so does instantiating one afterwards, but see [AllowUnmetered]. A new store has no fuel.
func (s *Store) SetFuel(fuel uint64) error {
	return s.vm().SetFuel(fuel)
}

// Fuel returns how much fuel the store has left. In a host function, all up to its call has been paid for.
func (s *Store) Fuel() (uint64, error) {
	return s.vm().Fuel()
}

// WithFuel calls [Store.SetFuel] on the instance's store first, so that a start function has some.
func WithFuel(fuel uint64) InstanceOption {
	return func(c *instanceConfig) { c.fuel = &fuel }
}

// AllowUnmetered lets an instance whose image does not count fuel be in a store that has some. Its own code runs for
// free, and what it calls pays as usual. That suits a trusted library beside a guest that is not.
func AllowUnmetered() InstanceOption {
	return func(c *instanceConfig) { c.unmetered = true }
}
