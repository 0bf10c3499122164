package image

import "github.com/pithwasm/pith/internal/wire"

// FeatureSnapshot says that instances start from a Snapshot. The writer adds it by itself.
const FeatureSnapshot Feature = "snapshot"

// A Snapshot is what the other records cannot say of the state that instances start in. Those have the sizes of
// memories and tables as their minimums, the memories' contents as Preloads, and no segment that has been used up.
//
// Values holds, in this order:
//
//	for each object         its type's index plus one, or zero for a continuation that has been used; an array's length
//	for each object         a struct's fields; an array's references, or else its bytes less the zeros at their end
//	for each global         its value, unless it is an imported reference, or a defined number that is immutable
//	for each table          its references, unless it is constant
//	for each passive elem   its references, if it has Exprs
//
// A number is its bits, and a v128 two of them. A reference is zero for null. A function is its place in Program.Funcs
// plus one. An i31 is as in abi.Ref. Any other is twice its number, counting from 1: first the imported globals
// that hold such references, then the objects. In a list, a reference is doubled again, and one is added if a count of
// repeats follows.
type Snapshot struct {
	// DataEnd is where the module's own data ended in its first memory.
	DataEnd uint64
	// WASI is for package wasi, and may be empty.
	WASI    []byte
	Objects int
	Values  []byte
}

func appendSnapshot(b []byte, p *Program) []byte {
	s := p.Snapshot
	if s == nil {
		return b
	}
	return wire.AppendBytes(wire.AppendCount(wire.AppendBytes(wire.Append(b, s.DataEnd), s.WASI), s.Objects), s.Values)
}

func (d *decoder) snapshot() {
	if d.p.Has(FeatureSnapshot) {
		d.p.Snapshot = &Snapshot{DataEnd: d.Uint64(), WASI: d.Bytes(), Objects: d.Count(), Values: d.Bytes()}
	}
}

// DataEnd returns where the data that the module gives its first memory ends, or zero if that is not known.
func (p *Program) DataEnd() uint64 {
	switch {
	case p.Snapshot != nil:
		return p.Snapshot.DataEnd
	case len(p.Preloads) > 0 && p.Preloads[0].Memory == 0:
		return p.Preloads[0].Size
	}
	return 0
}
