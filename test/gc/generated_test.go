package gc

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/pithwasm/pith"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first generated program")
	programs  = flag.Uint64("programs", 16, "how many programs to generate")
	printText = flag.Bool("print", false, "print each generated program")
)

// An outcome is all that a call of main shows.
type outcome struct {
	hash int64
	trap []place
}

const callsOfMain = 6

func TestGeneratedPrograms(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*programs; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			text := generate(seed)
			if *printText {
				fmt.Println(text)
			}
			binary := assemble(t, text)
			o := newOracle(t, binary)
			var want []outcome
			for n := range int32(callsOfMain) {
				trap := o.call("main", n)
				want = append(want, outcome{o.instance.GetExport(o.store, "hash").Global().Get(o.store).I64(), trap})
			}

			native := compile(t, binary, pith.CompileOptions{})
			tiny := compile(t, binary, pith.CompileOptions{Frames: "per-function", CallStackFeatures: []string{"func-idx,ip,trap-ip"}})
			checkOutcomes(t, "plainly", instantiate(t, native, false), want)
			checkOutcomes(t, "collecting at every allocation", instantiate(t, native, true), want)
			checkOutcomes(t, "with recorded frames", instantiate(t, tiny, true), want)
		})
	}
}

func checkOutcomes(t *testing.T, how string, inst *pith.Instance, want []outcome) {
	t.Helper()
	for n, w := range want {
		_, err := inst.Call(t.Context(), "main", pith.I32(int32(n)))
		got := outcome{hash: must(inst.Global("hash").Get()).I64()}
		if trap, ok := errors.AsType[*pith.Trap](err); ok {
			got.trap = places(trap)
		} else if err != nil {
			t.Fatalf("%s, call %d: %v", how, n, err)
		}
		if got.hash != w.hash || !slices.Equal(got.trap, w.trap) {
			t.Fatalf("%s, call %d gives %v, and Wasmtime %v\n%v", how, n, got, w, err)
		}
	}
}
