package build

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/sys/denied"
	"github.com/pithwasm/pith/internal/wasm"
)

// Code is the options that choose the kind of machine code, whatever is kept for traces.
type Code struct {
	Goal Goal
	// Checks and CPU are empty if they are left to the target, or to this machine.
	Checks Checks
	CPU    abi.CPU
	// Fuel counts the instructions that run, and CanonicalNaNs gives every NaN that arithmetic makes the same bits.
	Fuel, CanonicalNaNs bool
	// PGO is the pgo.ID of the profile that guides the build, if one does. Counting makes code that records one.
	PGO      string
	Counting bool
}

// Checks says how code finds its traps, and how it is stopped.
type Checks string

// The kinds of check.
const (
	// ChecksGuard leaves both to guard pages and signals.
	ChecksGuard Checks = "guard"
	// ChecksExplicit is code that checks for itself.
	ChecksExplicit Checks = "explicit"
)

// ChecksNames lists the kinds of check as users name them.
func ChecksNames() []string { return []string{string(ChecksGuard), string(ChecksExplicit)} }

// CPUNames lists the levels of every processor.
func CPUNames() (names []string) {
	for id := range arch.Count {
		names = append(names, cpuNames(id)...)
	}
	return names
}

func cpuNames(id arch.ID) (names []string) {
	for _, cpu := range id.Processor().CPUs {
		names = append(names, string(cpu))
	}
	return names
}

func (r Request) code() (c Code, err error) {
	c = Code{Checks: Checks(r.Checks), CPU: abi.CPU(r.CPU), Fuel: r.Fuel, CanonicalNaNs: r.CanonicalNaNs, PGO: r.PGO, Counting: r.Counting}
	switch {
	case r.Checks != "" && !slices.Contains(ChecksNames(), r.Checks):
		return Code{}, fmt.Errorf("unknown kind of checks %q: choose %s", r.Checks, strings.Join(ChecksNames(), " or "))
	case r.CPU != "" && !slices.Contains(CPUNames(), r.CPU):
		return Code{}, fmt.Errorf("unknown CPU %q: choose from %s", r.CPU, strings.Join(CPUNames(), ", "))
	}
	c.Goal, err = parseGoal(r.Optimize)
	return c, err
}

// unguardable is the addressSpace of a module that cannot have guarded code.
const unguardable = math.MaxInt64

// addressSpace returns what a module's memories take in guarded code.
func addressSpace(m *wasm.Module) (space uint64) {
	for _, memory := range m.Memories {
		if memory.BytePages {
			return unguardable
		}
		space += abi.Reach(memory.Is64) + abi.MemoryGuard
	}
	return space
}

// forThisMachine fills in the fastest code that this process can run, given a module's addressSpace.
func (c Code) forThisMachine(space uint64) Code {
	if !sys.Supported {
		return c
	}
	c.CPU = cmp.Or(c.CPU, image.FastestCPU())
	if c.Checks == "" && !sys.SuitsGuards(space) {
		c.Checks = ChecksExplicit
	}
	return c
}

// forTarget fills in what is still open, and leaves out what needs no flag.
func (c Code) forTarget(target arch.Target, space uint64) (Code, error) {
	switch {
	case c.Checks == ChecksGuard && space == unguardable:
		return Code{}, errors.New("a guard page cannot start at any byte, so a module whose memory has pages of one byte needs explicit checks")
	case c.Checks == ChecksGuard && !target.HasGuards():
		return Code{}, fmt.Errorf("guarded code runs only on Linux, so %v needs explicit checks", target)
	case c.Checks == ChecksGuard:
		c.Checks = ""
	case !target.HasGuards(), space == unguardable, denied.Has(denied.Guards):
		c.Checks = ChecksExplicit
	}
	switch i := slices.Index(target.Processor().CPUs, c.CPU); {
	case i == 0:
		c.CPU = ""
	case i < 0 && c.CPU != "":
		return Code{}, fmt.Errorf("%v has no CPU %q: choose %s", target, c.CPU, strings.Join(cpuNames(target.Arch()), " or "))
	}
	return c, nil
}

// Spelt fills in what forTarget has left out.
func (c Code) Spelt(target arch.Target) Code {
	c.Checks, c.CPU = cmp.Or(c.Checks, ChecksGuard), cmp.Or(c.CPU, target.Processor().CPUs[0])
	return c
}

// Plan returns the part of c that the compiler's plan takes.
func (c Code) Plan() plan.Options {
	return plan.Options{Small: c.Goal == GoalSize, Explicit: c.Checks == ChecksExplicit, Fuel: c.Fuel, CanonicalNaNs: c.CanonicalNaNs}
}
