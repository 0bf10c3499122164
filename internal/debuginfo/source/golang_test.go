package source

import (
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

const (
	inlinedGoCall = "main.middle main.go:10:0 < main.(*counter).outer main.go:18:0 calls main.leaf"
	plainGoCall   = "main.main main.go:22:0 calls main.(*counter).outer"
)

func compileGo(t *testing.T, tool string) *wasm.Module {
	out := filepath.Join(t.TempDir(), "go.wasm")
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, tool), "build", "-ldflags=-s", "-o", out, "./testdata/goprogram")
	cmd.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "GOROOT=", "GOTOOLCHAIN=local")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return decode(t, readFile(t, out))
}

func TestGoLineTable(t *testing.T) {
	for _, tool := range []string{"go", "go1.27"} {
		t.Run(tool, func(t *testing.T) { checkGoCalls(t, compileGo(t, tool), "main.", nil, inlinedGoCall, plainGoCall) })
	}
}

func TestGoLineTableOfAnotherRelease(t *testing.T) {
	m := decode(t, readFile(t, filepath.Join(testenv.Corpus(t), "esbuild.wasm")))
	checkGoCalls(t, m, "main.runService", nil, "main.main github.com/evanw/esbuild/cmd/esbuild/main.go:252:0 calls main.runService")
}

func TestChangedGoMemory(t *testing.T) {
	m := compileGo(t, "go")
	g := newGoMemory(m)
	header, _, _ := g.findHeader()
	pointers := slices.Collect(g.all(binary.LittleEndian.AppendUint64(nil, header)))
	moduleData := pointers[slices.IndexFunc(pointers, func(at uint64) bool { return g.word(at, 1) == header+g.word(header, goHeaderNames) })]
	with := func(address uint64, contents []byte) *wasm.Module {
		changed := compileGo(t, "go")
		offset := append(wire.Append([]byte{byte(wasm.OpI32Const)}, address), 0, byte(wasm.OpEnd))
		offset[len(offset)-3] |= 0x80 // the zero keeps the number positive
		changed.Datas = append(changed.Datas, wasm.Data{Offset: offset, Bytes: contents})
		return changed
	}
	t.Run("moduledata has more fields", func(t *testing.T) {
		checkGoCalls(t, with(moduleData+8, append(make([]byte, 40), g.memory[moduleData+8:][:500]...)), "main.", nil, inlinedGoCall, plainGoCall)
	})
	t.Run("no moduledata", func(t *testing.T) {
		checkGoCalls(t, with(moduleData, make([]byte, 500)), "main.", errGoLayout, "main.(*counter).outer main.go:0:0 calls main.leaf", plainGoCall)
	})
	t.Run("a native program's header comes first", func(t *testing.T) {
		native := slices.Concat([]byte(goMagic), g.memory[header+8:][:8*goHeaderFuncs])
		checkGoCalls(t, with(8, native), "main.", nil, inlinedGoCall, plainGoCall)
	})
	t.Run("damaged", func(t *testing.T) {
		checkGoCalls(t, with(header+8*goHeaderValues+3, []byte{0x7f}), "main.", errGoLayout)
	})
}

// checkGoCalls checks the frames of each direct call of a function whose name starts with prefix.
func checkGoCalls(t *testing.T, m *wasm.Module, prefix string, wantWarning error, want ...string) {
	t.Helper()
	var warning error
	var got []string
	info := New(m, Options{Warn: func(err error) { warning = err }})
	eachInstr(t, m, func(f wasm.FuncIndex, instr *wasm.Instr) {
		if instr.Op != wasm.OpCall {
			return
		}
		if callee := info.Function(wasm.FuncIndex(instr.Index)).Name; strings.HasPrefix(callee, prefix) {
			got = append(got, describe(info.AppendFrames(nil, f, instr.Offset))+" calls "+callee)
		}
	})
	if !slices.Equal(got, want) || !errors.Is(warning, wantWarning) {
		t.Errorf("got %q and the warning %v, want %q and %v", got, warning, want, wantWarning)
	}
}
