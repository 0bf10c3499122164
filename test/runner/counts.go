package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/wasm"
)

// Counts sorts the commands of scripts by outcome. Every command but register is in one count.
type Counts struct {
	Passed, Failed int
	// TextSyntax counts the assertions that some text is malformed. Pith reads no text.
	TextSyntax int
	// Refused counts the modules that Pith refused by naming a feature, and the commands that
	// depend on one. ByFeature counts each of those under every feature that was named.
	Refused   int
	ByFeature map[string]int
}

func (c *Counts) refuse(features wasm.Features) {
	one := Counts{Refused: 1, ByFeature: map[string]int{}}
	for _, name := range features.Names() {
		one.ByFeature[name] = 1
	}
	c.Add(one)
}

// Add adds other's counts to c.
func (c *Counts) Add(other Counts) {
	c.Passed += other.Passed
	c.Failed += other.Failed
	c.TextSyntax += other.TextSyntax
	c.Refused += other.Refused
	if c.ByFeature == nil {
		c.ByFeature = map[string]int{}
	}
	for name, n := range other.ByFeature {
		c.ByFeature[name] += n
	}
}

func (c Counts) String() string {
	s := fmt.Sprintf("%d passed, %d failed, %d text syntax, %d refused", c.Passed, c.Failed, c.TextSyntax, c.Refused)
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(c.ByFeature)) {
		parts = append(parts, fmt.Sprintf("%s: %d", name, c.ByFeature[name]))
	}
	if len(parts) > 0 {
		s += " (" + strings.Join(parts, ", ") + ")"
	}
	return s
}
