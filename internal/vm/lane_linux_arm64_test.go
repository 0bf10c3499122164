package vm

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
)

const boardExtent = 1 << 39

// fill returns as many memories as fit, each in a store of its own.
func fill(t *testing.T) (memories []*Memory) {
	t.Helper()
	for {
		s := NewStore(Limits{})
		m, err := s.NewMemory(wasm.Limits{Min: 1}, nil)
		if err != nil {
			if s.Close(); !errors.Is(err, limit.Err) {
				t.Fatal(err)
			}
			return memories
		}
		memories = append(memories, m)
	}
}

func closeAll(memories []*Memory) {
	for _, m := range memories {
		m.Store().Close()
	}
}

// hostHasRoom maps nearly all of the host's reserve, in pieces as Go's heap would.
func hostHasRoom(t *testing.T) {
	t.Helper()
	for range 28 {
		piece, err := syscall.Mmap(-1, 0, 1<<30, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = syscall.Munmap(piece) }()
	}
}

func TestAnAddressSpaceOf39Bits(t *testing.T) {
	testenv.Slow(t)
	const setting = "QEMU_RESERVED_VA=512G"
	if sys.Extent() != boardExtent && !slices.Contains(os.Environ(), setting) {
		cmd := exec.CommandContext(t.Context(), testenv.Tool(t, "qemu-aarch64"), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), setting)
		out, err := cmd.CombinedOutput()
		if t.Logf("%s", out); err != nil {
			t.Error(err)
		}
		return
	}
	if sys.Extent() != boardExtent {
		t.Fatalf("the extent is %#x", sys.Extent())
	}

	memories := fill(t)
	if t.Logf("%d memories fit", len(memories)); len(memories) < 108 {
		t.Error("that is too few")
	}
	hostHasRoom(t)

	// Each of these leaves a retired page in the middle of what was its lane.
	var retired []uint64
	for _, m := range memories {
		retired = append(retired, sys.AddressOf(&m.View()[0]))
	}
	closeAll(memories)
	memories = fill(t)
	if t.Logf("%d fit after those were viewed", len(memories)); len(memories) < 75 {
		t.Error("that is too few")
	}
	hostHasRoom(t)
	for _, address := range retired[len(retired)-30:] {
		if slices.ContainsFunc(memories, func(m *Memory) bool { return address-m.state.Base < m.space.span }) {
			t.Errorf("a memory can reach %#x, which was among the last to be retired", address)
		}
	}
	closeAll(memories)

	// What is idle makes way for a memory of another size, but one store cannot have all of it.
	s := NewStore(Limits{})
	defer s.Close()
	for i := range 4 {
		if _, err := s.NewMemory(wasm.Limits{Is64: true}, nil); (i < 3) != (err == nil) {
			t.Errorf("64-bit memory %d: %v", i, err)
		}
	}
}
