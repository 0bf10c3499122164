package source

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Go writes no DWARF for WebAssembly, but its runtime's own line table is in the module's data.
//
// That table knows nothing of wasm offsets. A Go PC is a function's slot in table 0, shifted left
// by 16, plus a counter that advances at calls. Before each call, the code stores the PC to return
// to on Go's stack, so calls have exact positions. The counter is too coarse to give the line of
// any other instruction, and those get only their function's file.
//
// The package debug/gosym cannot read it: since Go 1.25 the table holds slots where gosym expects
// PCs, and gosym knows nothing of inlined calls. The layout is that of runtime/symtab.go.
const (
	goMagic     = "\xf1\xff\xff\xff\x00\x00\x01\x08" // Go 1.20 and later, 8-byte pointers
	goSlotShift = 16

	// Words of pcHeader.
	goHeaderFuncCount = 1
	goHeaderNames     = 4
	goHeaderUnits     = 5
	goHeaderFiles     = 6
	goHeaderValues    = 7
	goHeaderFuncs     = 8

	// Words of moduledata, which starts with the addresses of pcHeader and of the names.
	goModuleText     = 22
	goModuleFuncData = 40

	// 32-bit fields of _func, which goFuncTables and then its data follow.
	goFuncName       = 1
	goFuncFiles      = 5
	goFuncLines      = 6
	goFuncTableCount = 7
	goFuncUnit       = 8
	goFuncDataCount  = 10 // its top byte
	goFuncTables     = 11

	goInlineIndexTable = 2
	goInlineTreeData   = 3

	// 32-bit fields of inlinedCall.
	goInlineName     = 1
	goInlineParentPC = 2
	goInlineFields   = 4
)

var errGoLayout = errors.New("it is damaged, or has a layout that this version of Pith does not know")

// goReader reads Go's line table. Addresses are in memory, and reading outside it sets failed.
type goReader struct {
	*table
	memory []byte
	failed bool

	names, units, files, values, funcData uint64

	code wasm.Reader
}

func readGoLines(t *table) (bool, error) {
	memory, header, ok := goMemory(t.module)
	if !ok {
		return false, nil
	}
	g := goReader{table: t, memory: memory}
	part := func(word uint64) uint64 { return header + g.word(header, word) }
	g.names, g.units, g.files, g.values = part(goHeaderNames), part(goHeaderUnits), part(goHeaderFiles), part(goHeaderValues)
	moduleStart := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, header), g.names)
	module := bytes.Index(memory, moduleStart)
	if module < 0 {
		return false, nil // a program that only knows the format, such as a debugger
	}
	g.funcData = g.word(uint64(module), goModuleFuncData)

	slots, list, count := goSlots(t.module), part(goHeaderFuncs), g.word(header, goHeaderFuncCount)
	shift := 0
	if g.field(list, 2) >= 1<<goSlotShift {
		shift = goSlotShift // before Go 1.25, entries are PCs
	}
	for i := uint64(0); i < count && !g.failed; i++ {
		slot := g.word(uint64(module), goModuleText)>>goSlotShift + g.field(list, 2*i)>>shift
		if f, ok := slots[slot]; ok && !t.module.IsImportedFunc(f) && t.funcs[f].function == nil {
			if err := g.readFunc(f, slot, list+g.field(list, 2*i+1)); err != nil {
				return false, err
			}
		}
	}
	if g.failed {
		return false, errGoLayout
	}
	return true, nil
}

// goMemory returns the first contents of the module's memory and the line table's address in it.
// The linker cuts data into segments at every run of zeros.
func goMemory(m *wasm.Module) (memory []byte, header uint64, ok bool) {
	if !slices.ContainsFunc(m.Datas, func(d wasm.Data) bool { return bytes.Contains(d.Bytes, []byte(goMagic)) }) {
		return nil, 0, false
	}
	var size, total uint64
	for _, d := range m.Datas {
		if at, ok := constant(d.Offset); ok {
			size, total = max(size, at+uint64(len(d.Bytes))), total+uint64(len(d.Bytes))
		}
	}
	memory = make([]byte, min(size, 8*total+64<<20)) // a far segment must not cost gigabytes
	for _, d := range m.Datas {
		if at, ok := constant(d.Offset); ok && at < uint64(len(memory)) {
			copy(memory[at:], d.Bytes)
		}
	}
	// The magic number may also be a constant of the program. The real one starts a header.
	for from := 0; ; from += len(goMagic) {
		i := bytes.Index(memory[from:], []byte(goMagic))
		if i < 0 {
			return nil, 0, false
		}
		from += i
		g := goReader{memory: memory}
		if names := g.word(uint64(from), goHeaderNames); names > 8*goHeaderFuncs && names < 256 {
			return memory, uint64(from), true
		}
	}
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

// goFunc is one function's part of the line table.
type goFunc struct {
	unit, tree            uint64
	files, lines, inlined []goValue
	scopes                map[int32]scopeID // by index in tree
}

// goValue holds for PCs below end, which counts from the function's first.
type goValue struct {
	end   uint64
	value int32
}

func (g *goReader) readFunc(f wasm.FuncIndex, slot, record uint64) error {
	info := &g.funcs[f]
	info.function = g.function(g.text(g.names+g.field(record, goFuncName)), "")
	fn := goFunc{
		unit:  g.field(record, goFuncUnit),
		files: g.readValues(g.field(record, goFuncFiles)),
		lines: g.readValues(g.field(record, goFuncLines)),
	}
	tables := g.field(record, goFuncTableCount)
	if tables > goInlineIndexTable && g.field(record, goFuncDataCount)>>24 > goInlineTreeData {
		fn.inlined = g.readValues(g.field(record, goFuncTables+goInlineIndexTable))
		fn.tree = g.funcData + g.field(record, goFuncTables+tables+goInlineTreeData)
		fn.scopes = map[int32]scopeID{}
	}
	own := position{path: g.position(&fn, 0).path}
	info.rows = []row{{g.module.Body(f).Start, own}}

	if err := g.code.ResetBody(g.module, f); err != nil {
		return err
	}
	var constant, returnPC uint64
	for g.code.More() {
		instr, err := g.code.Next()
		if err != nil {
			return err
		}
		switch {
		case instr.Op == wasm.OpI64Const:
			constant = instr.Imm
			continue
		case instr.Op == wasm.OpI64Store && constant>>goSlotShift == slot:
			returnPC = constant % (1 << goSlotShift)
		case (instr.Op == wasm.OpCall || instr.Op == wasm.OpCallIndirect) && returnPC != 0:
			info.rows = append(info.rows, row{instr.Offset, g.position(&fn, returnPC-1)}, row{instr.Offset + 1, own})
			if id := g.scope(&fn, returnPC-1); id != 0 {
				g.budget.spend(g.scopes[id].depth) // for looking it up
				info.runs = append(info.runs, run{instr.Offset, id}, run{instr.Offset + 1, 0})
			}
			returnPC = 0
		}
		constant = 0
	}
	return nil
}

func (g *goReader) position(fn *goFunc, pc uint64) position {
	file, line := valueAt(fn.files, pc), valueAt(fn.lines, pc)
	if file < 0 || line < 0 {
		return position{}
	}
	name := g.bytes(g.files + g.field(g.units, fn.unit+uint64(file)))
	id, ok := g.pathIDs[string(name)] // allocates nothing
	if !ok {
		id = g.pathID(string(name))
	}
	return position{path: id, line: uint32(line)}
}

// scope returns the innermost inlined call at pc.
func (g *goReader) scope(fn *goFunc, pc uint64) scopeID {
	index := valueAt(fn.inlined, pc)
	if id, ok := fn.scopes[index]; ok || index < 0 {
		return id
	}
	call := fn.tree + 4*goInlineFields*uint64(index)
	name, parentPC := g.names+g.field(call, goInlineName), g.field(call, goInlineParentPC)
	if name > g.names && len(g.bytes(name-1)) != 0 || valueAt(fn.inlined, parentPC) >= index {
		g.failed = true
		return 0
	}
	id := g.addScope(g.scope(fn, parentPC), g.function(g.text(name), ""), g.position(fn, parentPC))
	fn.scopes[index] = id
	return id
}

func (g *goReader) readValues(offset uint64) []goValue {
	if offset == 0 {
		return nil
	}
	var values []goValue
	r := wire.NewReader(g.from(g.values+offset, 1))
	for v := (goValue{value: -1}); len(values) < 1<<goSlotShift; {
		delta := r.Uint32()
		if delta == 0 && len(values) > 0 {
			break
		}
		v = goValue{v.end + r.Uint64(), wire.Step(v.value, delta)}
		values = append(values, v)
	}
	g.budget.spend(len(values))
	g.failed = g.failed || r.Failed()
	return values
}

// valueAt returns -1 for a PC that has no value.
func valueAt(values []goValue, pc uint64) int32 {
	i, _ := slices.BinarySearchFunc(values, pc+1, func(v goValue, end uint64) int { return int(v.end - end) })
	if i == len(values) {
		return -1
	}
	return values[i].value
}

// from returns memory from address on, which is at least size bytes even if that fails.
func (g *goReader) from(address, size uint64) []byte {
	if address > uint64(len(g.memory)) || uint64(len(g.memory))-address < size {
		g.failed = true
		return make([]byte, size)
	}
	return g.memory[address:]
}

func (g *goReader) word(address, i uint64) uint64 {
	return binary.LittleEndian.Uint64(g.from(address+8*i, 8))
}

func (g *goReader) field(address, i uint64) uint64 {
	return uint64(binary.LittleEndian.Uint32(g.from(address+4*i, 4)))
}

// bytes returns the string at address, without the zero that ends it.
func (g *goReader) bytes(address uint64) []byte {
	s, _, _ := bytes.Cut(g.from(address, 1), []byte{0})
	g.budget.spend(len(s))
	return s
}

func (g *goReader) text(address uint64) string {
	return string(g.bytes(address))
}
