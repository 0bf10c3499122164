package pith

import (
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/image"
)

// A Target is the operating system and the processor that an image is for, by Go's names for them.
// Any machine can compile for any target.
type Target string

// The targets.
const (
	LinuxAMD64 Target = "linux/amd64"
	LinuxARM64 Target = "linux/arm64"
)

func (t Target) internal() (arch.Target, error) {
	if t == "" {
		return image.DefaultTarget(), nil
	}
	return arch.ParseTarget(string(t))
}
