package vm

import (
	"errors"
	"slices"

	"github.com/pithwasm/pith/internal/image"
)

// ErrUnmetered is the error for a store that would have both fuel and code that ignores it.
var ErrUnmetered = errors.New("fuel cannot limit an image that was built without it: set CompileOptions.Fuel, or use pith build --fuel")

// CountsFuel reports whether the module's code does.
func (m *Module) CountsFuel() bool { return m.program.Has(image.FeatureFuel) }

// SetFuel takes the lock itself.
func (s *Store) SetFuel(fuel uint64) error {
	if err := s.Lock(); err != nil {
		return err
	}
	defer s.Unlock()
	if !s.fuelled && slices.ContainsFunc(s.modules, func(m *Module) bool { return !m.CountsFuel() }) {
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
