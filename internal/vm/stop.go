package vm

import (
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/frametable"
)

// Reason says why a guest did not finish.
type Reason uint8

// The reasons for a Stop.
const (
	Trapped Reason = iota
	HostFailed
	Interrupted
	Threw
)

// Stop is the error of a call that the guest did not finish.
type Stop struct {
	Reason    Reason
	Trap      abi.Trap   // if Trapped
	Exception *Exception // if Threw
	Err       error      // otherwise
	// Stack starts with the frames of the call that has ended, or is the Exception's. It is never nil.
	Stack *Segment
	// Nesting counts the calls that wait for the one that has ended.
	Nesting int
	Causes  Causes
}

func (s *Stop) Error() string {
	switch s.Reason {
	case Trapped:
		return s.Trap.String()
	case Threw:
		return errThrown.Error()
	}
	return s.Err.Error()
}

// trapError is a trap that the runtime raises on a guest's behalf.
type trapError abi.Trap

func (t trapError) Error() string {
	return abi.Trap(t).String()
}

// faulted explains the fault that has stopped the guest.
func (s *Store) faulted() error {
	module, offset := s.locate(s.m.interruption.Registers.PC())
	if err := module.image.RecheckFile(); err != nil {
		s.spend(err)
		return err
	}
	fault := s.m.interruption.Fault()
	trap, ok := s.m.interruption.Registers.Trap(fault, module.code[offset:])
	if fault == abi.AccessFault {
		trap, ok = s.accessTrap(s.m.interruption.Address)
	}
	if !ok {
		// Nothing says that the guest's state makes sense, so it must not run again.
		s.spend(fmt.Errorf("internal error in Pith: %v for address %#x, at offset %#x in the code of image %v, is no WebAssembly trap",
			fault, s.m.interruption.Address, offset, module.image.BuildID))
		return s.spent
	}
	kind := frametable.Trap
	if trap == abi.TrapStackOverflow {
		kind = frametable.Plain // Any instruction that touches the stack can overflow it.
	}
	stop := &Stop{Reason: Trapped, Trap: trap, Stack: s.signalStack(kind)}
	if trap == abi.TrapMemoryBounds && fault == abi.AccessFault {
		stop.Causes.fault = s.memoryFault(s.m.interruption.Address)
	}
	return s.explain(stop, at[Instance](*at[uint64](s.m.interruption.Registers.Context() + uint64(abi.ContextRuntime))))
}

// accessTrap returns the trap that a fault on an address stands for.
func (s *Store) accessTrap(address uint64) (abi.Trap, bool) {
	if s.stack.bottom-1-address < abi.StackGuard || s.fibers != nil && s.fibers.inGuard(address) {
		return abi.TrapStackOverflow, true
	}
	if s.memoryFault(address) != nil {
		return abi.TrapMemoryBounds, true
	}
	return abi.TrapNullReference, s.heap != nil && address-s.heap.Base() < abi.HeapNullGuard
}
