package vm

import (
	"errors"

	"github.com/pithwasm/pith/internal/image"
)

// ErrUnmetered is the error for a store that would have both fuel and code that ignores it.
var ErrUnmetered = errors.New("fuel cannot limit an image that was built without it: set CompileOptions.Fuel, or use pith build --fuel")

// CountsFuel reports whether the module's code does.
func (m *Module) CountsFuel() bool { return m.program.Has(image.FeatureFuel) }

func (c *InstanceConfig) ignoresFuel(m *Module) bool { return !m.CountsFuel() && !c.Unmetered }

// applyFuel comes before anything else is done for a new instance.
func (s *Store) applyFuel(m *Module, c *InstanceConfig) error {
	switch {
	case c.ignoresFuel(m) && (s.fuelled || c.Fuel != nil):
		return ErrUnmetered
	case c.Fuel != nil:
		return s.SetFuel(*c.Fuel)
	}
	return nil
}

// SetFuel takes the lock itself.
func (s *Store) SetFuel(fuel uint64) error {
	if err := s.Lock(); err != nil {
		return err
	}
	defer s.Unlock()
	if s.ignoresFuel {
		return ErrUnmetered
	}
	s.fuelled = true
	s.thread.SetFuel(fuel)
	return nil
}

// Fuel takes the lock itself.
func (s *Store) Fuel() (uint64, error) {
	if err := s.Lock(); err != nil {
		return 0, err
	}
	defer s.Unlock()
	return s.thread.Fuel(), nil
}
