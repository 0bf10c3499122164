//go:build amd64 || arm64

package exec

import (
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
)

// What the assembly code needs of other packages, which it sees through go_asm.h.
//
//nolint:unused // The linter does not read assembly.
const (
	contextStore   = abi.ContextStore
	funcRefEntry   = abi.FuncRefEntry
	funcRefContext = abi.FuncRefContext
	funcRefTarget  = abi.FuncRefTarget

	serviceThrow                       = abi.ServiceThrow
	caughtRef, caughtTag, caughtValues = abi.CaughtRef, abi.CaughtTag, abi.CaughtValues
	heapNext, heapLimit                = abi.HeapNext, abi.HeapLimit
	arrayLength, arrayElements         = abi.ArrayLength, abi.ArrayElements

	goSP  = unsafe.Offsetof(machine{}.interruption) + unsafe.Offsetof(sys.Interruption{}.GoSP)
	goFP  = unsafe.Offsetof(machine{}.interruption) + unsafe.Offsetof(sys.Interruption{}.GoFP)
	saved = unsafe.Offsetof(machine{}.interruption) + unsafe.Offsetof(sys.Interruption{}.Registers)

	// goroutineCarrier is where Go's runtime keeps a goroutine's carrier. Nothing is read through it, so if
	// it moved, guests would only be poked later.
	goroutineCarrier = 48
)

var currentThread = sys.CurrentThreadRoutine() //nolint:unused // Assembly code uses it.

// enter names the goroutine as the lock's holder, and calls m.guest.ref on the guest's stack, below m.guest.link. It returns when the guest has
// returned or, as m.exit then says, has stopped.
func enter(t *Thread, m *machine)

// resume continues a parked guest, and returns as enter does.
func resume(t *Thread, m *machine)

// hostCall takes the place of enter or resume on the goroutine's stack during a host call. Only
// assembly code goes there; the declaration gives the collector the map of its arguments.
func hostCall(t *Thread, m *machine) //nolint:unused // Assembly code uses it.

// hostEntry is the abi.FuncRef.Entry of host functions and services. Go never calls it.
func hostEntry() //nolint:unused // Assembly code uses it.

// hostEntryAddress returns its address.
func hostEntryAddress() uint64

// throwEntryAddress returns what takes its place for the services that throw.
func throwEntryAddress() uint64

// goroutine returns a word that identifies the calling goroutine while it lives.
func goroutine() uintptr

// runningGuest is where the signal handler sends a guest. Go never calls it.
func runningGuest() //nolint:unused // Assembly code uses it.

// landingAddress returns the address of runningGuest.
func landingAddress() uintptr

// ticks reads the processor's counter, the clock of abi.Counters.
func ticks() uint64
