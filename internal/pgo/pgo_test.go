package pgo

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"testing"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat"
)

// program has a function with an indirect call and a branch, after some others, and with data at an address.
func program(t testing.TB, before string, address int) *wasm.Module {
	t.Helper()
	binary, err := wat.Assemble(fmt.Sprintf(`(module (memory 1) (table funcref (elem $a $b)) %s
		(func $a) (func $b nop)
		(func (param i32) (if (i32.load (i32.const %d)) (then (call_indirect (local.get 0))))))`, before, address))
	if err != nil {
		t.Fatal(err)
	}
	m, err := wasm.Decode(binary)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// record returns the file of a run in which the last function was called 10 times, and called $b in 7 of them.
func record(m *wasm.Module) []byte {
	table, last := NewTable(m, nil), wasm.FuncIndex(len(m.Funcs)-1)
	copy(table.Words[table.CounterAt(last, 0)/CounterSize:], []uint64{10, 10, 7})
	copy(table.Words[(table.BucketsAt(last, 0)+BucketSize)/CounterSize:], []uint64{1, 7})
	return table.Encode()
}

func TestCountsFollowFunctionsThatMove(t *testing.T) {
	file, err := Decode("old", record(program(t, "", 2000)))
	if err != nil {
		t.Fatal(err)
	}
	p, err := Match(program(t, "(func unreachable)", 3000), []*File{file, file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := &Counts{Counters: []uint64{20, 20, 14}, Callees: []Callee{{Func: 2, Count: 14}}}
	if p.Changed != 1 || p.Funcs[0] != nil || p.Funcs[1].Calls() != 0 || !reflect.DeepEqual(p.Funcs[3], want) {
		t.Errorf("%d changed, and the counts are %v, %v and %v", p.Changed, p.Funcs[0], p.Funcs[1], p.Funcs[3])
	}
}

func TestAnyDamageIsFound(t *testing.T) {
	contents := record(program(t, "", 2000))
	for i := range contents {
		contents[i] ^= 1
		_, flipErr := Decode("flipped", contents)
		contents[i] ^= 1
		if _, cutErr := Decode("cut", contents[:i]); flipErr == nil || cutErr == nil {
			t.Errorf("at byte %d, a flip gives %v and a cut %v", i, flipErr, cutErr)
		}
	}
}

// FuzzFile mends the checksum, so that what lies behind it is reached.
func FuzzFile(f *testing.F) {
	m := program(f, "", 2000)
	contents := record(m)
	f.Add(contents[:len(contents)-sha256.Size])
	f.Fuzz(func(t *testing.T, body []byte) {
		sum := sha256.Sum256(body)
		file, err := Decode("fuzzed", append(body[:len(body):len(body)], sum[:]...))
		if err != nil {
			return
		}
		p, err := Match(m, []*File{file}, nil)
		if err != nil || p.Funcs[2] == nil {
			return
		}
		if n := len(p.Funcs[2].Counters); n != 0 && n != 3 {
			t.Errorf("a function of 3 counters has %d", n)
		}
	})
}
