//go:build cgo

package differential

import (
	"flag"
	"fmt"
	"path"
	"strings"

	"github.com/pithwasm/pith/internal/abi/x86"
	builder "github.com/pithwasm/pith/internal/build"
)

// A kind of code is a kind of check and a level of the processor.
var (
	onlyChecks    = flag.String("checks", "", "build only this kind of code: guard or explicit")
	onlyProcessor = flag.String("processor", "", "build only for this level of the processor, such as x86-64-v2")
)

func kindsOfCheck() []string {
	if *onlyChecks != "" {
		return []string{*onlyChecks}
	}
	return builder.ChecksNames()
}

// processors has the target's levels. The empty one is the default.
func processors() []string {
	if *onlyProcessor == "" && path.Base(*target) == "amd64" {
		return []string{x86.V3, x86.V2}
	}
	return []string{*onlyProcessor}
}

func (b build) as(checks, processor string) build {
	b.options.Checks, b.options.CPU = checks, processor
	return b
}

func (b build) kind() string { return strings.TrimSpace(b.options.Checks + " " + b.options.CPU) }

func (b build) String() string {
	if b.kind() == "" {
		return b.name
	}
	return fmt.Sprintf("%s (%s)", b.name, b.kind())
}

// everyKind returns each build in each kind of code.
func everyKind(builds []build) (all []build) {
	for _, b := range builds {
		for _, checks := range kindsOfCheck() {
			for _, processor := range processors() {
				all = append(all, b.as(checks, processor))
			}
		}
	}
	return all
}

// someKinds returns each build once. Two in a row differ in both their checks and their processor, so
// that a program gets each of those, and any four programs are likely to get every combination.
func (g *generator) someKinds(builds []build) (some []build) {
	checks, levels := kindsOfCheck(), processors()
	c, l := g.IntN(2), g.IntN(2)
	for i, b := range builds {
		some = append(some, b.as(checks[(c+i)%len(checks)], levels[(l+i)%len(levels)]))
	}
	return some
}
