package components

import (
	"flag"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/component/fuse"
	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/internal/wire"
	"github.com/pithwasm/pith/test/runner"
	"github.com/pithwasm/pith/test/wast"
)

// These scripts have, between them, every instruction with an index that joining changes.
var joinedScripts = flag.String("joined", `^(array|array_(copy|fill|init_.*|new_.*)|block|br_on_cast|bulk|call_indirect|call_ref|cont|global|`+
	`memory_(copy0|fill0|grow|init0|size)|ref_(cast|func|null|test)|resume_throw|return_call.*|select|simd_(load|store)(|8_lane)|start|struct|`+
	`table_(fill|get|grow|set|size)|throw_ref|try_(catch|table))\.wast$`, "run the core scripts that match this inside components")

// decoy has things of every sort, of types that nothing else has. Its memory is the first, unless the other's code is longer.
var decoy = `(module (type (struct (field v128))) (type (func (param v128 i32 v128)))
  (memory 0 0) (table 0 0 externref) (global v128 (v128.const i64x2 0 0)) (tag (type 1)) (elem externref) (data "")
  (func (type 1) ` + strings.Repeat("nop ", 1000) + "))"

// afterADecoy is a build.Decoder. It joins a module that imports nothing to another, which moves all of its
// indexes, and then gives the result the module's own exports and start function.
func afterADecoy(binary []byte, meter *budget.Meter) (*wasm.Module, error) {
	m, err := wasm.DecodeMetered(binary, meter)
	if err != nil || len(m.Imports) > 0 || len(m.Bodies) == 0 {
		return m, err
	}
	first, err := wat.Assemble(decoy)
	if err != nil {
		return nil, err
	}
	const header, moduleSection, instances = "\x00asm\x0d\x00\x01\x00", 1, "\x02\x07\x02\x00\x00\x00\x00\x01\x00"
	whole := wire.AppendBytes(append(wire.AppendBytes(append([]byte(header), moduleSection), first), moduleSection), binary)
	joined, err := fuse.Decode(append(whole, instances...), meter)
	if err != nil {
		return m, nil // The script expects a module's error.
	}
	described, err := manifest.Decode(joined.Manifest, len(joined.Exports))
	if err != nil || len(described.Branches) > 0 {
		return m, err
	}
	if joined.HasStart = described.Start != 0; joined.HasStart {
		joined.Start = wasm.FuncIndex(joined.Exports[described.Start-1].Index)
	}
	joined.Manifest, joined.Exports = nil, slices.Clone(m.Exports)
	for i, e := range m.Exports {
		in := wasm.Instr{Op: [...]wasm.Opcode{wasm.OpCall, wasm.OpTableGet, wasm.OpMemorySize, wasm.OpGlobalGet, wasm.OpThrow}[e.Kind], Index: e.Index}
		joined.Parts[1].Renumber(&in)
		joined.Exports[i].Index = in.Index
	}
	for i := range joined.Imports { // Nothing calls the intrinsics.
		joined.Imports[i].Module, joined.Imports[i].Name, joined.Funcs[i] = "spectest", "print_i32", joined.Funcs[manifest.Fail]
	}
	return joined, nil
}

func TestCoreScriptsPassWhenTheirModulesAreJoined(t *testing.T) {
	testenv.NeedRuntime(t)
	paths, _ := filepath.Glob(filepath.Join(testenv.Spec(t), "[cls]*", "*.wast")) // core, legacy-exceptions and stack-switching
	paths = slices.DeleteFunc(paths, func(path string) bool { return !regexp.MustCompile(*joinedScripts).MatchString(filepath.Base(path)) })
	if len(paths) == 0 {
		testenv.Skip(t, "there are no core scripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			commands, err := wast.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if counts, failures, err := runner.Run(build.WithDecoder(t.Context(), afterADecoy), commands, runner.Options{}); err != nil || counts.Failed > 0 {
				t.Errorf("%s: %v: %v %.1000s", path, counts, err, fmt.Sprint(failures))
			}
		})
	}
}
