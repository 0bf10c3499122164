package exec

import (
	"unsafe"

	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/sys"
)

// hasAVX says whether the vector registers have upper halves, which a park must then keep.
//
//nolint:unused // The linter does not read assembly.
var hasAVX = sys.HasAVX()

// Where the machine has a parked guest's registers.
//
//nolint:unused // The linter does not read assembly.
const (
	savedGeneral = saved + unsafe.Offsetof(x86.Registers{}.General)
	savedRIP     = saved + unsafe.Offsetof(x86.Registers{}.RIP)
	savedFlags   = saved + unsafe.Offsetof(x86.Registers{}.Flags)
	savedGSBase  = saved + unsafe.Offsetof(x86.Registers{}.GSBase)
	savedVectors = saved + unsafe.Offsetof(x86.Registers{}.Vectors)
)
