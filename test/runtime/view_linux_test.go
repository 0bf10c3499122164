//go:build amd64 || arm64

package runtime

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"unsafe"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
)

func TestAViewThatOutlivesItsStoreFaultsOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "thousands of reservations")
	withTemplate, _ := withData(8, "x", "")
	var images []*pith.Image
	for _, text := range []string{provider, withTemplate, `(module (memory 2000))`, `(module (memory 20000))`, `(module (memory i64 3))`} {
		images = append(images, compile(t, text))
	}
	var stale [][]byte
	for round := range 300 {
		// Instances that are never viewed, and more at once than are pooled, must keep clear too.
		instances := make([]*pith.Instance, 1+round%3*50)
		for i := range instances {
			instances[i] = must(images[(round+i)%len(images)].Instantiate(t.Context(), nil))
		}
		for i := 0; i < len(stale); i += 1 + len(stale)/20 {
			if !isStale(stale[i]) || !isStale(stale[i][:1]) {
				t.Fatalf("in round %d, view %d can be used", round, i)
			}
		}
		stale = append(stale, wholeView(instances[0]))
		if isStale(stale[round]) {
			t.Fatal("a view of an open store faults")
		}
		for _, inst := range instances {
			inst.Close()
		}
	}
}

func TestViewsStayStaleWhenManyStoresCloseAtOnceWithGuardsOnAKernel(t *testing.T) {
	testenv.NeedGuards(t)
	testenv.NeedKernel(t, "thousands of reservations")
	img := compile(t, `(module (memory i64 1))`)
	var stale [][]byte
	for range 2 {
		instances := make([]*pith.Instance, 500) // more than a quarter of the address space
		for i := range instances {
			instances[i] = must(img.Instantiate(t.Context(), nil))
		}
		if i := slices.IndexFunc(stale, func(view []byte) bool { return !isStale(view) }); i >= 0 {
			t.Errorf("view %d can be used", i)
		}
		for _, inst := range instances {
			stale = append(stale, wholeView(inst))
			inst.Close()
		}
	}
}

func TestRetiredMemoriesDoNotPileUpOnAKernel(t *testing.T) {
	testenv.NeedKernel(t, "thousands of reservations")
	testenv.Slow(t)
	isolated(t, func(t *testing.T) {
		// Together these come to more than twice the address space. The last leave gaps that are too short for a lane.
		for text, count := range map[string]int{
			`(module (memory 30000))`: 20_000, `(module (memory i64 1000000))`: 4000, `(module (memory i64 270000))`: 4000,
		} {
			img := compile(t, text)
			for range count {
				inst := must(img.Instantiate(t.Context(), nil))
				wholeView(inst)[0] = 1
				inst.Close()
			}
		}
		if mappings, _ := usage(); mappings > 5000 {
			t.Errorf("%d mappings are left", mappings)
		}
	})
}

func TestWhatAHostDoesToAViewEndsWithItsStore(t *testing.T) {
	const size = pith.PageSize
	secret := bytes.Repeat([]byte("secret!!"), size/8)
	path := filepath.Join(t.TempDir(), "database")
	if err := os.WriteFile(path, secret, 0o600); err != nil {
		t.Fatal(err)
	}
	file := must(os.OpenFile(path, os.O_RDWR, 0))
	defer file.Close()
	mapOver := func(protection, flags int, descriptor uintptr) func([]byte) error {
		return func(view []byte) error {
			_, _, errno := syscall.Syscall6(syscall.SYS_MMAP, uintptr(unsafe.Pointer(&view[0])), size,
				uintptr(protection), uintptr(flags|syscall.MAP_FIXED), descriptor, 0)
			if errno != 0 {
				return errno
			}
			return nil
		}
	}
	for name, meddle := range map[string]func([]byte) error{
		"shared file":  mapOver(syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED, file.Fd()),
		"private file": mapOver(syscall.PROT_READ, syscall.MAP_PRIVATE, file.Fd()),
		"no access":    mapOver(syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON, ^uintptr(0)),
		"read only":    func(view []byte) error { return syscall.Mprotect(view, syscall.PROT_READ) },
	} {
		for _, pages := range []int{3, 8, 80} {
			t.Run(fmt.Sprint(name, "/", pages), func(t *testing.T) {
				text, contents := withData(pages, "x", "")
				img := compile(t, text)
				for range 4 {
					inst := soil(t, img, contents, 0)
					if err := meddle(wholeView(inst)[size : 2*size]); err != nil {
						t.Fatal(err)
					}
					inst.Close()
				}
				if !bytes.Equal(must(os.ReadFile(path)), secret) || bytes.Contains(must(os.ReadFile("/proc/self/maps")), []byte(path)) {
					t.Error("the file has been written to, or is still mapped")
				}
			})
		}
	}
}
