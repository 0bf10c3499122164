package launch

import (
	"errors"
	"math"
	"strconv"

	"github.com/pithwasm/pith/internal/build"
)

// Fuel is the value of --fuel.
type Fuel struct {
	amount uint64
	given  bool
}

// Set implements Value.
func (f *Fuel) Set(text string) error {
	amount, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return errors.New("give a whole number from 0 to 18446744073709551615")
	}
	*f = Fuel{amount, true}
	return nil
}

func (f *Fuel) String() string {
	if !f.given {
		return ""
	}
	return strconv.FormatUint(f.amount, 10)
}

// Type implements Value.
func (f *Fuel) Type() string { return "number" }

// Given reports whether there is a limit.
func (f *Fuel) Given() bool { return f.given }

// FuelForImage returns what a store starts with, if the image counts any. With no --fuel it has no limit, like any other.
func (p *Program) FuelForImage() (amount uint64, counts bool) {
	amount = p.Fuel.amount
	if !p.Fuel.given {
		amount = math.MaxUint64
	}
	return amount, build.CodeIn(p.Image.BuildOptions()).Fuel
}

func (r *run) setFuel() error {
	if amount, counts := r.FuelForImage(); counts {
		return r.store.SetFuel(amount)
	}
	return nil
}
