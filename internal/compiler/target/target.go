// Package target lists the back ends, and says what one is. docs/internals/architecture.md says how to add another.
package target

import (
	"github.com/pithwasm/pith/internal/compiler/emit"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/outline"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/compiler/stubs"
)

// Target is all that the compiler knows of a processor.
type Target struct {
	// Convention has its registers, and says how functions call each other.
	Convention *lower.Convention
	// Format has its kinds of relocation.
	Format *link.Format
	// Costs are the bytes that outlining adds.
	Costs outline.Costs
	// SplitsBranches is set if a jump on each of two comparisons is shorter than one on both.
	SplitsBranches bool
	// NewBackend returns a code generator for one worker.
	NewBackend func() Backend
	// NewAssembler returns what stubs are written in.
	NewAssembler func() stubs.Assembler
}

// Backend generates code for one function at a time, reusing its memory.
type Backend interface {
	// Select fills in out with the instructions for f, by way of a lower.Selector.
	Select(f *ir.Func, l *layout.Layout, out *lower.Func)
	// Emit encodes them once they have their registers, by way of an emit.Emitter.
	Emit(f *lower.Func, uses []outline.Use) emit.Output
}

// Stubs returns a maker of a module's stubs.
func (t *Target) Stubs(p *plan.Plan, fragments []outline.Fragment) link.Stubs {
	return stubs.New(t.NewAssembler(), p, fragments)
}
