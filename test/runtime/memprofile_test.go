package runtime

import (
	"bytes"
	"maps"
	"math"
	"path/filepath"
	"strings"
	"testing"

	format "github.com/google/pprof/profile"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/profile"
)

// In $pair, the two allocations share a limit check. $small is inlined.
const allocatingProgram = `(module
	(type $cell (struct (field anyref)))
	(type $wide (struct (field i64 i64 i64 anyref)))
	(type $bytes (array (mut i8)))
	(tag $oops (param i32))
	(memory 1 6)
	(global $kept (mut anyref) (ref.null any))
	(global $last (mut anyref) (struct.new $cell (ref.null any)))
	(func $small (result anyref) (struct.new $cell (ref.null any)))
	(func $pair (global.set $last (struct.new $wide (i64.const 1) (i64.const 2) (i64.const 3) (call $small))))
	(func $keep (global.set $kept (struct.new $cell (global.get $kept))))
	(func $buffer (param i32) (global.set $last (array.new_default $bytes (local.get 0))))
	(func $run (export "run") (param $n i32)
		(loop $again
			(call $pair) (call $keep) (call $buffer (i32.const 200))
			(br_if $again (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
	(func $large (export "large") (call $buffer (i32.const 100000)))
	(func $fail (export "fail") (block $caught (try_table (catch_all $caught) (throw $oops (i32.const 1)))))
	(func $grow (export "grow") (param i32) (drop (memory.grow (local.get 0)))))`

// siteTotals is the objects and bytes that were allocated, and then those that are live.
type siteTotals [4]int64

// stopMemory returns the totals of each "type: stack".
func stopMemory(t *testing.T, recording *profile.Memory) map[string]siteTotals {
	t.Helper()
	var data bytes.Buffer
	if err := recording.Stop(&data); err != nil {
		t.Fatal(err)
	}
	sites := map[string]siteTotals{}
	for _, sample := range must(format.Parse(&data)).Sample {
		names := []string{sample.Label["type"][0] + ":"}
		for _, location := range sample.Location {
			for _, line := range location.Line {
				names = append(names, line.Function.Name)
			}
		}
		u := sites[strings.Join(names, " ")]
		for i := range u {
			u[i] += sample.Value[i]
		}
		sites[strings.Join(names, " ")] = u
	}
	return sites
}

func collect(t *testing.T, store *pith.Store) {
	t.Helper()
	if err := store.Collect(); err != nil {
		t.Fatal(err)
	}
}

func TestAMemoryProfileAtRateOneIsExact(t *testing.T) {
	const n, page = 5000, 1 << 16
	store := newStore(t, pith.Limits{})
	recording := must(profile.StartMemory(1))
	inst := instantiate(t, allocatingProgram, nil, pith.WithStore(store))
	must(inst.Call(t.Context(), "run", pith.I32(n)))
	must(inst.Call(t.Context(), "large"))
	must(inst.Call(t.Context(), "fail"))
	for _, pages := range []int32{2, 0, 3, 1} { // The last fails.
		must(inst.Call(t.Context(), "grow", pith.I32(pages)))
	}
	collect(t, store)
	want := map[string]siteTotals{
		"struct: host function": {1, 8, 0, 0},
		"cell: small pair run":  {n, 8 * n, 0, 0},
		"wide: pair run":        {n, 32 * n, 0, 0},
		"cell: keep run":        {n, 8 * n, n, 8 * n},
		"bytes: buffer run":     {n, 208 * n, 0, 0},
		"bytes: buffer large":   {1, 100008, 1, 100008},
		"memory.grow: grow":     {2, 5 * page, 2, 5 * page},
	}
	got := stopMemory(t, recording)
	if thrown := got["exception: fail"]; thrown[0] != 1 || thrown[2] != 0 {
		t.Errorf("exceptions: %v", thrown)
	}
	// The size of an exception, and what else a throw allocates, are the runtime's own.
	maps.DeleteFunc(got, func(site string, _ siteTotals) bool { return strings.HasSuffix(site, ": fail") })
	if !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestAMemoryProfileIsWithinItsStatisticalError(t *testing.T) {
	const n, rate = 2_000_000, 4096
	store := newStore(t, pith.Limits{})
	inst := instantiate(t, allocatingProgram, nil, pith.WithStore(store))
	recording := must(profile.StartMemory(rate))
	must(inst.Call(t.Context(), "run", pith.I32(n)))
	collect(t, store)
	got := stopMemory(t, recording)
	for site, size := range map[string]float64{"cell: small pair run": 8, "wide: pair run": 32, "cell: keep run": 8, "bytes: buffer run": 208} {
		// Each object is sampled or not, independently. Six deviations are passed once in 500 million runs.
		chance := 1 - math.Exp(-size/rate)
		margin := 6 * math.Sqrt(n*(1-chance)/chance)
		u := got[site]
		if math.Abs(float64(u[0])-n) > margin || math.Abs(float64(u[1])-n*size) > margin*size {
			t.Errorf("%s: %d objects of %d bytes, want %d ± %.0f of %v each", site, u[0], u[1], n, margin, size)
		}
		if kept := site == "cell: keep run"; kept && u[2] != u[0] || !kept && float64(u[2]) > 1+1/chance {
			t.Errorf("%s: %d of %d objects are live", site, u[2], u[0])
		}
	}
}

func TestAMemoryProfileTakesNamesFromADebugFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.pith")
	if err := compile(t, allocatingProgram).Save(path, nil); err != nil {
		t.Fatal(err)
	}
	img := must(pith.Open(path, nil))
	defer img.Close()
	for _, want := range []string{"$t1:", "wide: pair run"} {
		recording := must(profile.StartMemory(1))
		inst := must(img.Instantiate(t.Context(), nil))
		must(inst.Call(t.Context(), "run", pith.I32(3)))
		inst.Close()
		if want != "$t1:" {
			if err := img.LoadDebugFile(path + ".debug"); err != nil {
				t.Fatal(err)
			}
		}
		if got := stopMemory(t, recording); got[want] != (siteTotals{3, 96, 0, 0}) {
			t.Errorf("no 3 freed objects for %q in %v", want, got)
		}
	}
}

func TestMemoryProfilesFollowOneAnother(t *testing.T) {
	inst := instantiate(t, allocatingProgram, nil)
	if _, err := profile.StartMemory(-1); err == nil {
		t.Error("a negative rate is accepted")
	}
	for range 2 {
		recording := must(profile.StartMemory(1))
		if _, err := profile.StartMemory(1); err == nil {
			t.Error("two profiles are recorded at once")
		}
		must(inst.Call(t.Context(), "large"))
		if got := stopMemory(t, recording); len(got) != 1 || got["bytes: buffer large"][0] != 1 {
			t.Errorf("got %v", got)
		}
		if recording.Stop(new(bytes.Buffer)) == nil {
			t.Error("a profile stops twice")
		}
		must(inst.Call(t.Context(), "run", pith.I32(10)))
	}
}
