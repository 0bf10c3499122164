package records

import (
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/trace"
)

var seeds = flag.Uint64("seeds", 100, "how many programs to generate")

var propertyModes = []mode{
	native,
	{frames: "per-function", features: exact},
	{frames: "per-call", features: exact},
	{frames: "per-function", features: exact + ",values,locals,bounds-checks"},
	{frames: "per-call", features: exact + ",values,locals", counts: true},
	{frames: "per-function", features: "func-idx,ip,values"},
	{frames: "per-call", features: "ip"},
	{frames: "per-function", features: "trap-ip"},
	{frames: "per-call", features: "func-idx"},
}

// firstGenerated is the index of $f0.
const firstGenerated = 6

// linked is two instances that call each other, one directly and one through the host.
type linked struct {
	*testing.T
	modes  map[string]mode // by build ID
	app    *pith.Instance
	fuel   *pith.Global
	memory *pith.Memory
}

type depthAndStamp struct{ Depth, Stamp int32 }

func link(t *testing.T, binaries [2][]byte, modes [2]mode) *linked {
	store := pith.NewStore(pith.Limits{})
	t.Cleanup(func() { store.Close() })
	shared := native.instantiate(t, `(module (memory (export "memory") 1) (global (export "fuel") (mut i32) (i32.const 0)))`, nil, pith.WithStore(store))
	l := &linked{T: t, modes: map[string]mode{}, fuel: shared.Global("fuel"), memory: shared.Memory()}
	reenter := func(c *pith.Caller, p depthAndStamp) (struct{}, error) {
		_, err := l.app.Call(c.Context(), "main", pith.I32(p.Depth), pith.I32(p.Stamp))
		return struct{}{}, err
	}
	e := env{
		"fuel": l.fuel, "memory": l.memory, "reenter": pith.HostFunc(reenter), "other": pith.HostFunc(reenter),
		"fail": pith.HostFunc(func(_ *pith.Caller, fail int32) (_ struct{}, err error) {
			if fail != 0 {
				err = errors.New("failed")
			}
			return struct{}{}, err
		}),
	}
	for i, m := range modes {
		img := m.compile(t, binaries[i])
		l.app, l.modes[img.BuildID()] = must(img.Instantiate(t.Context(), e.Imports(), pith.WithStore(store))), m
		e["other"] = l.app.Func("main")
	}
	return l
}

// run returns an empty trace if the fuel lasts.
func (l *linked) run(fuel int32) pith.Trace {
	if err := l.fuel.Set(pith.I32(fuel)); err != nil {
		l.Fatal(err)
	}
	_, err := l.app.Call(l.Context(), "main", pith.I32(0), pith.I32(-fuel))
	if trap, ok := errors.AsType[*pith.Trap](err); ok {
		return trap.Trace()
	} else if err != nil {
		l.Fatal(err)
	}
	return pith.Trace{}
}

// check requires a frame to have what its mode records, as native frames give it, and nothing else.
func (l *linked) check(got, want pith.Frame, innermost bool) error {
	m := l.modes[got.BuildID]
	if !want.Host && !m.has("func-idx") {
		want.Func, want.HasFunc = 0, false
	}
	// An instruction that a stub or the runtime carries out counts as a call too.
	if recorded := m.has("ip") && !want.Exact || m.has("trap-ip") && innermost; !recorded {
		want.Offset = 0
	}
	if got.Host != want.Host || got.Func != want.Func || got.HasFunc != want.HasFunc || got.Offset != want.Offset {
		return fmt.Errorf("want function %d at %#x", want.Func, want.Offset)
	}
	if !got.Host && m.has("values") != (got.Values != "") {
		return errors.New("values are not there exactly if they are recorded")
	}
	return nil
}

// values returns what the function at a depth has copied to memory, as a trace shows it.
func (l *linked) values(depth int, m mode) string {
	shadow, _ := l.memory.View(uint64(depth*shadowSize), shadowSize)
	word := func(i int) int32 { return int32(binary.LittleEndian.Uint32(shadow[4*i:])) }
	text := fmt.Sprintf("(%d, %d)", depth, word(0))
	if m.has("locals") {
		text += fmt.Sprintf(" {$2=%d, $3=%d, $4=%d}", word(1), word(2), word(3))
	}
	return text
}

func (l *linked) compare(got, want pith.Trace) error {
	if got.Message != want.Message || len(got.Frames) != len(want.Frames) {
		return errors.New("the traces differ")
	}
	depth := 0
	for i := len(got.Frames) - 1; i >= 0; i-- {
		f, reference := got.Frames[i], want.Frames[i]
		reference.Exact = reference.Exact && i == 0 // and not in the calls that it was inlined into
		if err := l.check(f, reference, i == 0); err != nil {
			return fmt.Errorf("frame %d: %w", i, err)
		}
		if f.Host || reference.Func < firstGenerated {
			continue
		}
		if values := l.values(depth, l.modes[f.BuildID]); f.Values != "" && f.Values != values {
			return fmt.Errorf("frame %d: want the values %s", i, values)
		}
		depth++
	}
	return nil
}

// Every store takes many traps in a row, so this also shows that a trap leaves no record behind.
func TestEveryModeGivesTheSameTrace(t *testing.T) {
	testenv.Slow(t)
	testenv.NeedRuntime(t)
	seen := map[string]int{}
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			binaries := [2][]byte{must(wat.Assemble(generate(random))), must(wat.Assemble(generate(random)))}
			reference := link(t, binaries, [2]mode{native, native})
			const mostFuel = 60
			reference.run(mostFuel)
			burnt := mostFuel - must(reference.fuel.Get()).I32()
			for _, m := range propertyModes {
				modes := [2]mode{propertyModes[random.IntN(len(propertyModes))], m}
				l := link(t, binaries, modes)
				for range 20 {
					fuel := 1 + random.Int32N(burnt+1)
					want := reference.run(fuel)
					got := l.run(fuel)
					if err := l.compare(got, want); err != nil {
						t.Fatalf("%v with fuel %d: %v\n%v\nnative:\n%v", modes, fuel, err, got, want)
					}
					tally(seen, want)
				}
			}
		})
	}
	t.Log(seen)
	for _, what := range []string{"inlined", "re-entry", "two images", "recursion", "failed", "out of bounds memory access", "undefined element"} {
		if seen[what] == 0 {
			t.Errorf("no trace had %q", what)
		}
	}
}

// tally counts what the traces have in them, so that the test cannot pass by trying nothing.
func tally(seen map[string]int, t pith.Trace) {
	seen[t.Message]++
	if len(t.Images) > 1 {
		seen["two images"]++
	}
	for i, f := range t.Frames {
		switch {
		case f.Inlined == trace.InlinedByPith:
			seen["inlined"]++
		case i > 0 && f.Host:
			seen["re-entry"]++
		case i > 0 && f.BuildID == t.Frames[i-1].BuildID && f.Func == t.Frames[i-1].Func:
			seen["recursion"]++
		}
	}
}
