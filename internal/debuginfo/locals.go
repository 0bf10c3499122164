package debuginfo

import (
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Local describes a parameter or another local of a function, for frames that record its value.
type Local struct {
	Name  string
	Style Style
}

// Style says how the source reads an integer. Zero is signed. Files hold these numbers.
type Style uint8

// The styles.
const (
	StyleUnsigned Style = 1 << iota
	StylePointer
	// StyleWide goes with either, for an i64.
	StyleWide
)

// LocalNamer is a Source that may know the names of locals.
type LocalNamer interface {
	// Locals describes the first locals of f, by index. Those that it cannot name are zero.
	Locals(f wasm.FuncIndex) []Local
}

// Locals returns what is known of the locals of f.
func (r *Resolver) Locals(f wasm.FuncIndex) []Local {
	if namer, ok := r.Source.(LocalNamer); ok {
		return namer.Locals(f)
	}
	return nil
}

// addLocals keeps the locals of some functions. Each list is one of the model's strings, in which a
// local is its style and its name.
func (m *model) addLocals(funcs bitSet, src Source) {
	namer, ok := src.(LocalNamer)
	if !ok {
		return
	}
	for f := range funcs.all {
		var list []byte
		for _, local := range namer.Locals(wasm.FuncIndex(f)) {
			list = wire.AppendBytes(wire.Append(list, local.Style), local.Name)
		}
		if n := m.number(string(list)); n != m.locals.last[colFunction] {
			m.locals.add(f, place{colFunction: n})
		}
	}
}

func (t *sourceTable) Locals(f wasm.FuncIndex) []Local {
	p, _ := t.locals.find(uint32(f))
	var locals []Local
	for r := wire.NewReader([]byte(t.string(p[colFunction]))); r.More(); {
		locals = append(locals, Local{Style: Style(r.Uint32()), Name: r.Text()})
	}
	return locals
}

// Bodies says which function an offset is in, for frames that record only offsets.
type Bodies struct {
	starts []wasm.CodeOffset
	funcs  []wasm.FuncIndex
	end    wasm.CodeOffset
}

// Bodies lists the functions that have code.
func (l *Layout) Bodies() *Bodies {
	b := &Bodies{end: wasm.CodeOffset(l.WasmCodeSize)}
	for _, f := range l.Frames.All() {
		b.starts, b.funcs = append(b.starts, f.Body), append(b.funcs, f.Index)
	}
	// Bodies lie in the order of their indexes, wherever their code went.
	slices.Sort(b.starts)
	slices.Sort(b.funcs)
	return b
}

// FuncAt returns the function whose body holds an offset that was recorded.
func (b *Bodies) FuncAt(offset wasm.CodeOffset) (wasm.FuncIndex, bool) {
	n, _ := slices.BinarySearch(b.starts, offset+1)
	if n == 0 || offset >= b.end {
		return 0, false
	}
	return b.funcs[n-1], true
}
