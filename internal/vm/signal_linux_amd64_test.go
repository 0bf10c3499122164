package vm

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/testenv"
)

func TestParkKeepsAllState(t *testing.T) {
	t.Run("xmm", func(t *testing.T) { checkState(t, 16) })
	if sys.HasAVX() {
		t.Run("ymm", func(t *testing.T) { checkState(t, 32) })
	}
}

func TestParkKeepsAllStateWithoutAVX(t *testing.T) {
	cmd := testenv.Command(t, os.Args[0], "-test.v", "-test.run=^TestParkKeepsAllState$")
	cmd.Env = append(os.Environ(), "GODEBUG=cpu.avx=off")
	out, err := cmd.CombinedOutput()
	if err != nil || !bytes.Contains(out, []byte("PASS: TestParkKeepsAllState/xmm")) || bytes.Contains(out, []byte("/ymm")) {
		t.Errorf("%v\n%s", err, out)
	}
}

// The guest loads every register and its red zone from the value area, spins without touching the
// flags until it is told to stop, and then writes them all back.
func checkState(t *testing.T, vectorSize int) {
	const (
		gprs, vectors, red, flags, gs = 0, 16, 80, 96, 97 // slots
		size                          = 98
		out, spin                     = size, 2 * size
		arithmeticFlags               = 0x8d5
	)
	free := []byte{0, 2, 3, 6, 7, 8, 9, 10, 11, 12, 13}
	var c code
	c.move(opLoad, rax, r14, 8*gs)
	c.emit(0xf3, 0x48, 0x0f, 0xae, 0xd8) // wrgsbase rax
	c.move(opLoad, rax, r14, 8*flags)
	c.emit(0x50, 0x9d) // push rax; popf
	for i := range 16 {
		c.move(opLoad, rax, r14, 8*(red+i))
		c.move(opStore, rax, rsp, -8-8*i)
		c.moveVector(opLoad, byte(i), vectorSize, 8*(vectors+4*i))
	}
	for _, r := range free {
		c.move(opLoad, r, r14, 8*(gprs+int(r)))
	}
	loop := len(c)
	c.move(opLoad, rcx, r14, 8*spin)
	c.emit(0xe3, byte(loop-len(c)-2)) // jrcxz loop
	for _, r := range free {
		c.move(opStore, r, r14, 8*(out+gprs+int(r)))
	}
	for i := range 16 {
		c.move(opLoad, rax, rsp, -8-8*i)
		c.move(opStore, rax, r14, 8*(out+red+i))
		c.moveVector(opStore, byte(i), vectorSize, 8*(out+vectors+4*i))
	}
	c.emit(0x9c, 0x58, 0x25, arithmeticFlags&0xff, arithmeticFlags>>8, 0, 0) // pushf; pop rax; and eax, arithmeticFlags
	c.move(opStore, rax, r14, 8*(out+flags))
	c.emit(0xf3, 0x48, 0x0f, 0xae, 0xc8) // rdgsbase rax
	c.move(opStore, rax, r14, 8*(out+gs))

	spoiler := code{0x31, 0xc0, 0xf3, 0x48, 0x0f, 0xae, 0xd8} // GS base = 0
	for i := range byte(16) {
		spoiler.moveVector(opLoad, i, vectorSize, 0)
	}
	checkParks(t, c, spoiler,
		func(guest int) []uint64 {
			state := make([]uint64, size)
			for _, r := range free {
				state[gprs+int(r)] = rand.Uint64()
			}
			for i := vectors; i < flags; i++ {
				if (i-vectors)%4 < vectorSize/8 {
					state[i] = rand.Uint64()
				}
			}
			state[flags], state[gs] = uint64(guest%2*arithmeticFlags), rand.Uint64()>>20
			return state
		})
}

var unreachable = x86.AppendTrap(nil, abi.TrapUnreachable)

func faultsThatAreTraps() map[string]trapTest {
	minInt32 := code{0xb8, 0, 0, 0, 0x80, 0x99} // mov eax, 1<<31; cdq
	highOnly := code{0x49, 0xb9, 0, 0, 0, 0, 1, 0, 0, 0}
	return map[string]trapTest{
		"ud2":                   {x86.AppendTrap(nil, abi.TrapUnreachable), abi.TrapUnreachable},
		"ud1":                   {x86.AppendTrap(nil, abi.TrapSignature), abi.TrapSignature},
		"div ecx, zero":         {code{0x31, 0xc9, 0xf7, 0xf1}, abi.TrapDivideByZero},
		"idiv ecx, overflow":    {slices.Concat(minInt32, code{0x83, 0xc9, 0xff, 0xf7, 0xf9}), abi.TrapIntegerOverflow},
		"idiv r9d, low is zero": {slices.Concat(minInt32, highOnly, code{0x41, 0xf7, 0xf9}), abi.TrapDivideByZero},
		"div r9, low is zero":   {slices.Concat(minInt32, highOnly, code{0x4c, 0x89, 0xca, 0x49, 0xf7, 0xf1}), abi.TrapIntegerOverflow},
		"push for ever":         {code{0x50, 0xeb, 0xfd}, abi.TrapStackOverflow},
	}
}

var otherFaults = map[string]code{
	"null pointer":          {0x31, 0xc0, 0x8b, 0x00},
	"non-canonical address": {0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x8b, 0x00},
	"invalid opcode":        {0x06},
	"unknown trap number":   {0x0f, 0xb9, 0xff},
	"division by memory":    {0x6a, 0x00, 0xf7, 0x34, 0x24},
}
