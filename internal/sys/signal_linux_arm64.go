package sys

import (
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
)

// What the assembly code needs of other packages, which it sees through go_asm.h.
//
//nolint:unused // The linter does not read assembly.
const (
	contextStore = abi.ContextStore
	savedGeneral = unsafe.Offsetof(Interruption{}.Registers) + unsafe.Offsetof(aarch64.Registers{}.General)
	savedAddress = unsafe.Offsetof(Interruption{}.Registers) + unsafe.Offsetof(aarch64.Registers{}.Address)
	savedFlags   = unsafe.Offsetof(Interruption{}.Registers) + unsafe.Offsetof(aarch64.Registers{}.Flags)
)

// sigcontext is the start of the kernel's struct sigcontext. Records of the vector registers follow, whose
// form depends on SVE. The handler leaves those to the kernel, which has put them back by the Landing.
//
//nolint:unused // Assembly code uses it.
type sigcontext struct {
	faultAddress uint64
	general      [31]uint64
	sp, pc       uint64
	pstate       uint64
}
