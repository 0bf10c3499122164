package sys

import (
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/sys/denied"
)

// Lacks returns the parts of a level of this machine's processor that it does not have. Any other name has none.
func Lacks(cpu string) []string {
	if denied.Has(cpu) {
		return []string{"what a test has denied it"}
	}
	return lacks(cpu)
}

// SuitsGuards reports whether guarded code that reserves that much address space is the better choice. It is not
// if a host would run out after a few instances.
func SuitsGuards(addressSpace uint64) bool {
	return CheckGuards(addressSpace+16*abi.MemoryReach) == nil
}

// A shortage is an error that matches limit.Err, and does not say so.
type shortage string

func (s shortage) Error() string { return string(s) }
func (shortage) Unwrap() error   { return limit.Err }

// CheckGuards says why this process cannot run guarded code that reserves that much address space, in words
// that follow a mention of such code.
func CheckGuards(addressSpace uint64) error {
	if denied.Has(denied.Guards) {
		return errors.New("which a test has denied")
	}
	if err := systemHasGuards(); err != nil {
		return err
	}
	if allowed, free := process.room(); free < addressSpace {
		return shortage(fmt.Sprintf("which reserves %d MiB of address space, and this process has only %d MiB to spare, of %d (see ulimit -v)",
			addressSpace>>20, free>>20, allowed>>20))
	}
	return nil
}
