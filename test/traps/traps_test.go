//go:build cgo

package traps

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/symbolize"
	"github.com/pithwasm/pith/trace"
	"github.com/pithwasm/pith/wasi"
)

// ways are the arguments that every program takes, each with its outcome. No program adds to what
// its faulty load gives: Wasmtime would merge the two, and report the offset of the addition.
var ways = []struct {
	name string
	kind pith.TrapKind
}{
	{"unreachable", pith.TrapUnreachable},
	{"load", pith.TrapMemoryBounds},
	{"store", pith.TrapMemoryBounds},
	{"fill", pith.TrapMemoryBounds},
	{"copy", pith.TrapMemoryBounds},
	{"table", pith.TrapTableBounds},
	{"undefined", pith.TrapUndefinedElement},
	{"null", pith.TrapNullElement},
	{"signature", pith.TrapSignature},
	{"divide", pith.TrapDivideByZero},
	{"remainder", pith.TrapDivideByZero},
	{"overflow", pith.TrapIntegerOverflow},
	{"nan", pith.TrapInvalidConversion},
	{"huge", pith.TrapIntegerOverflow},
	{"recurse", pith.TrapStackOverflow},
	{"exit", pith.TrapHostError},
}

func crash(t *testing.T, img *pith.Image, args []string, want pith.TrapKind) []pith.Frame {
	t.Helper()
	err := wasi.Run(t.Context(), img, wasi.Config{Args: args})
	trap, ok := errors.AsType[*pith.Trap](err)
	if !ok || trap.Kind != want {
		t.Fatalf("got %v, want %v", err, want)
	}
	return trap.Frames()
}

// places returns the frames that other engines show, with their offsets less shift.
func places(frames []pith.Frame, shift uint32) []place {
	var stack []place
	for _, f := range frames {
		if !f.Host && f.Inlined != trace.InlinedInModule {
			stack = append(stack, place{f.Func, f.Offset - shift})
		}
	}
	return stack
}

func TestTracesEqualWasmtimes(t *testing.T) {
	testenv.NeedRuntime(t)
	for _, l := range languages {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			module, symbols := l.compile(t), t.TempDir()
			stripped := must(wasm.StripCustom(module))
			// Go's modules start with a custom section, so stripping moves their code.
			shift := must(wasm.Decode(module)).CodeStart - must(wasm.Decode(stripped)).CodeStart
			lines := strings.Split(string(must(os.ReadFile(filepath.Join("testdata", l.source)))), "\n")

			wasmtime := newOracle(t, stripped)
			bare, withTable := ship(t, module, symbols), ship(t, stripped, "", "func-idx,ip,trap-ip")
			withCalls := ship(t, stripped, "", "func-idx,ip")
			symbolizer := must(symbolize.New(symbolize.Options{DebugFiles: []string{symbols}}))
			for _, way := range ways {
				t.Run(way.name, func(t *testing.T) {
					args := []string{"traps", way.name}
					want, message := wasmtime.crash(t, args)
					frames := must(symbolizer.Frames(t.Context(), crash(t, bare, args, way.kind)))
					for source, got := range map[string][]place{
						"the debug file":    places(frames, shift),
						"the image's table": places(crash(t, withTable, args, way.kind), 0),
					} {
						if !agree(got, want, way.kind) {
							t.Errorf("%s gives %v, and Wasmtime\n%s", source, got[:min(len(got), wasmtimeDepth)], message)
						}
					}

					// Without trap-ip, only the innermost frame may lack its offset.
					got := places(crash(t, withCalls, args, way.kind), 0)
					if got[0].offset = want[0].offset; !agree(got, want, way.kind) {
						t.Errorf("func-idx,ip gives %v, and Wasmtime\n%s", got[:min(len(got), wasmtimeDepth)], message)
					}

					// Go unwinds the wasm stack whenever it grows its own.
					if l.name == "Go" && way.kind == pith.TrapStackOverflow {
						return
					}
					if !slices.ContainsFunc(frames, func(f pith.Frame) bool {
						return filepath.Base(f.File) == filepath.Base(l.source) && f.Line > 0 &&
							strings.Contains(lines[f.Line-1], strconv.Quote(way.name))
					}) {
						t.Errorf("no frame is at the line that has %q:\n%v", way.name, pith.Trace{Frames: frames})
					}
				})
			}
		})
	}
}

// agree compares a whole stack with as much as Wasmtime keeps.
func agree(got, want []place, kind pith.TrapKind) bool {
	if len(want) == wasmtimeDepth {
		got = got[:min(len(got), wasmtimeDepth)]
	}
	if len(want) == 0 || len(got) != len(want) {
		return false
	}
	if kind == pith.TrapStackOverflow {
		// No instruction is at fault: each engine runs out of stack at a place of its own.
		return got[0].function == want[0].function && slices.Equal(got[1:], want[1:])
	}
	return slices.Equal(got, want)
}

func TestAFaultIsWasmtimes(t *testing.T) {
	testenv.NeedRuntime(t)
	module := must(wasm.StripCustom(c.compile(t)))
	img, wasmtime := ship(t, module, ""), newOracle(t, module)
	for _, way := range []string{"load", "store"} {
		_, message := wasmtime.crash(t, []string{"guest", way})
		want := regexp.MustCompile(`memory fault at .*`).FindString(message)
		if got := trapOf(t, img, way); want == "" || !strings.Contains(got.Error(), want) || got.Message() != "out of bounds memory access" {
			t.Errorf("got %v\nWasmtime says %s", got, message)
		}
	}
}
