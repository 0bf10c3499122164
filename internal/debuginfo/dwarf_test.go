package debuginfo

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"slices"
	"sort"
	"testing"

	"github.com/pithwasm/pith/internal/frametable/frametest"
)

// dwarfReader answers as an outside tool would, from the standard library's reading of the DWARF.
type dwarfReader struct {
	rows   []dwarf.LineEntry
	scopes map[uint64][]Position // by address, outermost first: a function and where it was called
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func readDWARF(d *dwarf.Data) *dwarfReader {
	out := &dwarfReader{scopes: map[uint64][]Position{}}
	var files []*dwarf.LineFile
	r, origins := d.Reader(), d.Reader()
	for e := must(r.Next()); e != nil; e = must(r.Next()) {
		var scope Position
		switch e.Tag {
		case dwarf.TagCompileUnit:
			lines := must(d.LineReader(e))
			for row := (dwarf.LineEntry{}); lines.Next(&row) == nil; {
				out.rows = append(out.rows, row)
			}
			files = lines.Files()
			if slices.ContainsFunc(files, func(f *dwarf.LineFile) bool { return f.Name == "" }) {
				panic("a file has no name, which crashes gdb")
			}
			files[0] = new(dwarf.LineFile) // The unit's own stands for none.
			continue
		case dwarf.TagSubprogram:
			scope.Function = e.Val(dwarf.AttrName).(string)
		case dwarf.TagInlinedSubroutine:
			origins.Seek(e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset))
			scope = Position{
				Function: must(origins.Next()).Val(dwarf.AttrName).(string),
				File:     files[e.Val(dwarf.AttrCallFile).(int64)].Name,
				Line:     uint32(e.Val(dwarf.AttrCallLine).(int64)),
				Column:   uint32(e.Val(dwarf.AttrCallColumn).(int64)),
			}
		}
		for _, span := range must(d.Ranges(e)) {
			for at := span[0]; at < span[1]; at++ {
				out.scopes[at] = append(out.scopes[at], scope)
			}
		}
	}
	return out
}

func (r *dwarfReader) positions(at uint64) []Position {
	var p Position
	if n := sort.Search(len(r.rows), func(i int) bool { return r.rows[i].Address > at }); n > 0 && !r.rows[n-1].EndSequence {
		p = Position{File: r.rows[n-1].File.Name, Line: uint32(r.rows[n-1].Line), Column: uint32(r.rows[n-1].Column)}
	}
	var positions []Position
	for _, scope := range slices.Backward(r.scopes[at]) {
		p.Function = scope.Function
		positions, p = append(positions, p), scope
	}
	return positions
}

func TestDWARFAndSymbolsAgreeWithTheFrameTable(t *testing.T) {
	program := frametest.Random(3, 200)
	if program.CodeSize() < unitCodeSize {
		t.Fatal("the program must span several units")
	}
	file := must(elf.NewFile(bytes.NewReader(debugFile(t, program))))
	symbolName := func(f Frame) string {
		if f.Name == "" {
			return fmt.Sprint("$f", f.Func)
		}
		return f.Name
	}

	tool := readDWARF(must(file.DWARF()))
	for p := range program.Places {
		var want []Position
		for _, f := range wantedFrames(p) {
			want = append(want, f.Source...)
			want[len(want)-1].Function = symbolName(f)
		}
		for _, pc := range []uint32{p.From, p.To - 1} {
			if got := tool.positions(address(pc)); !slices.Equal(got, want) {
				t.Fatalf("at %#x:\ngot  %v\nwant %v", address(pc), got, want)
			}
		}
	}

	symbols := must(file.Symbols())
	if symbols[0].Name != "memory.copy" || len(symbols) != 2+len(program) {
		t.Fatalf("%d symbols, of which the first is %v", len(symbols), symbols[0])
	}
	for i, f := range program {
		s, name := symbols[2+i], symbolName(Frame{Func: f.Index, Name: madeUpSource{}.FuncName(f.Index)})
		if s.Name != name || s.Value != address(f.Start) || s.Size != uint64(f.Size) || file.Sections[s.Section].Name != ".text" {
			t.Fatalf("symbol = %+v, want %s at %#x", s, name, address(f.Start))
		}
	}
}
