//go:build amd64 || arm64

package runtime

import (
	"errors"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/sys/denied"
	"github.com/pithwasm/pith/internal/testenv"
)

// processSize returns the process's address space and its resident memory.
func processSize() (reserved, resident uint64) {
	fields, page := strings.Fields(string(must(os.ReadFile("/proc/self/statm")))), uint64(os.Getpagesize())
	return must(strconv.ParseUint(fields[0], 10, 64)) * page, must(strconv.ParseUint(fields[1], 10, 64)) * page
}

// deny sets what the machine seems to lack, until the test ends.
func deny(t *testing.T, names ...string) {
	before := denied.List
	t.Cleanup(func() { denied.List = before })
	denied.List = names
}

func TestAHundredThousandInstancesOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "its limit on mappings")
	testenv.Slow(t)
	isolated(t, func(t *testing.T) {
		// Huge pages that nobody has asked for would make all of every memory resident.
		const setTHPDisable = 41
		if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, setTHPDisable, 1, 0, 0, 0, 0); errno != 0 {
			t.Fatal(errno)
		}
		img := compileWith(t, "explicit", `(module (memory 1)
			(func (export "swap") (param i32) (result i32) (i32.load (i32.const 8)) (i32.store (i32.const 8) (local.get 0))))`)
		instances := make([]*pith.Instance, 100_000)
		for i := range instances {
			instances[i] = must(img.Instantiate(t.Context(), nil))
			must(instances[i].Call(t.Context(), "swap", pith.I32(int32(i))))
			instances[i].Memory().View(0, 1)
		}
		// Closing every other one would split any mappings that the kernel has joined.
		for _, first := range []int{0, 1} {
			hostHasRoom(t)
			if _, resident := processSize(); resident > 4<<30 {
				t.Errorf("%d MiB are resident", resident>>20)
			}
			for i := first; i < len(instances); i += 2 {
				if got := must(instances[i].Call(t.Context(), "swap", pith.I32(0)))[0].I32(); got != int32(i) {
					t.Fatalf("instance %d holds %d", i, got)
				}
				instances[i].Close()
			}
		}
		if mappings, _ := usage(); mappings > 1000 {
			t.Errorf("%d mappings are left", mappings)
		}
	})
}

const hoarder = `(module (type $bytes (array i8)) (type $link (struct (field (ref null $link)) (field (ref $bytes))))
	(memory 1) (global $list (mut (ref null $link)) (ref.null $link))
	(func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
	(func (export "hoard") (param $n i32)
		(loop $more
			(global.set $list (struct.new $link (global.get $list) (array.new $bytes (local.get $n) (i32.const 1000))))
			(br_if $more (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
	(func (export "sum") (result i32) (local $l (ref null $link)) (local $sum i32)
		(local.set $l (global.get $list))
		(block $end (loop $more
			(local.set $sum (i32.add (local.get $sum) (array.get_u $bytes (struct.get $link 1 (br_on_null $end (local.get $l))) (i32.const 999))))
			(local.set $l (struct.get $link 0 (local.get $l)))
			(br $more)))
		(local.get $sum))
	(func (export "forget") (global.set $list (ref.null $link))))`

func wantHoard(t *testing.T, inst *pith.Instance, n int32) {
	t.Helper()
	var want int32
	for i := range n {
		want += (i + 1) & 0xff
	}
	if got := must(inst.Call(t.Context(), "sum"))[0].I32(); got != want {
		t.Errorf("the sum is %d, want %d", got, want)
	}
}

func TestAGuestCanFillASmallAddressSpaceOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "its limit on address space")
	for name, lacking := range map[string][]string{"in place": nil, "portably": {denied.Linux}, "moving": {denied.Plots}} {
		t.Run(strings.ReplaceAll(name, " ", "_"), func(t *testing.T) {
			isolated(t, func(t *testing.T) {
				deny(t, lacking...)
				reserved, _ := processSize()
				limit := reserved + 1<<30
				if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
					t.Fatal(err)
				}
				inst := instantiate(t, hoarder, nil)
				wantIs(t, invoke(t.Context(), inst, "hoard", pith.I32(-1)), pith.ErrLimit)
				must(inst.Call(t.Context(), "forget"))
				must(inst.Call(t.Context(), "hoard", pith.I32(100_000)))
				wantHoard(t, inst, 100_000)
				inst.Close()

				inst = instantiate(t, hoarder, nil)
				for before := int32(0); before != -1; {
					before = must(inst.Call(t.Context(), "grow", pith.I32(16)))[0].I32()
				}
				if size := inst.Memory().Size() >> 20; size < 100 || size < 600 && name != "moving" {
					t.Errorf("the memory stopped at %d MiB", size)
				}
				ballast = make([]byte, 30<<20) // The host has room.
			})
		})
	}
}

var ballast []byte

func TestExplicitCodeReservesAboutWhatItUsesOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "what it has reserved")
	isolated(t, func(t *testing.T) {
		for text, most := range map[string]uint64{grower: 1 << 20, hoarder: 75 << 20} {
			const count = 1000
			img := compileWith(t, "explicit", text)
			must(img.Instantiate(t.Context(), nil))
			before, _ := processSize()
			for range count {
				must(must(img.Instantiate(t.Context(), nil)).Call(t.Context(), "grow", pith.I32(1)))
			}
			if after, _ := processSize(); (after-before)/count > most {
				t.Errorf("each instance reserves %d KiB, want at most %d", (after-before)/count>>10, most>>10)
			}
		}
	})
}

func TestAMemoryGrowsInPlaceUntilSomethingIsInItsWayOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "mapping an address that is asked for")
	deny(t)
	inst := must(compileWith(t, "explicit", grower).Instantiate(t.Context(), nil))
	defer inst.Close()
	first := wholeView(inst)
	must(inst.Memory().Grow(40))
	if &wholeView(inst)[0] != &first[0] {
		t.Fatal("it has moved")
	}
	// Without MAP_FIXED, the kernel takes an address only if it is free.
	wanted := uintptr(unsafe.Pointer(&first[0])) + 80*pith.PageSize
	got, _, errno := syscall.Syscall6(syscall.SYS_MMAP, wanted, pith.PageSize, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON, ^uintptr(0), 0)
	if errno != 0 || got != wanted {
		t.Fatalf("asking for %#x gave %#x and %v", wanted, got, errno)
	}
	defer syscall.Syscall(syscall.SYS_MUNMAP, got, pith.PageSize, 0) //nolint:errcheck // It is the test's own.
	must(inst.Call(t.Context(), "grow", pith.I32(50)))
	first[16] = 'w'
	if got := must(inst.Call(t.Context(), "load", pith.I32(16)))[0].I32(); got != 'k' || string(first[16:20]) != "wept" {
		t.Errorf("the guest reads %q, and the old view %q", got, first[16:20])
	}
	must(inst.Call(t.Context(), "load", pith.I32(91*pith.PageSize-1)))
}

func TestAStoreOfExplicitCodeTakesCodeWithGuards(t *testing.T) {
	testenv.NeedGuards(t)
	deny(t)
	store := newStore(t, pith.Limits{})
	explicit := must(compileWith(t, "explicit", hoarder).Instantiate(t.Context(), nil, pith.WithStore(store)))
	must(explicit.Call(t.Context(), "hoard", pith.I32(5000)))
	view := wholeView(explicit)
	img := compileWith(t, "guard", `(module (import "env" "memory" (memory 1)) (type $s (struct (field i32)))
		(func (export "load") (param i32) (result i32) (struct.get $s 0 (struct.new $s (i32.load8_u (local.get 0)))))
		(func (export "null") (param (ref null $s)) (result i32) (struct.get $s 0 (local.get 0))))`)
	guarded := must(img.Instantiate(t.Context(), env{"memory": explicit.Memory()}.Imports(), pith.WithStore(store)))

	wantHoard(t, explicit, 5000)
	must(explicit.Call(t.Context(), "grow", pith.I32(100)))
	view[7] = 9
	if got := must(guarded.Call(t.Context(), "load", pith.I32(7)))[0].I32(); got != 9 {
		t.Errorf("guarded code reads %d", got)
	}
	must(guarded.Call(t.Context(), "load", pith.I32(101*pith.PageSize-1)))
	for _, address := range []int32{101 * pith.PageSize, 1 << 30, -1} {
		wantTrap(t, invoke(t.Context(), guarded, "load", pith.I32(address)), pith.TrapMemoryBounds)
	}
	wantTrap(t, invoke(t.Context(), guarded, "null", pith.AnyRef(nil)), pith.TrapNullReference)

	slice := must(store.NewMemoryFrom(pith.MemoryType{Min: 1}, pith.SliceAllocator))
	_, imported := img.Instantiate(t.Context(), env{"memory": slice}.Imports(), pith.WithStore(store))
	_, defined := compileWith(t, "guard", grower).Instantiate(t.Context(), nil, pith.WithMemoryAllocator(pith.SliceAllocator))
	for _, err := range []error{imported, defined} {
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "explicit checks") {
			t.Errorf("guarded code with a slice: %v", err)
		}
	}
}
