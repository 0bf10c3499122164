package source

import (
	"errors"

	"github.com/pithwasm/pith/internal/wasm"
)

// budget is the work that reading may still do, counted roughly in bytes touched. Every format lets
// many entries refer to one string, list or table, so a small module could otherwise ask for the
// square of its size in time or memory.
type budget int64

const (
	baseBudget    = 16 << 20
	budgetPerByte = 256
)

var errCostly = errors.New("reading it would cost out of all proportion to its size")

// newBudget counts only what is part of a build's ID, since running out changes the debug file.
func newBudget(m *wasm.Module, f *files) budget {
	size := len(f.sourceMap)
	for _, contents := range f.dwarf {
		size += len(contents)
	}
	for _, split := range f.splitFiles {
		size += len(split.contents)
	}
	for _, s := range m.Sections {
		if s.ID != wasm.SectionCustom {
			size += len(s.Contents)
		}
	}
	return baseBudget + budgetPerByte*budget(size)
}

// spend panics with errCostly when the budget runs out, so it must be called under guard.
func (b *budget) spend(n int) {
	*b -= budget(n)
	if *b < 0 {
		panic(errCostly)
	}
}
