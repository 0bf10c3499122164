package sys

import (
	"golang.org/x/sys/cpu"

	"github.com/pithwasm/pith/internal/abi/aarch64"
)

// Lacks returns the parts of a processor's feature that this machine does not have. A name that is no such
// feature has none.
func Lacks(feature string) []string {
	// The architecture lets a processor have neither, though not just one.
	if feature == aarch64.V8 && (!cpu.ARM64.HasFP || !cpu.ARM64.HasASIMD) {
		return []string{"floating point and NEON"}
	}
	return nil
}
