package exec

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/wasm"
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

// Stop is the end of a call that the guest did not finish.
type Stop struct {
	Reason Reason
	Trap   abi.Trap // if Trapped
	Thrown abi.Ref  // if Threw
	Err    error    // otherwise
	// Stack starts with the frames of the call that has ended. It is nil only if that Threw.
	Stack *callstack.Segment
	// Nesting counts the calls that wait for this one.
	Nesting int
	// Context is that of the code that was running, or zero if none was.
	Context uint64
	// FaultAddress is what an access was to, if that is how the guest trapped.
	FaultAddress *uint64
	// Access takes its place in explicit code.
	Access *Access
	// Refusal is a request that was refused, and that the guest is not known to have got over.
	Refusal *limit.Error
}

// TrapError is a trap that the runtime raises on a guest's behalf.
type TrapError abi.Trap

func (t TrapError) Error() string { return abi.Trap(t).String() }

// An Access is an address in one of the memories of the instance that was running.
type Access struct {
	Memory  wasm.MemoryIndex
	Address uint64
}

// An accessError wraps the TrapError for an Access.
type accessError struct {
	error
	Access
}

func (e *accessError) Unwrap() error { return e.error }

// trapped returns the Stop for an error that is or wraps a TrapError.
func trapped(trap TrapError, err error, stack *callstack.Segment) *Stop {
	stop := &Stop{Reason: Trapped, Trap: abi.Trap(trap), Stack: stack}
	stop.Refusal, _ = errors.AsType[*limit.Error](err)
	if outside, ok := errors.AsType[*accessError](err); ok {
		stop.Access = &outside.Access
	}
	return stop
}

// Fail returns the error of a call that has no frames yet, and has met err or has been stopped.
func (t *Thread) Fail(err error) error {
	stack := &callstack.Segment{Outer: t.OuterStack()}
	if t.spent != nil {
		return t.explain(t.interrupt(t.spent, stack))
	}
	if trap, ok := errors.AsType[TrapError](err); ok {
		return t.explain(trapped(trap, err, stack))
	}
	return err
}

func (t *Thread) explain(stop *Stop) error {
	stop.Nesting = len(t.outer)
	if stop.Reason != Interrupted {
		stop.Refusal = cmp.Or(stop.Refusal, t.refusals[MemoryGrowth], t.refusals[TableGrowth], t.refusals[ThreadGrowth])
	}
	return t.options.Owner.Explain(stop)
}

// faulted explains the fault that has stopped the guest.
func (t *Thread) faulted() error {
	i := &t.m.interruption
	code, offset := t.Walker.Locate(i.Registers.PC())
	if err := code.Image.RecheckFile(); err != nil {
		t.spend(err)
		return err
	}
	stop := &Stop{Reason: Trapped, Context: i.Registers.Context()}
	known, kind := true, frametable.Trap
	switch {
	case i.Fault() != abi.AccessFault:
		stop.Trap, known = i.Registers.Trap(i.Fault(), code.At(offset))
	case t.stack.bottom-1-i.Address < abi.StackGuard || t.fibers != nil && t.fibers.inGuard(i.Address):
		stop.Trap = abi.TrapStackOverflow
	default:
		stop.FaultAddress = new(i.Address)
		stop.Trap, known = t.options.Owner.AccessTrap(i.Address)
	}
	if !known {
		// Nothing says that the guest's state makes sense, so it must not run again.
		t.spend(fmt.Errorf("internal error in Pith: %v for address %#x, at offset %#x in the code of image %v, is no WebAssembly trap",
			i.Fault(), i.Address, offset, code.Image.BuildID))
		return t.spent
	}
	if stop.Trap == abi.TrapStackOverflow {
		kind = frametable.Plain // Any instruction that touches the stack can overflow it.
	}
	t.recoverFuel(kind == frametable.Plain)
	stop.Stack = t.signalStack(kind)
	return t.explain(stop)
}

// Growth is a request that tells a guest of a refusal only by its result.
type Growth uint8

// The three.
const (
	MemoryGrowth Growth = iota
	TableGrowth
	ThreadGrowth
)

// refusals holds the last Growth of each kind, if it was refused. A guest mostly fails a little later, with
// a trap that says nothing of it. It is forgotten when the guest has evidently got over it: when a later
// instruction of the same kind has gained something, or the outermost call has ended.
type refusals [ThreadGrowth + 1]*limit.Error

// NoteGrowth keeps the outcome of growing by count.
func (t *Thread) NoteGrowth(kind Growth, count uint64, err error) {
	if count != 0 {
		t.refusals[kind], _ = errors.AsType[*limit.Error](err)
		t.plain = false
	}
}
