//go:build amd64 || arm64

package runtime

import (
	"os"
	"os/signal"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/pithwasm/pith/internal/vm/exec"
)

// signalActions has the kernel's struct sigaction for each signal.
type signalActions [64][4]uint64

func readSignalActions() (actions signalActions) {
	for i := range actions {
		// An emulator keeps some to itself, which then stay zero.
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(i+1), 0, uintptr(unsafe.Pointer(&actions[i])), 8, 0, 0)
	}
	return actions
}

func TestExplicitCodeInstallsNoHandlerAndGetsNoSignal(t *testing.T) {
	isolated(t, func(t *testing.T) {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals)
		before := readSignalActions()
		same := func() {
			if now := readSignalActions(); now != before {
				t.Errorf("the actions were\n%x\nand are\n%x", before, now)
			}
		}
		// Without a handler of Pith's, a fault on a guard page would end the process.
		useEveryFeature(t, same)
		same()

		// Go passes on the signals that are pending in the order of their numbers.
		last := unix.Signal(50)
		if err := unix.Kill(os.Getpid(), last); err != nil {
			t.Fatal(err)
		}
		if got := <-signals; got != last {
			t.Errorf("the process got %v", got)
		}
		if err := exec.HandleSignals(); err != nil || readSignalActions() == before {
			t.Errorf("this test does not see the handler of guarded code (%v)", err)
		}
	}, withoutGuards, "GODEBUG=asyncpreemptoff=1")
}
