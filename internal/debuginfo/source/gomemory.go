package source

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
)

// goMemory is the first contents of a Go module's memory, in which the parts of its line table are
// found by what they hold. Reading outside it sets failed.
type goMemory struct {
	memory []byte
	failed bool
}

// newGoMemory joins the module's data, which the linker cuts into segments at every run of zeros.
// It is empty unless there may be a line table.
func newGoMemory(m *wasm.Module) goMemory {
	if !slices.ContainsFunc(m.Datas, func(d wasm.Data) bool { return bytes.Contains(d.Bytes, []byte(goMagic)) }) {
		return goMemory{}
	}
	var size, total uint64
	for _, d := range m.Datas {
		if at, ok := constant(d.Offset); ok {
			size, total = max(size, at+uint64(len(d.Bytes))), total+uint64(len(d.Bytes))
		}
	}
	memory := make([]byte, min(size, 8*total+64<<20)) // a far segment must not cost gigabytes
	for _, d := range m.Datas {
		if at, ok := constant(d.Offset); ok && at < uint64(len(memory)) {
			copy(memory[at:], d.Bytes)
		}
	}
	return goMemory{memory: memory}
}

// all yields each address that holds pattern.
func (g *goMemory) all(pattern []byte) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for from := 0; ; from += len(pattern) {
			i := bytes.Index(g.memory[from:], pattern)
			from += i
			if i < 0 || !yield(uint64(from)) {
				return
			}
		}
	}
}

// findHeader returns the address of pcHeader, and the shift that makes a slot of a function's entry.
// The magic number may also be a constant of the program, or start the table of a native program
// that it embeds. Only in a module's own do the entries count functions.
func (g *goMemory) findHeader() (header uint64, shift int, ok bool) {
	for header := range g.all([]byte(goMagic)) {
		trial := goMemory{memory: g.memory}
		count, funcs := trial.word(header, goHeaderFuncCount), header+trial.word(header, goHeaderFuncs)
		span := trial.field(funcs, 2*(count-1)) - trial.field(funcs, 0)
		if trial.failed || count < 2 || count > uint64(len(g.memory)) {
			continue
		}
		for _, shift := range []int{0, goSlotShift} { // before Go 1.25, entries are PCs
			if span == (count-1)<<shift {
				return header, shift, true
			}
		}
	}
	return 0, 0, false
}

// sampleInlines returns the offsets of some inlined calls, each of another function.
func (g *goReader) sampleInlines(count uint64) (calls []uint64) {
	const enough = 64
	for i := uint64(0); i < count && len(calls) < enough && !g.failed; i++ {
		indexes, tree := g.inlines(g.record(i))
		if at := slices.IndexFunc(indexes, func(v goValue) bool { return v.value >= 0 }); at >= 0 {
			calls = append(calls, tree+4*goInlineFields*uint64(indexes[at].value))
		}
	}
	return calls
}

// findFuncData returns the address from which those offsets all lead to inlined calls, or 0. Only
// moduledata has it, at no fixed place, so the words around each pointer to the header are tried.
func (g *goReader) findFuncData(header uint64, calls []uint64) uint64 {
	const reach = 1024 // bytes; moduledata has about 600
	for pointer := range g.all(binary.LittleEndian.AppendUint64(nil, header)) {
		g.budget.spend(reach)
		for at := max(pointer, reach) - reach; at < pointer+reach && at+8 <= uint64(len(g.memory)); at += 8 {
			base := g.word(at, 0)
			if !slices.ContainsFunc(calls, func(call uint64) bool { return !g.isInlinedCall(base + call) }) {
				return base
			}
		}
	}
	return 0
}

// isInlinedCall reports whether the fields at an address give a line, and the start of a name.
func (g *goReader) isInlinedCall(address uint64) bool {
	g.budget.spend(1)
	trial := goMemory{memory: g.memory}
	name := g.names + trial.field(address, goInlineName)
	startsName := name == g.names || name < g.units && trial.from(name-1, 1)[0] == 0
	return startsName && trial.field(address, goInlineLine) != 0 && !trial.failed
}

// goSlots maps the slots of table 0 to functions, which an optimiser may have renumbered.
func goSlots(m *wasm.Module) map[uint64]wasm.FuncIndex {
	slots := map[uint64]wasm.FuncIndex{}
	for _, elem := range m.Elems {
		if at, ok := constant(elem.Offset); ok && elem.Table == 0 {
			for i, f := range elem.Funcs {
				slots[at+uint64(i)] = f
			}
		}
	}
	return slots
}

func constant(e wasm.ConstExpr) (uint64, bool) {
	if len(e) == 0 {
		return 0, false
	}
	var r wasm.Reader
	r.ResetExpr(e)
	instr, err := r.Next()
	if err != nil || instr.Op != wasm.OpI32Const {
		return 0, false
	}
	return instr.Imm, true
}

// from returns memory from address on, which is at least size bytes even if that fails.
func (g *goMemory) from(address, size uint64) []byte {
	if address > uint64(len(g.memory)) || uint64(len(g.memory))-address < size {
		g.failed = true
		return make([]byte, size)
	}
	return g.memory[address:]
}

func (g *goMemory) word(address, i uint64) uint64 {
	return binary.LittleEndian.Uint64(g.from(address+8*i, 8))
}

func (g *goMemory) field(address, i uint64) uint64 {
	return uint64(binary.LittleEndian.Uint32(g.from(address+4*i, 4)))
}
