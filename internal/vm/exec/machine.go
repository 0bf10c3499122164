package exec

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/native"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/wasm"
)

// MaxValues is the greatest number of parameters, or of results, that the value area can hold.
const MaxValues = abi.MaxValueSlots / len(Bits{})

// Slots is a thread's value area, through which arguments and results pass.
type Slots [abi.MaxValueSlots]uint64

// Bits is any one value in the form that compiled code uses.
type Bits = [2]uint64

// SlotCount returns how many slots a value of type typ takes.
func SlotCount(typ wasm.ValType) int {
	if typ.Kind == wasm.KindV128 {
		return 2
	}
	return 1
}

// ReadSlots returns the value of type typ at the start of slots. Only a v128 has a second half.
func ReadSlots(slots []uint64, typ wasm.ValType) Bits {
	if typ.Kind == wasm.KindV128 {
		return Bits{slots[0], slots[1]}
	}
	return Bits{slots[0]}
}

// WriteSlots puts a value of type typ at the start of slots, and returns those that follow it.
func WriteSlots(slots []uint64, typ wasm.ValType, value Bits) []uint64 {
	slots[0] = value[0]
	if typ.Kind == wasm.KindV128 {
		slots[1] = value[1]
	}
	return slots[SlotCount(typ):]
}

// Slots returns the value area.
func (t *Thread) Slots() *Slots {
	return &t.m.slots
}

// StateAddress returns what a context has at abi.ContextStore.
func (t *Thread) StateAddress() uint64 { return sys.AddressOf(t.m) }

// HostContext returns the context that stands in for an instance's when Go calls a host function directly.
func (t *Thread) HostContext() uint64 { return sys.AddressOf(&t.m.context) }

// A machine is the part of a thread that assembly code works on, and what abi.ContextStore points
// to. It holds no Go pointers, so a signal handler may write to it.
type machine struct {
	slots  Slots      // at abi.StoreValues
	fibers abi.Fibers // at abi.StoreFibers
	meter  abi.Meter  // at abi.StoreMeter

	// thread is the address of the Thread that has it.
	thread uint64

	exit  exit
	guest guestState
	// goBounds has those of the goroutine's stack. Go keeps them in the first two words of a goroutine, where cgo
	// relies on them. While a guest runs, those take in all addresses. Otherwise Go would crash if it found the
	// guest's stack pointer, in its profiler on Windows and as it prints the goroutines for SIGQUIT.
	goBounds [2]uintptr //nolint:unused // Assembly code uses it.

	context [abi.ContextHeaderSize / 8]uint64

	// interruption has the goroutine's registers at the start of a function that Run has called. The
	// goroutine's stack can move whenever Go code runs, so they are set at each way in.
	interruption sys.Interruption
}

// exit says why control has come back to Run. Run resets it.
type exit uint64

const (
	exitReturned    exit = iota // the function returned
	exitInterrupted             // a signal paused the guest, or an instruction of its own faulted
	exitStopped                 // a host call must not return, as call.stop says
)

// guestState is one call's place on the guest's stack.
type guestState struct {
	// link is the address of the oldest frame record. It points to the goroutine's newest, so that
	// tools that follow frame pointers get from the guest to Go.
	link uint64
	// ref is the abi.FuncRef being called: by Run, and then by each host call in turn.
	ref uint64
	// The guest's registers at its latest host call. On every target, the return address is at sp,
	// and the stack pointer is 8 above that once it has returned.
	sp, fp, context uint64
}

var machines = sync.Pool{New: func() any {
	m := new(machine)
	m.context[abi.ContextStore/8] = sys.AddressOf(m)
	return m
}}

// handlesSignals says that the process has had guarded code.
var handlesSignals atomic.Bool

// HandleSignals must precede the running of guarded code.
func HandleSignals() error {
	if !handlesSignals.Load() {
		handlesSignals.Store(true)
	}
	return sys.HandleSignals(sys.Landing{
		PC: landingAddress(), Offset: unsafe.Offsetof(machine{}.interruption), HostEntry: uintptr(hostEntryAddress()),
	})
}

// checkProcessor covers the assembly code's own needs, for a thread that has only host functions.
// Mapping an image checks for all that compiled code needs.
var checkProcessor = sync.OnceValue(func() error {
	for _, feature := range native.Features {
		if parts := sys.Lacks(feature); parts != nil {
			return fmt.Errorf("%w: running WebAssembly needs a processor with %s, and this machine lacks %s",
				errors.ErrUnsupported, feature, strings.Join(parts, ", "))
		}
	}
	return nil
})
