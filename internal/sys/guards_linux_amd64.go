package sys

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// maxExtent is what mmap chooses from, even with five levels of page tables.
const maxExtent = 1 << 47

// systemHasGuards asks the kernel, because the instructions that write GS fault until it enables them.
var systemHasGuards = sync.OnceValue(func() error {
	if underGVisor() {
		return errors.New("which writes the GS register, and gVisor keeps that for itself")
	}
	const atHWCap2, hwcap2FSGSBase = 26, 1 << 1
	auxv, _ := unix.Auxv() // empty if there is none
	if slices.ContainsFunc(auxv, func(e [2]uintptr) bool { return e[0] == atHWCap2 && e[1]&hwcap2FSGSBase != 0 }) {
		return nil
	}
	return errors.New("which writes the GS register, and this system does not offer that (FSGSBASE)")
})

// underGVisor knows gVisor by the kernel that it claims to be. What it says of FSGSBASE is not relied on.
func underGVisor() bool {
	var name unix.Utsname
	if unix.Uname(&name) != nil {
		return false
	}
	return unix.ByteSliceToString(name.Version[:]) == "#1 SMP Sun Jan 10 15:06:54 PST 2016" ||
		strings.HasSuffix(unix.ByteSliceToString(name.Release[:]), "-gvisor")
}
