package target

import (
	"github.com/pithwasm/pith/internal/compiler/stubs"
	"github.com/pithwasm/pith/internal/compiler/target/amd64"
)

// AMD64 returns the back end for x86-64.
func AMD64() *Target {
	return &Target{
		Convention: &amd64.Convention, Format: &amd64.Format, Costs: amd64.Costs,
		NewBackend:   func() Backend { return amd64.New() },
		NewAssembler: func() stubs.Assembler { return new(amd64.Assembler) },
	}
}
