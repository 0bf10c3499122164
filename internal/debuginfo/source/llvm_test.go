package source

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
)

func TestCorpusAgreesWithLLVM(t *testing.T) {
	for _, name := range []string{"sqlite", "rustscan"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			compareWithLLVM(t, readFile(t, filepath.Join(testenv.Corpus(t), name+".wasm")))
		})
	}
}

func TestVersionsOfDWARFAgreeWithLLVM(t *testing.T) {
	for _, flags := range []string{"-gdwarf-4", "-gdwarf-5", "-gdwarf-5 -O0", "-gline-tables-only"} {
		t.Run(flags, func(t *testing.T) { compareWithLLVM(t, compileSample(t, strings.Fields(flags)...)) })
	}
}

// compareWithLLVM checks the frames of every instruction in a module.
func compareWithLLVM(t *testing.T, binary []byte) {
	tool := testenv.Tool(t, "llvm-symbolizer-19")
	m := decode(t, binary)
	info := New(m, Options{Warn: func(err error) { t.Errorf("warning: %v", err) }})

	// llvm-symbolizer prefers the names of the module's symbols, but looks for them at offsets in
	// the file while it takes offsets in the code. So it gets only the DWARF.
	bare := []byte(wasmHeader)
	for _, name := range dwarfSections {
		if s, ok := m.Custom(name); ok {
			bare = appendCustom(bare, name, s.Contents)
		}
	}
	var addresses bytes.Buffer
	eachInstr(t, m, func(_ wasm.FuncIndex, instr *wasm.Instr) { fmt.Fprintf(&addresses, "%#x\n", instr.Offset) })
	cmd := exec.CommandContext(t.Context(), tool, "--no-demangle", "--obj="+testenv.WriteFile(t, t.TempDir(), "dwarf.wasm", bare))
	cmd.Stdin, cmd.Stderr = &addresses, os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}

	lines := bufio.NewScanner(stdout)
	total, withLine, wrong := 0, 0, 0
	eachInstr(t, m, func(f wasm.FuncIndex, instr *wasm.Instr) {
		var want, got []string
		for lines.Scan() && lines.Text() != "" {
			symbol := lines.Text()
			lines.Scan()
			want = append(want, symbol, path.Clean(lines.Text()))
		}
		frames := info.AppendFrames(nil, f, instr.Offset)
		for i, frame := range frames {
			symbol := cmp.Or(frame.Function.Linkage, frame.Function.Name)
			if 2*i < len(want) && want[2*i] == "??" {
				symbol = "??" // only the name section knows
			}
			got = append(got, symbol, path.Clean(fmt.Sprintf("%s:%d:%d", cmp.Or(frame.File, "??"), frame.Line, frame.Column)))
		}
		total++
		if frames[0].Line != 0 {
			withLine++
		}
		if !slices.Equal(got, want) {
			if wrong++; wrong <= 5 {
				t.Errorf("function %d, offset %#x:\n got %q\nwant %q", f, instr.Offset, got, want)
			}
		}
	})
	if err := cmd.Wait(); err != nil {
		t.Fatal(err)
	}
	if wrong > 0 || withLine < total/2 {
		t.Errorf("of %d instructions, %d differ and %d have a line", total, wrong, withLine)
	}
	t.Logf("compared %d instructions", total)
}

func BenchmarkReadAndLookUpAll(b *testing.B) {
	for _, name := range []string{"sqlite", "rustscan", "python", "esbuild"} {
		b.Run(name, func(b *testing.B) {
			m := decode(b, readFile(b, filepath.Join(testenv.Corpus(b), name+".wasm")))
			var frames []Frame
			for b.Loop() {
				info := New(m, Options{Warn: func(err error) { b.Log(err) }})
				info.Digest()
				eachInstr(b, m, func(f wasm.FuncIndex, instr *wasm.Instr) { frames = info.AppendFrames(frames[:0], f, instr.Offset) })
			}
		})
	}
}
