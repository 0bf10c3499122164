package source

import (
	"bytes"
	"errors"
	"fmt"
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
// PCs, and gosym knows nothing of inlined calls. The layout is that of runtime/symtab.go. The magic
// number vouches for it, but not for that of moduledata, which changes between releases.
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
	goInlineLine     = 3
	goInlineFields   = 4
)

var errGoLayout = errors.New("it is damaged, or has a layout that this version of Pith does not know")

// goReader reads Go's line table.
type goReader struct {
	*table
	goMemory

	names, units, files, values, list uint64
	// funcData is what the offsets of the trees of inlined calls count from, or 0 if it was not found.
	funcData uint64
	calls    int // that were given a position

	code wasm.Reader
}

func readGoLines(t *table, warn func(error)) (bool, error) {
	g := goReader{table: t, goMemory: newGoMemory(t.module)}
	header, shift, ok := g.findHeader()
	if !ok {
		return false, nil
	}
	part := func(word uint64) uint64 { return header + g.word(header, word) }
	g.names, g.units, g.files = part(goHeaderNames), part(goHeaderUnits), part(goHeaderFiles)
	g.values, g.list = part(goHeaderValues), part(goHeaderFuncs)
	count := g.word(header, goHeaderFuncCount)
	inlines := g.sampleInlines(count)
	g.funcData = g.findFuncData(header, inlines)

	slots := goSlots(t.module)
	for i := uint64(0); i < count && !g.failed; i++ {
		slot := g.field(g.list, 2*i) >> shift
		if f, ok := slots[slot]; ok && !t.module.IsImportedFunc(f) && t.funcs[f].function == nil {
			if err := g.readFunc(f, slot, g.record(i)); err != nil {
				return false, err
			}
		}
	}
	if g.failed || g.calls == 0 {
		return false, errGoLayout
	}
	if g.funcData == 0 && len(inlines) > 0 {
		warn(fmt.Errorf("ignoring the inlined calls in Go's line table: %w", errGoLayout))
	}
	return true, nil
}

// record returns the address of the i'th _func.
func (g *goReader) record(i uint64) uint64 {
	return g.list + g.field(g.list, 2*i+1)
}

// inlines returns the index of the inlined call at each PC of a _func, and the offset of their tree.
func (g *goReader) inlines(record uint64) (indexes []goValue, tree uint64) {
	tables := g.field(record, goFuncTableCount)
	if tables <= goInlineIndexTable || g.field(record, goFuncDataCount)>>24 <= goInlineTreeData {
		return nil, 0
	}
	return g.readValues(g.field(record, goFuncTables+goInlineIndexTable)), g.field(record, goFuncTables+tables+goInlineTreeData)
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
	fn.inlined, fn.tree = g.inlines(record)
	if fn.inlined != nil {
		fn.scopes = map[int32]scopeID{}
	}
	info.rows = []row{{g.module.Body(f).Start, position{path: g.position(&fn, 0).path}}}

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
			g.addCall(info, &fn, instr.Offset, returnPC-1)
			returnPC = 0
		}
		constant = 0
	}
	return nil
}

// addCall gives the call at an offset the position of a PC.
func (g *goReader) addCall(info *funcInfo, fn *goFunc, at wasm.CodeOffset, pc uint64) {
	if g.funcData == 0 && valueAt(fn.inlined, pc) >= 0 {
		return // the line is that of a function that cannot be named
	}
	g.calls++
	info.rows = append(info.rows, row{at, g.position(fn, pc)}, row{at + 1, info.rows[0].position})
	if id := g.scope(fn, pc); id != 0 {
		g.budget.spend(g.scopes[id].depth) // for looking it up
		info.runs = append(info.runs, run{at, id}, run{at + 1, 0})
	}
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
	call := g.funcData + fn.tree + 4*goInlineFields*uint64(index)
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

// bytes returns the string at address, without the zero that ends it.
func (g *goReader) bytes(address uint64) []byte {
	s, _, _ := bytes.Cut(g.from(address, 1), []byte{0})
	g.budget.spend(len(s))
	return s
}

func (g *goReader) text(address uint64) string {
	return string(g.bytes(address))
}
