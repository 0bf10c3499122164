package vm

import (
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/exec"
)

// The guest loads every register and the bytes below its stack pointer from the value area, spins
// without touching the flags until it is told to stop, and then writes them all back.
func TestParkKeepsAllState(t *testing.T) {
	const (
		general, vectors, red, flags = 0, 32, 96, 112 // slots
		size                         = 114
		out, spin                    = size, 2 * size
	)
	free := []int{2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 19, 20, 21, 22, 23, 24, 25, 30}
	c := assemble(load(0, values, 8*flags), 0xd51b4200, subtract(2, sp, abi.RedZone)) // msr nzcv, x0
	for i := range abi.RedZone / 8 {
		c.emit(load(0, values, 8*(red+i)), store(0, 2, 8*i))
	}
	var spoiler code
	for i := range 32 {
		c.emit(loadVector(i, values, 8*(vectors+2*i)))
		spoiler.emit(0x6f00e400 | uint32(i)) // movi vi.2d, #0
	}
	for _, r := range free {
		c.emit(load(r, values, 8*(general+r)))
		spoiler.emit(0xd2800000 | uint32(r)) // mov xr, #0
	}
	// An emulator stops code only at the start of a block, so there x0 must be live too.
	c.emit(
		0xaa0103e0, // mov x0, x1
		load(1, 0, 8*spin),
		0xb4ffffe1, // cbz x1, back by one
		0xaa0003e1, // mov x1, x0
		0xd53b4200, // mrs x0, nzcv
		store(0, values, 8*(out+flags)))
	for _, r := range free {
		c.emit(store(r, values, 8*(out+general+r)))
	}
	for i := range 32 {
		c.emit(storeVector(i, values, 8*(out+vectors+2*i)))
	}
	c.emit(subtract(2, sp, abi.RedZone))
	for i := range abi.RedZone / 8 {
		c.emit(load(0, 2, 8*i), store(0, values, 8*(out+red+i)))
	}

	checkParks(t, c, spoiler, func(guest int) []uint64 {
		state := make([]uint64, size)
		for _, r := range free {
			state[general+r] = rand.Uint64()
		}
		for i := vectors; i < flags; i++ {
			state[i] = rand.Uint64()
		}
		state[flags] = 0x5 << (guest % 2) << 28
		return state
	})
}

const (
	push      = 0xf81f0fe0 // str x0, [sp, #-16]!
	backByOne = 0x17ffffff // b
)

var unreachable = assemble(aarch64.TrapInstruction(abi.TrapUnreachable))

func faultsThatAreTraps() map[string]trapTest {
	return map[string]trapTest{
		"the first udf": {unreachable, abi.TrapUnreachable},
		"the last udf":  {assemble(aarch64.TrapInstruction(abi.NumTraps - 1)), abi.NumTraps - 1},
		"push for ever": {assemble(push, backByOne), abi.TrapStackOverflow},
		"push by a tagged pointer": {
			// mov x2, sp; orr x2, x2, #1<<62; str x0, [x2, #-16]!
			assemble(0x910003e2, 0xb2420042, 0xf81f0c40, backByOne), abi.TrapStackOverflow,
		},
	}
}

var otherFaults = map[string]code{
	"null pointer":        assemble(0xd2800000, load(0, 0, 0)), // mov x0, #0
	"kernel's address":    assemble(0x928001e0, load(0, 0, 0)), // mov x0, #-16
	"zeros":               assemble(0),
	"unknown trap number": assemble(aarch64.TrapInstruction(abi.NumTraps)),
	"privileged":          assemble(0xd5381000), // mrs x0, sctlr_el1
}

// A call pushes nothing, so it is the host's entry that finds the stack full.
func TestOverflowAtTheHostsEntry(t *testing.T) {
	const callee = 100 // a slot
	s, f := instantiate(t, assemble(
		subtract(sp, sp, 16),
		load(values, aarch64.Context, int(abi.ContextStore)),
		load(aarch64.Reference, values, 8*callee),
		load(16, aarch64.Reference, abi.FuncRefEntry),
		0xd63f0200, // blr x16
		backByOne-4))
	calls := 0
	host := exec.Service(func(*exec.Thread) error { calls++; return nil })
	s.thread.Slots()[callee] = sys.AddressOf(&host)
	err := run(t.Context(), s, f)
	if stop, ok := errors.AsType[*Stop](err); !ok || stop.Trap != abi.TrapStackOverflow || stop.Stack.Len() != 1 || calls == 0 {
		t.Fatalf("got %#v after %d calls of %p, want an overflow in one frame", err, calls, &host)
	}
}
