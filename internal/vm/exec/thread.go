// Package exec is a thread of execution: it enters and leaves guests, runs what they call of the host, and
// turns signals into traps and pauses. docs/internals/runtime.md explains the mechanisms.
//
// It knows nothing of memories, tables or objects, which are its Owner's. It trusts code to follow package
// abi. Unless a method says otherwise, its caller must have locked the thread, with Lock or Begin.
package exec

import (
	"errors"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/wasm"
)

// The reasons for which an operation cannot start.
var (
	ErrClosed = errors.New("the store or image is closed")
	ErrBusy   = errors.New("the store is in use by another goroutine")
	ErrSpent  = errors.New("the store runs no more code, because an earlier call was interrupted")
)

// An Owner holds what a thread's guests work on.
type Owner interface {
	// ImportOf returns what a host function was imported as, or nil.
	ImportOf(*Func) *wasm.Import
	// AccessTrap returns the trap that a fault on an address stands for, if the address is the owner's.
	AccessTrap(address uint64) (abi.Trap, bool)
	// Catch fills the value area for the landing pad of an exception.
	Catch(exception abi.Ref)
	// Explain returns the error for a call that has stopped, while all is still as the guest left it.
	Explain(*Stop) error
	// Tend is called now and then during a call that lasts. It reports whether it wants to be again soon.
	Tend() (soon bool)
	// Free is called once, when the thread has been closed and is not in use.
	Free()
}

// Options configures a thread.
type Options struct {
	Owner Owner
	ID    ID
	// StackBytes is the size of its stack, and the most that a fiber's can be. They count against Quota.
	StackBytes uint64
	Quota      *sys.Quota
}

// A Thread runs guests on one stack, for one goroutine at a time. It is not one of the system's threads.
type Thread struct {
	lock
	m *machine
	// call is the innermost call in progress, and outer those that wait for it, outermost first.
	call  call
	outer []call
	// hostWords is what HostWords lends, by the number of outer calls.
	hostWords [][]uint64
	// plain says that an outermost call needs no preparation, and leaves nothing to clear up if it runs no Go code.
	plain bool
	// stoppable says that the work in progress is a guest's, and may be left undone.
	stoppable bool
	// spent is why a call was interrupted, if one was.
	spent error

	// attention makes the next return from a host function look for a reason to stop.
	attention atomic.Bool
	// pokes is nil until the thread has been in Block.
	pokes   atomic.Pointer[chan struct{}]
	alarm   alarm
	carrier carrier
	// guarded says that some of its code can be stopped only by a signal, and timed that a timer is sending those.
	guarded atomic.Bool
	timed   bool
	timer   sys.Timer
	// polls counts those of explicit code.
	polls uint32
	// reserve is the fuel that is not in the meter.
	reserve uint64
	member  membership
	// loan and request are the two ways in which another goroutine gets the stack.
	loan      loan
	request   atomic.Pointer[snapshotRequest]
	sampler   atomic.Pointer[func(*callstack.Segment)]
	profiling profiling

	options  Options
	stack    stack
	fibers   *Fibers     // nil until some code switches stacks
	counters []*Counters // of the instances that count their calls
	refusals refusals
	shortcut *shortcut // nil until a guest has thrown

	// Walker knows the code that the thread may run.
	Walker callstack.Walker
	// Thrown is the exception that is on its way to a landing pad. It is a root. A host function throws by
	// setting it and returning any error.
	Thrown abi.Ref
	// Exceptions counts those that have been made, to number them.
	Exceptions uint64
}

// Init prepares a zero Thread, which must not move afterwards.
func (t *Thread) Init(options Options) {
	t.options, t.m = options, machines.Get().(*machine)
	t.m.thread, t.m.meter.Countdown, t.m.meter.Fuel = sys.AddressOf(t), longestSlice, 0
}

func (t *Thread) free() {
	if t.fibers != nil {
		t.fibers.Pool.Close()
	}
	t.freeStack(t.stack)
	t.ForgetThrows()
	machines.Put(t.m)
	t.m, t.stack, t.fibers, t.counters, t.Walker, t.plain = nil, stack{}, nil, nil, callstack.Walker{}, false
	t.options.Owner.Free()
}

// AddCode lets the thread run code that has been placed. A call must have begun.
func (t *Thread) AddCode(c *callstack.Code) error {
	if !c.Image.Program.Has(image.FeatureExplicit) {
		t.guarded.Store(true)
	}
	t.Walker.Add(c)
	t.ForgetThrows() // It may record its frames.
	// A processor may have fetched ahead from what was at that address before. Noting a carrier makes it fetch anew.
	t.carrier.key = 0
	return t.ensureTimer()
}

// Spent returns why the thread runs no more code, or nil.
func (t *Thread) Spent() error { return t.spent }

// A Func is what a thread can call. A reference to a function is its address.
type Func struct {
	Ref abi.FuncRef
	// Host does the work of a function that is not compiled, on the value area.
	Host func(*Thread) error
}

// HostFunc returns a function of the host. It can be called once Ref.Context is a thread's HostContext.
func HostFunc(host func(*Thread) error) Func {
	return Func{abi.FuncRef{Entry: hostEntryAddress()}, host}
}

// Service returns a function that carries out an instruction for the guests of any thread. Traces do not
// show it. It must not block but in Block, and may change the stack.
func Service(serve func(*Thread) error) Func {
	return HostFunc(func(t *Thread) error {
		t.stoppable = true
		err := serve(t)
		t.stoppable = false
		if t.spent != nil {
			t.Thrown = 0
			return nil // Whatever came of work that was stopped, the call ends as interrupted.
		}
		return err
	})
}

func (f *Func) isService() bool { return f.Ref.Context == 0 }
