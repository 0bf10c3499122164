package differential

import (
	"errors"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/test/fuel"
)

// metering says what counts a program's fuel.
type metering uint8

const (
	unmetered metering = iota
	byEngine
	// byItself is for the result of fuel.Counted, which never runs out.
	byItself
)

// ampleFuel is more than any call uses, unless it gives a bulk instruction an absurd length.
const ampleFuel = 1 << 50

// A meter is an instance of a program that has some metering.
type meter interface {
	// swapFuel sets how much fuel is left, and returns how much was.
	swapFuel(uint64) (uint64, error)
}

// callWithFuel returns how much of its fuel the call has used, if it was given any.
func callWithFuel(inst instance, c call) (o outcome, used uint64, err error) {
	if c.Fuel == 0 {
		o, err = inst.call(c.Name, c.Args)
		return o, 0, err
	}
	_, beforeErr := inst.(meter).swapFuel(c.Fuel)
	o, err = inst.call(c.Name, c.Args)
	left, afterErr := inst.(meter).swapFuel(ampleFuel)
	return o, c.Fuel - left, errors.Join(beforeErr, err, afterErr)
}

func (pi *pithInstance) swapFuel(amount uint64) (left uint64, err error) {
	if pi.metering == byEngine {
		left, err = pi.store.Fuel()
		return left, errors.Join(err, pi.store.SetFuel(amount))
	}
	left, pi.given = pi.given, amount
	for _, inst := range []*pith.Instance{pi.inst, pi.support} {
		if inst != nil {
			spent, getErr := inst.Global(fuel.Spent).Get()
			left -= min(uint64(spent.I64()), left)
			err = errors.Join(err, getErr, inst.Global(fuel.Spent).Set(pith.I64(0)))
		}
	}
	return left, err
}
