package exec

import (
	"unsafe"

	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/sys"
)

// Where the machine has Go's return address, and a parked guest's registers.
//
//nolint:unused // The linter does not read assembly.
const (
	goReturn     = unsafe.Offsetof(machine{}.interruption) + unsafe.Offsetof(sys.Interruption{}.GoReturn)
	savedGeneral = saved + unsafe.Offsetof(aarch64.Registers{}.General)
	savedAddress = saved + unsafe.Offsetof(aarch64.Registers{}.Address)
	savedFlags   = saved + unsafe.Offsetof(aarch64.Registers{}.Flags)
	savedVectors = saved + unsafe.Offsetof(aarch64.Registers{}.Vectors)
)
