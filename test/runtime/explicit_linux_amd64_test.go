package runtime

import (
	"runtime"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestExplicitCodeLeavesGSAlone(t *testing.T) {
	isolated(t, func(t *testing.T) {
		// Nothing is near this address, so an access through GS would end the process.
		const setGS, getGS, base = 0x1001, 0x1004, 0x1234_0000_0000
		runtime.LockOSThread() // for good, so that the thread ends with the test
		if _, _, errno := unix.RawSyscall(unix.SYS_ARCH_PRCTL, setGS, base, 0); errno != 0 {
			t.Fatal(errno)
		}
		same := func() {
			var now uint64
			if _, _, errno := unix.RawSyscall(unix.SYS_ARCH_PRCTL, getGS, uintptr(unsafe.Pointer(&now)), 0); errno != 0 || now != base {
				t.Errorf("the base of GS is %#x (%v)", now, errno)
			}
		}
		useEveryFeature(t, same)
		same()
	}, withoutGuards)
}
