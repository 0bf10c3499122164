package vm

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/vm/exec"
)

// The guest loads every register and its red zone from the value area, spins without touching the
// flags until it is told to stop, and then writes them all back.
func TestParkKeepsAllState(t *testing.T) {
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
		c.moveVector(opLoad, byte(i), 8*(vectors+4*i))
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
		c.moveVector(opStore, byte(i), 8*(out+vectors+4*i))
	}
	c.emit(0x9c, 0x58) // pushf; pop rax
	c.move(opStore, rax, r14, 8*(out+flags))
	c.emit(0xf3, 0x48, 0x0f, 0xae, 0xc8) // rdgsbase rax
	c.move(opStore, rax, r14, 8*(out+gs))

	// Several guests at once change threads, and overwrite what the others leave in the registers.
	for i := range 2 * runtime.GOMAXPROCS(0) {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			s, f := instantiate(t, c)
			var want [size]uint64
			for _, r := range free {
				want[gprs+int(r)] = rand.Uint64()
			}
			for i := vectors; i < flags; i++ {
				want[i] = rand.Uint64()
			}
			want[flags], want[gs] = uint64(i%2*arithmeticFlags), rand.Uint64()>>20
			slots := s.thread.Slots()
			clear(slots[:spin+1])
			copy(slots[:], want[:])

			parks := 0
			s.thread.SetSampler(func(*callstack.Segment) {
				other, f := instantiate(t, code{0x31, 0xc0, 0xf3, 0x48, 0x0f, 0xae, 0xd8, 0xc5, 0xfc, 0x77}) // GS base = 0; vzeroall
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
			slots[out+flags] &= arithmeticFlags
			if got := slots[out : out+size]; !slices.Equal(got, want[:]) {
				t.Errorf("after %d parks the state is\n%x\nnot\n%x", parks, got, want)
			}
		})
	}
}

func TestFaultsThatAreTraps(t *testing.T) {
	minInt32 := code{0xb8, 0, 0, 0, 0x80, 0x99} // mov eax, 1<<31; cdq
	highOnly := code{0x49, 0xb9, 0, 0, 0, 0, 1, 0, 0, 0}
	for name, test := range map[string]struct {
		body code
		want abi.Trap
	}{
		"ud2":                   {x86.AppendTrap(nil, abi.TrapUnreachable), abi.TrapUnreachable},
		"ud1":                   {x86.AppendTrap(nil, abi.TrapSignature), abi.TrapSignature},
		"div ecx, zero":         {code{0x31, 0xc9, 0xf7, 0xf1}, abi.TrapDivideByZero},
		"idiv ecx, overflow":    {slices.Concat(minInt32, code{0x83, 0xc9, 0xff, 0xf7, 0xf9}), abi.TrapIntegerOverflow},
		"idiv r9d, low is zero": {slices.Concat(minInt32, highOnly, code{0x41, 0xf7, 0xf9}), abi.TrapDivideByZero},
		"div r9, low is zero":   {slices.Concat(minInt32, highOnly, code{0x4c, 0x89, 0xca, 0x49, 0xf7, 0xf1}), abi.TrapIntegerOverflow},
		"push for ever":         {code{0x50, 0xeb, 0xfd}, abi.TrapStackOverflow},
	} {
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
	for name, body := range map[string]code{
		"null pointer":          {0x31, 0xc0, 0x8b, 0x00},
		"non-canonical address": {0x48, 0xb8, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x8b, 0x00},
		"invalid opcode":        {0x06},
		"unknown trap number":   {0x0f, 0xb9, 0xff},
		"division by memory":    {0x6a, 0x00, 0xf7, 0x34, 0x24},
	} {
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
		s, f := instantiate(t, x86.AppendTrap(nil, abi.TrapUnreachable))
		if _, ok := errors.AsType[*Stop](run(t.Context(), s, f)); !ok {
			t.Fatal("no trap")
		}
	}
}
