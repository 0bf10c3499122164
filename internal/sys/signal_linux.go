//go:build amd64 || arm64

package sys

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pithwasm/pith/internal/abi"
)

// faultSignals has a bit for each signal that an instruction can raise.
const faultSignals = 1<<unix.SIGSEGV | 1<<unix.SIGBUS | 1<<unix.SIGILL | 1<<unix.SIGFPE

var (
	// lastingSignals keep their handler whatever is done through os/signal.
	lastingSignals = []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGPROF}
	// ignorableSignals lose it to signal.Ignore, and get Go's back from a later signal.Notify.
	ignorableSignals = []unix.Signal{unix.SIGQUIT, unix.SIGABRT, unix.SIGURG}
)

var (
	// previousHandlers holds, by signal, where the handler passes on what is not a guest's fault.
	previousHandlers [32]atomic.Uintptr
	handlersMu       sync.Mutex
	// defaultAction is for the handler to install, when a signal that is no guest's must end the process.
	defaultAction sigaction //nolint:unused // Assembly code uses it.
)

// sigaction is the kernel's struct sigaction.
type sigaction struct {
	handler, flags, restorer, mask uintptr
}

const (
	sigIgnore = 1 // SIG_IGN; below it is only SIG_DFL

	saSiginfo  = 0x4
	saRestorer = 0x04000000
	saOnstack  = 0x08000000
	saRestart  = 0x10000000
)

// handlerAddress returns the address of the handler, which is in assembly.
func handlerAddress() uintptr

var installLasting = sync.OnceValue(func() error { return installAll(lastingSignals) })

// These are for the handler, which takes no lock.
var landingPC, landingOffset, hostEntry atomic.Uintptr

// HandleSignals puts Pith's handler ahead of the present ones, where it is missing. A process has one Landing.
func HandleSignals(l Landing) error {
	if landingPC.Load() == 0 {
		landingOffset.Store(l.Offset)
		hostEntry.Store(l.HostEntry)
		landingPC.Store(l.PC)
	}
	if err := installLasting(); err != nil {
		return err
	}
	// Only SIGURG is worth a system call each time. Without the others, Go's dump lacks a guest's goroutine.
	var present sigaction
	if rtSigaction(unix.SIGURG, nil, &present) == nil && present.handler == handlerAddress() {
		return nil
	}
	return installAll(ignorableSignals)
}

func installAll(signals []unix.Signal) error {
	for _, sig := range signals {
		var present sigaction
		err := rtSigaction(sig, nil, &present)
		if err == nil && present.handler != handlerAddress() {
			err = install(sig)
		}
		if err != nil {
			return fmt.Errorf("cannot handle %s: %w", unix.SignalName(sig), err)
		}
	}
	return nil
}

func install(sig unix.Signal) error {
	handlersMu.Lock()
	defer handlersMu.Unlock()
	var present, segv sigaction
	if err := rtSigaction(sig, nil, &present); err != nil {
		return err
	}
	previous := &previousHandlers[sig]
	switch unhandled := present.handler <= sigIgnore; {
	case present.handler == handlerAddress():
		return nil
	case unhandled && faultSignals>>sig&1 != 0:
		// In a library for C, Go does not handle SIGILL.
	case unhandled && sig != unix.SIGURG:
		return nil // No handler will look at the guest's registers.
	case unhandled:
		// Go stops sending SIGURG to a thread once its handler has missed one.
		needsTimer.Store(true)
	case previous.Load() != 0 && !isGoHandler(present.handler):
		// Another library has gone ahead of this handler and passes signals on to it. Going ahead
		// of that one in turn would make a loop.
		return nil
	}
	// Every handler returns through the same few instructions, which debuggers recognise. Where the
	// present ones name none, the kernel has its own.
	if err := rtSigaction(unix.SIGSEGV, nil, &segv); err != nil {
		return err
	}
	previous.Store(present.handler)
	if sig == unix.SIGURG {
		previous.Store(max(present.handler, sigIgnore)) // That is its default, and shows that it has been handled.
	}
	return rtSigaction(sig, &sigaction{
		handler:  handlerAddress(),
		flags:    saSiginfo | saOnstack | saRestart | segv.flags&saRestorer,
		restorer: segv.restorer,
		mask:     ^uintptr(0),
	}, nil)
}

func isGoHandler(address uintptr) bool {
	return strings.HasPrefix(runtime.FuncForPC(address).Name(), "runtime.")
}

// rtSigaction makes the system call, for which package unix has no wrapper.
func rtSigaction(sig unix.Signal, action, old *sigaction) error {
	_, _, errno := unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig),
		uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(old)), unsafe.Sizeof(sigaction{}.mask), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}

// Fault returns how the guest's instruction has failed, if it has.
func (i *Interruption) Fault() abi.Fault {
	switch unix.Signal(i.signal) {
	case 0:
		return abi.NoFault
	case unix.SIGSEGV:
		return abi.AccessFault
	case unix.SIGILL:
		return abi.IllegalInstruction
	case unix.SIGFPE:
		return abi.ArithmeticFault
	}
	return abi.OtherFault
}

// CurrentThread returns the ID of the calling thread.
func CurrentThread() ThreadID { return ThreadID(unix.Gettid()) }

// CurrentThreadRoutine returns the address of CurrentThread for assembly code. It leaves the ID in the
// register of a first result, changes only registers that making a system call does, and takes no stack.
func CurrentThreadRoutine() uintptr

// Interrupt sends the guest, if any, that is running on the thread to the Landing.
func (t ThreadID) Interrupt() {
	_ = unix.Tgkill(unix.Getpid(), int(t), unix.SIGURG) // The thread may have ended.
}

// The kernel's siginfo_t, which assembly code sees through go_asm.h.
//
//nolint:unused // The linter does not read assembly.
const (
	infoCode    = 8
	infoAddress = 16
	infoOverrun = 20
	infoValue   = 24
	// codeTimer is SI_TIMER. A signal that an instruction has raised has a positive code.
	codeTimer = -2
)
