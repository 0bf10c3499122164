package decode

import "github.com/pithwasm/pith/internal/component/wit"

// The limits of this implementation, which docs/limits.md repeats.
const (
	MaxNesting   = 100       // components, and types with declarations, inside each other
	MaxTypeDepth = 100       // types inside each other
	MaxTypeNodes = 1_000_000 // types, fields and cases in one type, counting a shared part at each use
	MaxEntries   = 1_000_000 // in one index space or vector
	MaxName      = 100_000   // bytes
	MaxLabel     = 1000      // bytes in the name of a type, a function, a field or the like
	// MaxTypeWork bounds all the copying and comparing of types, in nodes and in words of their names.
	MaxTypeWork = 20_000_000

	maxFlags = 32 // The specification sets this one.
)

// What decoding keeps, in bytes.
const (
	entryBytes  = 400
	memberBytes = 100
)

func (d *decoder) work(nodes int) {
	d.meter.Poll()
	d.worked += nodes
	if d.worked > MaxTypeWork {
		d.fail("the types are too large for how often they are used: the limit is %d steps to check them", MaxTypeWork)
	}
}

// workOnName accounts for comparing a name or looking it up.
func (d *decoder) workOnName(name string) { d.work(1 + len(name)/64) }

// visit accounts for a copy of t.
func (d *decoder) visit(t *wit.Type) {
	members := len(t.Fields) + len(t.Imports) + len(t.Exports)
	d.work(1 + members)
	d.meter.Keep(entryBytes + memberBytes*members)
}

// newType completes a type, and keeps it within the limits.
func (d *decoder) newType(t wit.Type) *wit.Type {
	complete := wit.New(t)
	switch {
	case complete.Depth > MaxTypeDepth:
		d.fail("types are nested too deeply: the limit is %d", MaxTypeDepth)
	case complete.Nodes > MaxTypeNodes:
		d.fail("the type is too large: it expands to more than %d parts", MaxTypeNodes)
	}
	return complete
}
