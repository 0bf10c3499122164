package image

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/pithwasm/pith/internal/abi"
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

// FastestCPU returns the highest level of this machine's processor that it has all of, or else the lowest.
func FastestCPU() abi.CPU {
	cpus := DefaultTarget().Processor().CPUs
	for _, cpu := range cpus {
		if sys.Lacks(string(cpu)) == nil {
			return cpu
		}
	}
	return cpus[len(cpus)-1]
}

// checkMachine refuses an image that this machine cannot run, if it could run another. Explicit code asks
// nothing of a system, so it runs on any that has its processor.
func (img *Image) checkMachine() error {
	if !sys.Supported {
		return nil
	}
	host, explicit := DefaultTarget(), img.Program.Has(FeatureExplicit)
	var causes, flags []string
	cpu := cmp.Or(img.Program.CPU, host.Processor().CPUs[0])
	if img.Target.Arch() != host.Arch() || !explicit && !host.HasGuards() {
		causes, flags = []string{fmt.Sprintf("is for %v, and this machine is %v", img.Target, host)}, []string{"--target " + host.String()}
	}
	if parts := sys.Lacks(string(cpu)); parts != nil {
		if cpu == FastestCPU() || sys.Lacks(string(FastestCPU())) != nil {
			return container.Unsupported("Pith needs a processor with %s, and this machine lacks %s", FastestCPU(), strings.Join(sys.Lacks(string(FastestCPU())), ", "))
		}
		causes = append(causes, fmt.Sprintf("needs a processor with %s, and this machine lacks %s", cpu, strings.Join(parts, ", ")))
		flags = append(flags, "--cpu "+string(FastestCPU()))
	}
	var unguarded error
	if !explicit && host.HasGuards() {
		unguarded = sys.CheckGuards(img.Program.guardedSpace())
	}
	if unguarded != nil {
		causes, flags = append(causes, "has guarded code, "+unguarded.Error()), append(flags, "--checks explicit")
	}
	if causes == nil {
		return nil
	}
	return refusal{container.Unsupported("the image %s: build it again with %s", strings.Join(causes, "; and it "), strings.Join(flags, " ")), unguarded}
}

// A refusal also matches what its cause does, such as a limit.
type refusal struct {
	error
	cause error
}

func (r refusal) Unwrap() error        { return r.error }
func (r refusal) Is(target error) bool { return errors.Is(r.cause, target) }

// guardedSpace returns the least address space in which guarded code can have an instance.
func (p *Program) guardedSpace() (bytes uint64) {
	for _, m := range p.Memories {
		bytes += abi.Reach(m.Is64) + abi.MemoryGuard
	}
	if p.HeapSlot != NoSlot {
		bytes += 2*abi.MemoryReach + 4*abi.MemoryGuard // with the collector's tables
	}
	return bytes
}
