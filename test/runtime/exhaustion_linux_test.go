//go:build amd64 || arm64

package runtime

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

const objectGuest = `(module (type $s (struct (field i32))) (memory 1)
	(func (export "load") (param i32) (result i32) (struct.get $s 0 (struct.new $s (local.get 0)))))`

// mapApart makes n mappings that the kernel cannot join, and returns a function that removes them.
func mapApart(t *testing.T, n int) (unmap func()) {
	t.Helper()
	page := os.Getpagesize()
	area := must(syscall.Mmap(-1, 0, n*page, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON))
	for i := 0; i < n; i += 2 {
		if err := syscall.Mprotect(area[i*page:][:page], syscall.PROT_READ); err != nil {
			t.Fatalf("the host can have only %d more mappings: %v", i, err)
		}
	}
	return func() { _ = syscall.Munmap(area) }
}

// leaveMappings has the host take all that the process may have but n.
func leaveMappings(t *testing.T, n int) (unmap func()) {
	most := must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile("/proc/sys/vm/max_map_count"))))))
	used, _ := usage()
	return mapApart(t, most-used-n)
}

// hostHasRoom does what Go would die of in a process that is full.
func hostHasRoom(t *testing.T) {
	t.Helper()
	mapApart(t, 2000)()
	startThreads(50)
	runtime.KeepAlive(make([]byte, 1<<30))
	if err := syscall.Munmap(must(syscall.Mmap(-1, 0, 1<<40, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON))); err != nil {
		t.Fatal(err)
	}
}

// fillProcess makes instances, and calls each, until one is refused.
func fillProcess(ctx context.Context, img *pith.Image) (instances []*pith.Instance, err error) {
	for err == nil {
		var inst *pith.Instance
		if inst, err = img.Instantiate(ctx, nil); err == nil {
			instances, err = append(instances, inst), invoke(ctx, inst, "load", pith.I32(0))
		}
	}
	return instances, err
}

func TestInstancesLeaveTheHostAReserveOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "its limit on mappings")
	testenv.Slow(t)
	isolated(t, func(t *testing.T) {
		withTemplate, _ := withData(8, "x", "")
		texts := []string{provider, objectGuest, withTemplate}
		if testenv.Guarded() { // Explicit code would go on with slices, which take no mappings.
			texts = append(texts, `(module (memory i64 1) (func (export "load") (param i32)))`)
		}
		defer leaveMappings(t, 12_000)()
		for _, text := range texts {
			img := compile(t, text)
			instances, err := fillProcess(t.Context(), img)
			wantIs(t, err, pith.ErrLimit)
			if hostHasRoom(t); len(instances) < 900 {
				t.Errorf("only %d instances fit: %v", len(instances), err)
			}
			for _, inst := range instances {
				inst.Close()
			}
		}
	})
}

func TestEmptyMemoriesCannotGrowIntoTheReserveWithGuardsOnAKernel(t *testing.T) {
	testenv.NeedGuards(t)
	testenv.NeedKernel(t, "its limit on mappings")
	isolated(t, func(t *testing.T) {
		const memories = 1000
		var growAll strings.Builder
		for i := range memories {
			fmt.Fprintf(&growAll, "(drop (memory.grow %d (i32.const 1)))", i)
		}
		img := compile(t, fmt.Sprintf(`(module %s (func (export "grow") %s) (func (export "start")))`, strings.Repeat("(memory 0)", memories), &growAll))
		defer leaveMappings(t, 6000)()
		var empty []*pith.Instance
		for range 3 {
			empty = append(empty, must(img.Instantiate(t.Context(), nil)))
			must(empty[len(empty)-1].Call(t.Context(), "start"))
		}
		_, err := fillProcess(t.Context(), compile(t, provider))
		wantIs(t, err, pith.ErrLimit)
		for _, inst := range empty {
			must(inst.Call(t.Context(), "grow"))
		}
		hostHasRoom(t)
	})
}

func TestAnImageCanBeOverwrittenInAFullProcessOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "its limit on mappings")
	isolated(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "app.pith")
		if err := os.WriteFile(path, edition(t, 1), 0o600); err != nil {
			t.Fatal(err)
		}
		inst := must(must(pith.Open(path, nil)).Instantiate(t.Context(), nil))
		must(inst.Call(t.Context(), "sum"))
		small := compile(t, provider)
		defer leaveMappings(t, 3000)()
		wantIs(t, errorOf(fillProcess(t.Context(), small)), pith.ErrLimit)
		if err := os.Truncate(path, 0); err != nil {
			t.Fatal(err)
		}
		if sum := must(inst.Call(t.Context(), "sum"))[0].I32(); sum != 3 {
			t.Errorf("the sum is %d", sum)
		}
	})
}

func TestFibersGoWithAStoreThatWasStoppedInACollection(t *testing.T) {
	isolated(t, func(t *testing.T) {
		text := strings.Replace(string(must(os.ReadFile("testdata/many-fibers.wat"))), "(i32.const 100000)", "(i32.const 300)", 1)
		text = strings.Replace(text, "(memory 1)", `(memory 1) (type $bytes (array i8))
			(func (export "collect") (drop (array.new_default $bytes (i32.const 0x4000_0000))))`, 1)
		img := compile(t, text)
		before, _ := usage()
		for asks := range int32(8) {
			inst := must(img.Instantiate(t.Context(), nil))
			must(inst.Call(t.Context(), "f"))
			ctx := &countdown{Context: t.Context()}
			ctx.left.Store(3 + asks)
			_ = invoke(ctx, inst, "collect") // It is stopped at one step after another, and in the end not at all.
			inst.Close()
		}
		if after, _ := usage(); after > before+300 {
			t.Errorf("%d mappings before, and %d after", before, after)
		}
	})
}

func TestOneGuestsFibersLeaveRoomForOthersOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "its limit on mappings")
	testenv.Slow(t)
	isolated(t, func(t *testing.T) {
		text := string(must(os.ReadFile("testdata/many-fibers.wat")))
		defer leaveMappings(t, 16_000)()
		for _, c := range []struct {
			mappings uint64
			cause    string
		}{{0, "Limits.Mappings is 10000"}, {math.MaxUint64, "vm.max_map_count"}} {
			inst := instantiate(t, text, nil, pith.WithLimits(pith.Limits{StackBytes: 96 << 10, Mappings: c.mappings}))
			err := invoke(t.Context(), inst, "f")
			wantTrap(t, err, pith.TrapOutOfMemory)
			if wantIs(t, err, pith.ErrLimit); !strings.Contains(err.Error(), c.cause) {
				t.Errorf("%v\ndoes not say %q", err, c.cause)
			}
			if hostHasRoom(t); c.mappings == 0 {
				must(instantiate(t, objectGuest, nil).Call(t.Context(), "load", pith.I32(0)))
			}
			inst.Close()
		}
	})
}

func TestFibersThatAreDroppedDoNotUseUpMappings(t *testing.T) {
	text := string(must(os.ReadFile("testdata/many-fibers.wat")))
	text = strings.Replace(text, "(table.set $keep (local.get $i)", "(table.set $keep (i32.rem_u (local.get $i) (i32.const 30))", 1)
	text = strings.Replace(text, "(i32.const 100000)", "(i32.const 1000)", 1)
	must(instantiate(t, text, nil, pith.WithLimits(pith.Limits{StackBytes: 96 << 10, Mappings: 100})).Call(t.Context(), "f"))
}

func TestAStoresSpaceIsLimitedWithGuardsOnAKernel(t *testing.T) {
	testenv.NeedGuards(t)
	testenv.NeedKernel(t, "thousands of reservations")
	memories := func(n int, kind string) string { return "(module" + strings.Repeat("(memory "+kind+" 0)", n) + ")" }
	for _, c := range []struct {
		text   string
		limits pith.Limits
		cause  string
	}{
		{memories(1000, "i32"), pith.Limits{}, ""},
		{memories(64, "i64"), pith.Limits{}, ""},
		{memories(1000, "i64"), pith.Limits{}, "Limits.AddressSpaceBytes"},
		{memories(2, "i32"), pith.Limits{AddressSpaceBytes: 10 << 30, Mappings: 14}, ""},
		{memories(2, "i32"), pith.Limits{AddressSpaceBytes: 10<<30 - 1}, "Limits.AddressSpaceBytes"},
		{memories(2, "i32"), pith.Limits{Mappings: 13}, "Limits.Mappings"},
		{objectGuest, pith.Limits{AddressSpaceBytes: 10 << 30}, "Limits.AddressSpaceBytes"},
	} {
		inst, err := compile(t, c.text).Instantiate(t.Context(), nil, pith.WithLimits(c.limits))
		if c.cause == "" {
			must(inst, err).Close()
		} else if wantIs(t, err, pith.ErrLimit); !strings.Contains(err.Error(), c.cause) {
			t.Errorf("with %+v, %q does not name %s", c.limits, err, c.cause)
		}
	}
	store := newStore(t, pith.Limits{Mappings: 7})
	must(store.NewMemory(pith.MemoryType{}))
	_, err := store.NewMemory(pith.MemoryType{})
	wantIs(t, err, pith.ErrLimit)
}

// residentKiB returns a figure of /proc/self/smaps_rollup.
func residentKiB(name string) (n int) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("/proc/self/smaps_rollup"))), "\n"+name+":")
	must(fmt.Sscan(rest, &n))
	return n
}

const toucher = `(module (memory %d)
	(func (export "touch") (param $at i32) (param $end i32) (param $step i32)
		(loop (i64.store (local.get $at) (i64.const 1))
			(br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (local.get $step))) (local.get $end)))))
	(func (export "grow") (drop (memory.grow (i32.const 64)))))`

func TestResidentMemoryFollowsWhatGuestsTouchOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "the pages that are resident")
	isolated(t, func(t *testing.T) {
		const mib = 1 << 20
		touch := func(inst *pith.Instance, from, to, step int32) {
			must(inst.Call(t.Context(), "touch", pith.I32(from), pith.I32(to), pith.I32(step)))
			must(inst.Call(t.Context(), "grow"))
		}
		small, large := compile(t, fmt.Sprintf(toucher, 64)), compile(t, fmt.Sprintf(toucher, 8192))
		before := residentKiB("Anonymous")
		for range 200 {
			touch(must(small.Instantiate(t.Context(), nil)), 3*mib, 0, 0)
		}
		// Having filled a little must not make all that it touches later cost more.
		inst := must(large.Instantiate(t.Context(), nil))
		for at := int32(2 * mib); at < 512*mib; at += 2 * mib {
			if touch(inst, at, 0, 0); at == 2*mib || at == 64*mib || at == 256*mib {
				touch(inst, at, at+4*mib, 4096)
			}
		}
		if grown := residentKiB("Anonymous") - before; grown > 48<<10 {
			t.Errorf("14 MiB of pages were touched, and %d KiB are resident", grown)
		}
	})
}

func TestAGuestThatFillsItsMemoryIsOfferedHugePagesOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "huge pages")
	inst := instantiate(t, fmt.Sprintf(toucher, 64), nil)
	for at := int32(0); at < 64<<20; at += 4 << 20 {
		must(inst.Call(t.Context(), "touch", pith.I32(at), pith.I32(at+4<<20), pith.I32(4096)))
		must(inst.Call(t.Context(), "grow"))
	}
	// Whether the kernel has any to give is not up to Pith. Over larger pages they are too large to want.
	_, err := os.Stat("/sys/kernel/mm/transparent_hugepage")
	if advised := flagsAt(wholeView(inst)[60<<20:]); strings.Contains(advised, " hg") != (err == nil && os.Getpagesize() == 4096) {
		t.Errorf("the end of the memory has the flags %q", advised)
	}
}

// flagsAt returns the kernel's flags for the mapping that holds the start of a view.
func flagsAt(view []byte) string {
	var address, start, end uint64
	must(fmt.Sscanf(fmt.Sprintf("%p", view), "0x%x", &address))
	for line := range strings.Lines(string(must(os.ReadFile("/proc/self/smaps")))) {
		if flags, ok := strings.CutPrefix(line, "VmFlags:"); ok && start <= address && address < end {
			return flags
		} else if !strings.HasSuffix(strings.Fields(line)[0], ":") {
			must(fmt.Sscanf(line, "%x-%x", &start, &end))
		}
	}
	return ""
}
