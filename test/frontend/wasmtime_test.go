//go:build cgo

package frontend

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
)

// engineWithout returns an engine that accepts WebAssembly 3.0 and threads, less some features.
func engineWithout(t testing.TB, off wasm.Features) *wasmtime.Engine {
	c := wasmtime.NewConfig()
	for feature, set := range map[wasm.Features]func(bool){
		wasm.FeatureSIMD:               c.SetWasmSIMD,
		wasm.FeatureRelaxedSIMD:        c.SetWasmRelaxedSIMD,
		wasm.FeatureTailCalls:          c.SetWasmTailCall,
		wasm.FeatureFunctionReferences: c.SetWasmFunctionReferences,
		wasm.FeatureExceptions:         c.SetWasmExceptions,
		wasm.FeatureGC:                 c.SetWasmGC,
		wasm.FeatureMemory64:           c.SetWasmMemory64,
		wasm.FeatureMultiMemory:        c.SetWasmMultiMemory,
		wasm.FeatureThreads:            c.SetWasmThreads,
		wasm.FeatureWideArithmetic:     c.SetWasmWideArithmetic,
	} {
		set(off&feature == 0)
	}
	engine := wasmtime.NewEngineWithConfig(c)
	t.Cleanup(engine.Close)
	return engine
}

// A feature that is flagged in error would quietly turn spec assertions into refusals, and one
// that is missed would reach a compiler that does not expect it.
func TestFeaturesAgreeWithWasmtime(t *testing.T) {
	modules := specModules(t, "core")
	for _, off := range []wasm.Features{
		^wasm.Features2,
		wasm.FeatureSIMD | wasm.FeatureRelaxedSIMD,
		wasm.FeatureRelaxedSIMD,
		wasm.FeatureTailCalls | wasm.FeatureFunctionReferences | wasm.FeatureGC,
		wasm.FeatureExceptions,
		wasm.FeatureGC,
		wasm.FeatureMemory64,
		wasm.FeatureMultiMemory,
	} {
		engine := engineWithout(t, off)
		for _, m := range modules {
			features, err := validate(m.binary)
			// Wasmtime cannot turn extended constants off, and files part of them under GC.
			if err != nil || features&wasm.FeatureExtendedConst != 0 {
				continue
			}
			err = wasmtime.ModuleValidate(engine, m.binary)
			if mentions(err, "rec group usage") && !slices.ContainsFunc(decode(t, m.binary).Types, isInGroup) {
				continue // a group of one is only another way to spell a plain type
			}
			if (err != nil) != (features&off != 0) {
				t.Errorf("%s uses %v, but without %v Wasmtime says: %v", m.place, features, off, err)
			}
		}
	}
}

func isInGroup(t wasm.SubType) bool { return t.GroupLen > 1 }

func mentions(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

func TestMutantsAgreeWithWasmtime(t *testing.T) {
	testenv.Slow(t)
	const perModule = 40
	engine, random := engineWithout(t, 0), rand.New(rand.NewPCG(1, 2))
	var valid, invalid int
	for _, m := range specModules(t, "core") {
		for i := 0; i < perModule && len(m.binary) > 8; i++ {
			mutant := mutate(m.binary, random)
			features, ours := validate(mutant)
			if features&(wasm.FeatureLegacyExceptions|wasm.FeatureStackSwitching|wasm.FeatureCustomPageSizes) != 0 {
				continue // Wasmtime lacks them, or its Go binding does
			}
			switch theirs := wasmtime.ModuleValidate(engine, mutant); {
			case ours == nil && theirs == nil:
				valid++
			case ours != nil && theirs != nil:
				invalid++
			case mentions(ours, "needs custom descriptors"):
				// Wasmtime accepts their kind of import, which WebAssembly 3.0 does not have.
			default:
				t.Errorf("a mutant of %s: Pith says %v, and Wasmtime %v\n%.200x", m.place, ours, theirs, mutant)
			}
		}
	}
	t.Logf("agreed on %d valid and %d invalid mutants", valid, invalid)
}

// mutate changes one byte after the header.
func mutate(binary []byte, random *rand.Rand) []byte {
	mutant := slices.Clone(binary)
	body := mutant[8:]
	switch b := &body[random.IntN(len(body))]; random.IntN(4) {
	case 0:
		*b = byte(random.Uint32())
	case 1:
		*b ^= 1 << random.IntN(8)
	case 2:
		*b += byte(random.IntN(7) - 3)
	default:
		*b = body[random.IntN(len(body))]
	}
	return mutant
}

// Each row of the table of operations is checked by assembling its name in a function of its type.
func TestOperationsAgreeWithWasmtime(t *testing.T) {
	engine := engineWithout(t, 0)
	for op := range wasm.NumOpcodes {
		params, result, ok := op.Signature()
		if !ok {
			continue
		}
		var header, body string
		for i, p := range params {
			header += fmt.Sprintf("(param %v)", p)
			body += fmt.Sprintf("local.get %d ", i)
		}
		if result.Kind != 0 {
			header += fmt.Sprintf("(result %v)", result)
		}
		// Package wat takes its opcodes from the table under test, so Wasmtime must assemble the same.
		text := fmt.Sprintf("(memory 1 1 shared) (func %s %s %v %s)", header, body, op, sampleImmediates(op))
		assemblesAlike(t, op.String(), text)
		binary := assemble(t, text)
		if err := wasmtime.ModuleValidate(engine, binary); err != nil {
			t.Errorf("%v: %v", op, err)
		}
		if _, err := validate(binary); err != nil {
			t.Errorf("%v: %v", op, err)
		}
		in := instructions(t, decode(t, binary), 0)[len(params)]
		if size := op.AccessSize(); in.Op != op || size != 0 && size != 1<<in.Align {
			t.Errorf("%v, of size %d, was read as %v with natural alignment %d", op, size, in.Op, 1<<in.Align)
		}
	}
}

func sampleImmediates(op wasm.Opcode) string {
	switch name := op.String(); {
	case op == wasm.OpV128Const:
		return "i64x2 0 0"
	case op == wasm.OpI8x16Shuffle:
		return strings.Repeat(" 31", 16)
	case strings.HasSuffix(name, ".const"), strings.HasSuffix(strings.TrimRight(name, "_su"), "_lane"):
		return "1"
	}
	return ""
}
