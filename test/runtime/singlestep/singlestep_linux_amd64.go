package singlestep

import (
	"runtime"
	"sync/atomic"
	"syscall"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm/exec"
)

var stepping atomic.Bool

// Run calls f with the processor's trap flag set, which steps through Go's code too. When the handler sends
// the thread elsewhere, as it does to park a guest, stepping pauses until the guest's flags are restored.
func Run(_ *pith.Store, f func()) error {
	if err := exec.HandleSignals(); err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer handle(syscall.SIGTRAP)()

	stepping.Store(true)
	defer stepping.Store(false)
	if err := syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGTRAP); err != nil {
		return err
	}
	f()
	return nil
}
