package sys

import (
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
)

// What the assembly code needs of other packages, which it sees through go_asm.h.
//
//nolint:unused // The linter does not read assembly.
const (
	contextStore = abi.ContextStore
	savedGeneral = unsafe.Offsetof(Interruption{}.Registers) + unsafe.Offsetof(x86.Registers{}.General)
	savedRIP     = unsafe.Offsetof(Interruption{}.Registers) + unsafe.Offsetof(x86.Registers{}.RIP)
	savedFlags   = unsafe.Offsetof(Interruption{}.Registers) + unsafe.Offsetof(x86.Registers{}.Flags)
)

// sigcontext is the start of the kernel's struct sigcontext.
//
//nolint:unused // Assembly code uses it.
type sigcontext struct {
	r8, r9, r10, r11, r12, r13, r14, r15   uint64
	rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp uint64
	rip, flags                             uint64
}
