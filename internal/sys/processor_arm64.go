package sys

import (
	"golang.org/x/sys/cpu"

	"github.com/pithwasm/pith/internal/abi/aarch64"
)

func lacks(feature string) []string {
	// The architecture lets a processor have neither, though not just one.
	if feature == aarch64.V8 && (!cpu.ARM64.HasFP || !cpu.ARM64.HasASIMD) {
		return []string{"floating point and NEON"}
	}
	return nil
}
