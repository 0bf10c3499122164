package image

import (
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/sys"
)

// DefaultTarget returns this machine's target. A machine that is none builds for another, most likely a server.
func DefaultTarget() arch.Target {
	if host, err := arch.ParseTarget(sys.Host()); err == nil {
		return host
	}
	return arch.LinuxAMD64
}
