package differential

import (
	"bytes"
	"context"
	"encoding/binary"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the seed of the first program")
	programs  = flag.Uint64("programs", 400, "how many programs to generate")
)

const (
	callsPerExport = 6
	maxFailures    = 10
	// hang is far longer than any program runs if it is compiled correctly.
	hang = time.Minute
)

func TestGeneratedPrograms(t *testing.T) {
	testenv.NeedRuntime(t)
	seen, failures := make(tally), 0
	for seed := *firstSeed; seed < *firstSeed+*programs; seed++ {
		p := generate(seed)
		err := inBothEngines(t.Context(), p, func(ours, theirs instance) error {
			return compareExports(ours, theirs, p, seed, seen)
		})
		if err == nil {
			continue
		}
		path := filepath.Join(t.ArtifactDir(), fmt.Sprintf("%d.wat", seed))
		if err := os.WriteFile(path, []byte(p.text), 0o666); err != nil {
			t.Fatal(err)
		}
		t.Errorf("-seed %d (%d bytes of text, which -artifacts keeps): %v", seed, len(p.text), err)
		if failures++; failures == maxFailures {
			t.FailNow()
		}
	}
	t.Logf("%d programs agreed; their calls ended in %v", int(*programs)-failures, seen)
}

// tally counts calls by how they ended.
type tally map[string]int

func (t tally) add(o outcome) {
	if o.trap == 0 {
		t["return"]++
	} else {
		t[o.trap.String()]++
	}
}

func inBothEngines(ctx context.Context, p program, run func(ours, theirs instance) error) error {
	ctx, cancel := context.WithTimeout(ctx, hang)
	defer cancel()
	module, err := wasmtime.Wat2Wasm(p.text)
	if err != nil {
		return err
	}
	theirs, err := startWasmtime(module, p.hosts)
	if err != nil {
		return fmt.Errorf("in Wasmtime: %w", err)
	}
	defer theirs.close()
	ours, err := startPith(ctx, module, p.hosts)
	if err != nil {
		return err
	}
	defer ours.close()
	return run(ours, theirs)
}

// compareExports calls each export, with arguments and memory that the seed chooses.
func compareExports(ours, theirs instance, p program, seed uint64, seen tally) error {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	for range callsPerExport {
		for _, e := range p.exports {
			g.scribble(ours.memory())
			copy(theirs.memory(), ours.memory())
			o, err := compareCall(ours, theirs, e.name, convert(e.params, g.argument))
			if err != nil {
				return err
			}
			seen.add(o)
			if _, err := compareCall(ours, theirs, "globals", nil); err != nil {
				return err
			}
		}
	}
	return nil
}

func compareCall(ours, theirs instance, name string, args []number) (outcome, error) {
	want, err := theirs.call(name, args)
	if err != nil {
		return want, fmt.Errorf("in Wasmtime: %w", err)
	}
	got, err := ours.call(name, args)
	if err == nil && got.String() != want.String() {
		err = fmt.Errorf("got %v, want %v", got, want)
	}
	if err == nil {
		err = compareMemory(ours.memory(), theirs.memory())
	}
	if err != nil {
		return want, fmt.Errorf("calling %q with %v: %w", name, args, err)
	}
	return want, nil
}

func compareMemory(got, want []byte) error {
	if bytes.Equal(got, want) {
		return nil
	}
	if len(got) != len(want) {
		return fmt.Errorf("memory has %d bytes, want %d", len(got), len(want))
	}
	at := 0
	for bytes.Equal(got[at:at+16], want[at:at+16]) {
		at += 16
	}
	return fmt.Errorf("memory at %d is %x, want %x", at, got[at:at+16], want[at:at+16])
}

func (g *generator) argument(t valType) number {
	switch t {
	case i32:
		return number{t, uint64(uint32(pick(g, g.integerBits(), g.Int64N(8))))}
	case i64:
		return number{t, uint64(g.integerBits())}
	}
	return floatNumber(t, g.floatValue())
}

// scribble puts awkward numbers where pointers point, and at the end of the first page.
func (g *generator) scribble(memory []byte) {
	for _, part := range [][]byte{memory[:pointerLimit+256], memory[pith.PageSize-64 : pith.PageSize]} {
		for ; len(part) > 0; part = part[8:] {
			bits := uint64(g.integerBits())
			if g.oneIn(4) {
				bits = pick(g, math.Float64bits(g.floatValue()), uint64(math.Float32bits(float32(g.floatValue()))))
			}
			binary.LittleEndian.PutUint64(part, bits)
		}
	}
}
