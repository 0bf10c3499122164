package target

import (
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/compiler/stubs"
	"github.com/pithwasm/pith/internal/compiler/target/amd64"
	"github.com/pithwasm/pith/internal/compiler/target/arm64"
)

// For returns the back end for a processor.
func For(id arch.ID) *Target {
	return [arch.Count]func() *Target{arch.AMD64: newAMD64, arch.ARM64: newARM64}[id]()
}

func newAMD64() *Target {
	return &Target{
		Convention: &amd64.Convention, Format: &amd64.Format, Costs: amd64.Costs,
		NewBackend:   func() Backend { return amd64.New() },
		NewAssembler: func() stubs.Assembler { return new(amd64.Assembler) },
	}
}

func newARM64() *Target {
	return &Target{
		Convention: &arm64.Convention, Format: &arm64.Format, Costs: arm64.Costs,
		NewBackend:   func() Backend { return arm64.New() },
		NewAssembler: func() stubs.Assembler { return new(arm64.Assembler) },
	}
}
