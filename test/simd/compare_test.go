package simd

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/pithwasm/pith"
)

// An engine runs the functions of a module, by their names.
type engine struct {
	memory []byte
	call   func(name string, p, n int32)
}

func underPith(t *testing.T, binary []byte) engine {
	t.Helper()
	inst := instantiate(t, binary)
	memory, _ := inst.Memory().View(0, pith.PageSize)
	return engine{memory, func(name string, p, n int32) { must(inst.Call(t.Context(), name, pith.I32(p), pith.I32(n))) }}
}

// compare checks that each body writes the same bytes under Pith as under the reference.
func compare(t *testing.T, r *rand.Rand, bodies []string) {
	t.Helper()
	ours, theirs := underPith(t, module(bodies...)), reference(t, bodies)
	for at := outputSize; at < outputSize+rounds*inputSize; at += 16 {
		v := awkwardVector(r)
		copy(ours.memory[at:], v[:])
	}
	copy(theirs.memory, ours.memory)
	failures := 0
	for i, body := range bodies {
		for round := range int32(rounds) {
			p, n := outputSize+round*inputSize, r.Int32N(160)-16
			for _, e := range []engine{ours, theirs} {
				clear(e.memory[:outputSize])
				e.call(fmt.Sprint(i), p, n)
			}
			if got, want := ours.memory[:outputSize], theirs.memory[:outputSize]; !bytes.Equal(got, want) {
				t.Errorf("%s\nwith $n = %d and input %x...\n got %x\nwant %x",
					body, n, ours.memory[p:p+48], bytes.TrimRight(got, "\x00"), bytes.TrimRight(want, "\x00"))
				failures++
				break
			}
		}
		if failures == 5 {
			t.FailNow()
		}
	}
}
