package source

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
)

// FuzzSource replaces one DWARF section of a small module, or gives it a source map instead.
func FuzzSource(f *testing.F) {
	modules := []*wasm.Module{decode(f, compileSample(f, "-gdwarf-4")), decode(f, compileSample(f, "-gdwarf-5"))}
	for i, m := range modules {
		for part, name := range dwarfSections {
			if s, ok := m.Custom(name); ok {
				f.Add(uint8(i), uint8(part), s.Contents)
			}
		}
		first := int(m.CodeStart) + int(m.Bodies[0].Start) + 1
		text, err := json.Marshal(map[string]any{"version": 3, "sources": []string{"a.ts", "b.ts"}, "mappings": vlq(first, 1, 41, 6) + "," + vlq(2, -1, -1, 0)})
		if err != nil {
			f.Fatal(err)
		}
		f.Add(uint8(i), uint8(len(dwarfSections)), text)
	}
	f.Fuzz(func(t *testing.T, which, part uint8, contents []byte) {
		testenv.Guard(t, len(contents))
		m := modules[int(which)%len(modules)]
		info := New(m, Options{})
		if files, part := info.read(), int(part)%(len(dwarfSections)+1); part < len(dwarfSections) {
			files.dwarf[dwarfSections[part]] = slices.Clone(contents)
		} else {
			files.dwarf, files.sourceMap = nil, contents
		}
		eachInstr(t, m, func(f wasm.FuncIndex, in *wasm.Instr) {
			if frames := info.AppendFrames(nil, f, in.Offset); len(frames) == 0 || frames[0].Function == nil {
				t.Fatalf("at %d, got the frames %v", in.Offset, frames)
			}
			info.Locals(f)
		})
	})
}
