package target

import (
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/stubs"
	"github.com/pithwasm/pith/internal/compiler/target/amd64"
	"github.com/pithwasm/pith/internal/compiler/target/arm64"
)

// For returns the back end for a processor.
func For(id arch.ID, v lower.Variant) *Target {
	return [arch.Count]func(lower.Variant) *Target{arch.AMD64: newAMD64, arch.ARM64: newARM64}[id](v)
}

func newAMD64(v lower.Variant) *Target {
	c := amd64.NewConvention(v)
	return &Target{
		Convention: c, Format: &amd64.Format, Costs: amd64.Costs, SplitsBranches: true,
		NewBackend:   func() Backend { return amd64.New(c) },
		NewAssembler: func() stubs.Assembler { return amd64.NewAssembler(c) },
	}
}

func newARM64(v lower.Variant) *Target {
	c := arm64.NewConvention(v)
	return &Target{
		Convention: c, Format: &arm64.Format, Costs: arm64.Costs,
		NewBackend:   func() Backend { return arm64.New(c) },
		NewAssembler: func() stubs.Assembler { return arm64.NewAssembler(c) },
	}
}
