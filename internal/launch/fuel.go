package launch

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Fuel is the value of --fuel.
type Fuel struct {
	amount uint64
	given  bool
}

// Set implements pflag.Value.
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

// Type implements pflag.Value.
func (f *Fuel) Type() string { return "number" }

// setFuel fills the store. With no --fuel, an image that counts it has no limit, like any other.
func (r *run) setFuel() error {
	switch counts := slices.Contains(r.img.BuildOptions(), "--fuel"); {
	case r.Fuel.given && !counts:
		return fmt.Errorf("--fuel cannot limit %s, which does not count fuel: make it with pith build --fuel", r.Path)
	case r.Fuel.given:
		return r.store.SetFuel(r.Fuel.amount)
	case counts:
		return r.store.SetFuel(math.MaxUint64)
	}
	return nil
}
