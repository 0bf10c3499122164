//go:build cgo

package differential

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/bytecodealliance/wasmtime-go/v48"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/fuel"
)

var onlyFuel = flag.Bool("fuel", false, "build every program with fuel, in place of one in seven")

// countsFuel shares no factor with sourceOf, so that each source has such programs.
func countsFuel(seed uint64) bool { return *onlyFuel || seed%7 == 3 }

// showsNaNs reports whether a generator need not hide the bits of computed NaNs.
func showsNaNs(seed uint64) bool { return countsFuel(seed) && seed%11 < 5 }

// fuelReferences lack Winch, which makes no NaN canonical.
var fuelReferences = []reference{
	newReference("Cranelift with fuel", func(c *wasmtime.Config) error {
		c.SetCraneliftFlag("regalloc_algorithm", "single_pass")
		return deterministic(c)
	}),
	newReference(decider+" with fuel", func(c *wasmtime.Config) error { return errors.Join(deterministic(c), c.SetTarget("pulley64")) }),
}

func deterministic(c *wasmtime.Config) error {
	c.SetConsumeFuel(true)
	c.SetCraneliftNanCanonicalization(true)
	return nil
}

func (w *wasmtimeInstance) swapFuel(amount uint64) (uint64, error) {
	left, err := w.store.GetFuel()
	return left, errors.Join(err, w.store.SetFuel(amount))
}

type fuelCheck struct{ seed uint64 }

// check adds fuel to the builds. The program counts its own instructions first. Each build must then do the same with just enough
// fuel, and agree with Wasmtime; must fail with too little; and must agree with the other builds wherever the fuel ends.
func (f fuelCheck) check(ctx context.Context, p program, builds []build) (reference string, endings []outcome, err error) {
	p.Metering, p.Calls = byEngine, slices.Clone(p.Calls)
	for i := range p.Calls {
		p.Calls[i].Fuel = ampleFuel
	}
	for i := range builds {
		builds[i].options.Fuel, builds[i].options.CanonicalNaNs = true, p.showsNaNs
	}
	counts, err := p.countItself(ctx)
	if err != nil {
		return "", nil, fmt.Errorf("counting by itself: %w", err)
	}
	rationed := p
	rationed.Calls = ration(rand.New(rand.NewPCG(f.seed, 3)), p.Calls, counts)
	ours, err := rationed.runAlike(ctx, builds)
	if err != nil {
		return "", nil, err
	}
	if err = rationed.compareCounts(ours, counts); err != nil {
		return "", nil, fmt.Errorf("build %s: %w", builds[0], err)
	}
	p.Calls = p.Calls[:max(len(p.Calls)-1, 0)] // those that had enough
	for _, r := range fuelReferences {
		if err = verdict(err, p.confirmFuel(r, ours)); err == nil {
			return r.name, convert(ours, func(e effect) outcome { return e.Call.Outcome }), nil
		}
	}
	return "", nil, fmt.Errorf("build %s, %w", builds[0], err)
}

func (p program) countItself(ctx context.Context) (_ []effect, err error) {
	p.Metering = byItself
	if p.binary, err = fuel.Counted(p.binary); err == nil && p.support != nil {
		p.support, err = fuel.Counted(p.support)
	}
	if err != nil {
		return nil, err
	}
	return build{options: pith.CompileOptions{NoDebugInfo: true, CanonicalNaNs: p.showsNaNs}, unverified: true}.runHere(ctx, p)
}

// ration gives all calls but the last enough fuel, and that one too little. Then it repeats them with any amount.
func ration(random *rand.Rand, calls []call, counts []effect) []call {
	rationed := slices.Concat(calls, calls)
	for i, e := range counts {
		switch needed := e.Call.FuelUsed; {
		case i == len(calls)-1 && needed > 1:
			rationed[i].Fuel = pick(random, needed-1, 1+random.Uint64N(needed-1))
		case e.Call.Outcome.Trap == 0 && random.IntN(2) == 0:
			rationed[i].Fuel = needed
		}
		rationed[len(calls)+i].Fuel = 1 + random.Uint64N(e.Call.FuelUsed+1)
	}
	return rationed
}

// runAlike returns the effects that all builds have, and that code for this machine has if they are for another.
func (p program) runAlike(ctx context.Context, builds []build) ([]effect, error) {
	first := builds[0]
	if !isEmulated() {
		builds = builds[1:]
	} else {
		first.name, first.options.CPU = "for this machine", ""
	}
	want, err := first.runHere(ctx, p)
	if err != nil {
		return nil, fmt.Errorf("build %s: %w", first, err)
	}
	for _, b := range builds {
		got, err := b.run(ctx, p)
		if err == nil {
			err = errors.Join(p.compare(got, want), p.compareFuel(got, want, func(outcome) bool { return true }))
		}
		if err != nil {
			return nil, fmt.Errorf("build %s, against %s: %w", b, first, err)
		}
	}
	return want, nil
}

// compareFuel is for the calls whose outcomes it is told to consider.
func (p program) compareFuel(got, want []effect, considers func(outcome) bool) error {
	for i, c := range p.Calls {
		if got, want := got[i].Call, want[i].Call; considers(want.Outcome) && got.FuelUsed != want.FuelUsed {
			return fmt.Errorf("call %d, of %q with %v, used %d of %d fuel, want %d", i, c.Name, c.Args, got.FuelUsed, c.Fuel, want.FuelUsed)
		}
	}
	return nil
}

// compareCounts checks the calls that a program has counted itself. One that traps may pay for more than it has run.
func (p program) compareCounts(got, counts []effect) error {
	for i, e := range counts {
		c, got, want := p.Calls[i], got[i].Call, e.Call
		ok := got.FuelUsed == want.FuelUsed && got.Outcome.equal(want.Outcome)
		switch {
		case want.Outcome.Trap != 0:
			ok = got.Outcome.Trap != 0 && got.FuelUsed >= min(want.FuelUsed, c.Fuel)
		case c.Fuel < want.FuelUsed:
			ok = got.Outcome.Trap == pith.TrapOutOfFuel && got.FuelUsed == c.Fuel
		}
		if !ok {
			return fmt.Errorf("call %d, of %q with %v, used %d of %d fuel for %v; by its own count it needs %d for %v",
				i, c.Name, c.Args, got.FuelUsed, c.Fuel, got.Outcome, want.FuelUsed, want.Outcome)
		}
	}
	return nil
}

func (p program) confirmFuel(r reference, ours []effect) error {
	theirs, err := p.run(r.start)
	if err == nil {
		err = p.compare(ours, theirs)
	}
	if err == nil && !wasmtimeForgetsFuel(p.binary) {
		err = p.compareFuel(ours, theirs, func(o outcome) bool { return o.Trap == 0 })
	}
	if err != nil {
		return fmt.Errorf("against %s: %w", r.name, err)
	}
	return nil
}

// wasmtimeForgetsFuel reports whether a valid module has a call after which Wasmtime 48 goes on with the count that it had before.
func wasmtimeForgetsFuel(binary []byte) bool {
	m, _ := wasm.Decode(binary)
	var r wasm.Reader
	for f := m.Imported[wasm.ExternFunc]; int(f) < len(m.Funcs); f++ {
		for _ = r.ResetBody(m, wasm.FuncIndex(f)); r.More(); {
			if in, _ := r.Next(); in.Op == wasm.OpCallRef || in.Op == wasm.OpTryTable {
				return true
			}
		}
	}
	return false
}

// These are why wasmtimeForgetsFuel exists, and what docs/fuel.md says of Wasmtime.
func TestWhereWasmtimeCountsOtherwise(t *testing.T) {
	testenv.NeedRuntime(t)
	for _, c := range []struct {
		body           string
		fuel           uint64
		ours, wasmtime string
	}{
		{"(call $work)", 100, "6 used", "6 used"},
		{"(call_ref $v (ref.func $work))", 100, "7 used", "3 used"},
		{"(block (try_table (catch_all 0) (call $throw)))", 100, "10 used", "3 used"},
		{"(drop (i32.eqz (i32.const 1)))", 2, "ran out", "2 used"},
		{"", 1, "1 used", "ran out"},
	} {
		binary, err := wat.Assemble(`(module (memory (export "memory") 0) (type $v (func)) (tag $e) (elem declare func $work)
			(func $work (drop (i32.add (i32.const 1) (i32.const 2)))) (func $throw (call $work) (throw $e))
			(func (export "f") ` + c.body + `))`)
		p := program{binary: binary, Stateless: true, Metering: byEngine, Calls: []call{{Name: "f", Fuel: c.fuel}}}
		ours, ourErr := build{options: pith.CompileOptions{Fuel: true}}.run(t.Context(), p)
		theirs, theirErr := p.run(fuelReferences[1].start)
		if err = errors.Join(err, ourErr, theirErr); err != nil {
			t.Fatal(err)
		}
		describe := func(o observation) string {
			if o.Outcome.Trap == pith.TrapOutOfFuel {
				return "ran out"
			}
			return fmt.Sprint(o.FuelUsed, " used")
		}
		if ours, theirs := describe(ours[0].Call), describe(theirs[0].Call); ours != c.ours || theirs != c.wasmtime {
			t.Errorf("%s: Pith %s and Wasmtime %s, want %s and %s", c.body, ours, theirs, c.ours, c.wasmtime)
		}
	}
}
