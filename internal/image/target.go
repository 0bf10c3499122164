package image

import (
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/sys"
)

// DefaultTarget returns this machine's target. A machine that is none builds for another, most likely a server.
func DefaultTarget() arch.Target {
	if host, err := arch.ParseTarget(sys.Host()); err == nil {
		return host
	}
	return arch.LinuxAMD64
}

// checkTarget refuses an image for another machine, on one that could run its own.
func (h *Header) checkTarget() error {
	if host := sys.Host(); sys.Supported && h.Target.String() != host {
		return container.Unsupported("the image is for %v, and this machine is %s: build it again with --target %[2]s", h.Target, host)
	}
	return nil
}
