package pith

import (
	"github.com/pithwasm/pith/internal/abi/arch"
)

// A Target is the operating system and the processor that an image is for, by Go's names for them.
// Any machine can compile for any target.
type Target string

// The targets.
const (
	LinuxAMD64   Target = "linux/amd64"
	LinuxARM64   Target = "linux/arm64"
	DarwinAMD64  Target = "darwin/amd64"
	DarwinARM64  Target = "darwin/arm64"
	WindowsAMD64 Target = "windows/amd64"
	FreeBSDAMD64 Target = "freebsd/amd64"
	FreeBSDARM64 Target = "freebsd/arm64"
)

// internal returns zero for this machine.
func (t Target) internal() (arch.Target, error) {
	if t == "" {
		return 0, nil
	}
	return arch.ParseTarget(string(t))
}
