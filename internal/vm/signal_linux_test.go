//go:build amd64 || arm64

package vm

import (
	"errors"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/vm/exec"
)

// checkParks runs guests that load a state from the value area, spin while the slot at twice its length is
// zero, and write it back after itself. At each park the spoiler runs, in a store of its own.
func checkParks(t *testing.T, body, spoiler code, newState func(guest int) []uint64) {
	t.Helper()
	// Several guests at once change threads, and overwrite what the others leave in the registers.
	for i := range 2 * runtime.GOMAXPROCS(0) {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			s, f := instantiate(t, body)
			want, slots := newState(i), s.thread.Slots()
			spin := 2 * len(want)
			clear(slots[:spin+1])
			copy(slots[:], want)

			parks := 0
			s.thread.SetSampler(func(*callstack.Segment) {
				other, f := instantiate(t, spoiler)
				if err := run(t.Context(), other, f); err != nil {
					t.Error(err)
				}
				if parks++; parks == 5 {
					slots[spin] = 1
				}
			})
			if err := run(t.Context(), s, f); err != nil {
				t.Fatal(err)
			}
			if got := slots[len(want):spin]; !slices.Equal(got, want) {
				t.Errorf("after %d parks the state is\n%x\nnot\n%x", parks, got, want)
			}
		})
	}
}

type trapTest struct {
	body code
	want abi.Trap
}

func TestFaultsThatAreTraps(t *testing.T) {
	for name, test := range faultsThatAreTraps() {
		t.Run(name, func(t *testing.T) {
			s, f := instantiate(t, test.body)
			for range 2 {
				err := run(t.Context(), s, f)
				if stop, ok := errors.AsType[*Stop](err); !ok || stop.Trap != test.want || stop.Stack.Len() != 1 {
					t.Fatalf("got %#v, want %q in one frame", err, test.want)
				}
			}
		})
	}
}

func TestOtherFaultsAreInternalErrors(t *testing.T) {
	for name, body := range otherFaults {
		t.Run(name, func(t *testing.T) {
			s, f := instantiate(t, body)
			err := run(t.Context(), s, f)
			if _, isStop := errors.AsType[*Stop](err); err == nil || isStop || !strings.Contains(err.Error(), "internal error") {
				t.Errorf("got %v, want an internal error", err)
			}
			if err := run(t.Context(), s, f); !errors.Is(err, exec.ErrSpent) {
				t.Errorf("the next call gave %v", err)
			}
		})
	}
}

func TestHandlerFindsCodeInAnyBlockOfTheList(t *testing.T) {
	for range 200 {
		s, f := instantiate(t, unreachable)
		if _, ok := errors.AsType[*Stop](run(t.Context(), s, f)); !ok {
			t.Fatal("no trap")
		}
	}
}

func TestFramePointersLeadFromAGuestIntoGo(t *testing.T) {
	const most = 10
	var names []string
	// Each walk goes one further, since one that went past the goroutine's start would fault.
	for n := 1; n <= most && !slices.Contains(names, "testing.tRunner"); n++ {
		s, f := instantiate(t, copyReturnAddresses(n))
		if err := run(t.Context(), s, f); err != nil {
			t.Fatalf("after %q: %v", names, err)
		}
		names = names[:0] // A park adds a frame, so no two walks need agree.
		for _, address := range s.thread.Slots()[:n] {
			names = append(names, runtime.FuncForPC(uintptr(address-1)).Name())
		}
	}
	// A guest that was parked goes on from finish.
	if got := strings.Join(names, " "); !regexp.MustCompile(`exec\.enter .*\.(runAt|finish) .*\.Run .*\.` + t.Name() + ` testing\.tRunner`).MatchString(got) {
		t.Errorf("the chain is %s", got)
	}
}
