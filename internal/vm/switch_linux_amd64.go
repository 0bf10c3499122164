package vm

import (
	"errors"
	"fmt"

	"golang.org/x/sys/cpu"

	"github.com/pithwasm/pith/internal/abi"
)

// supported says that this system can run code.
const supported = true

// checkProcessor covers the assembly code's own needs, for a store that has only host functions.
// Mapping an image checks for all that compiled code needs.
func checkProcessor() error {
	if !cpu.X86.HasAVX {
		return fmt.Errorf("%w: running WebAssembly needs an x86-64-v3 processor, and this one lacks AVX", errors.ErrUnsupported)
	}
	return nil
}

// What the assembly code needs of package abi, which it sees through go_asm.h.
//
//nolint:unused // The linter does not read assembly.
const (
	contextStore   = abi.ContextStore
	funcRefEntry   = abi.FuncRefEntry
	funcRefContext = abi.FuncRefContext
)

// enter calls m.guest.ref on the guest's stack, below m.guest.link. It returns when the guest has
// returned or, as m.exit then says, has stopped.
func enter(s *Store, m *machine)

// resume continues a parked guest, and returns as enter does.
func resume(s *Store, m *machine)

// resumeCall makes the host call at which a guest has left with exitCalling, and returns as enter does.
func resumeCall(s *Store, m *machine)

// hostCall takes the place of enter or resume on the goroutine's stack during a host call. Only
// assembly code goes there; the declaration gives the collector the map of its arguments.
func hostCall(s *Store, m *machine) //nolint:unused // Assembly code uses it.

// hostEntryAddress returns the abi.FuncRef.Entry of every host function and service.
func hostEntryAddress() uint64

// goroutine returns a word that identifies the calling goroutine while it lives.
func goroutine() uintptr

// runningGuest is where the signal handler sends a guest. Go never calls it.
func runningGuest() //nolint:unused // Assembly code uses it.
