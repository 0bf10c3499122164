//nolint:unused // The linter does not see that assembly code calls step.
package singlestep

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/exec"
)

// A process cannot set a trap flag on itself here. Instead the guest's code is made not executable, so no
// instruction can run without a fault. At the first fault the guest is parked. At the second, when it has
// been resumed, a copy of the instruction runs in the slot, which then jumps to the next one.

// A slot's instruction goes on to the jump to Next, or branches to the jump to Taken.
type slot struct {
	Instruction uint32
	Jumps       [4]uint32
	_           [3]uint32
	Next, Taken uint64
	// Literal is for the instruction to load.
	Literal [2]uint64
}

// The distances from a slot's instruction, in instructions.
const toTaken, toLiteral = 3, 12

// jumps go by x27, which no guest uses: "ldr x27, Next; br x27; ldr x27, Taken; br x27".
var jumps = [4]uint32{0x580000fb, 0xd61f0360, 0x580000fb, 0xd61f0360}

type span struct{ start, size uint64 }

// The handler's variables.
var (
	theSlot *slot
	code    []span
	// parked is where the guest was last parked, until that instruction has run.
	parked uint64
	// misaligned is a place at which the stack pointer was no multiple of 16, which an emulator lets pass.
	misaligned uint64
)

// Run calls f, and steps through the code that the store has by now. No other store may run that meanwhile,
// and the guest must not trap.
func Run(store *pith.Store, f func()) error {
	if err := exec.HandleSignals(); err != nil {
		return err
	}
	page, err := syscall.Mmap(-1, 0, int(sys.PageSize), syscall.PROT_READ|syscall.PROT_WRITE|syscall.PROT_EXEC, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return err
	}
	theSlot, code, parked, misaligned = sys.At[slot](sys.AddressOf(&page[0])), nil, 0, 0
	theSlot.Jumps = jumps
	for _, c := range (*vm.Store)(store).Thread().Walker.Codes() {
		code = append(code, span{c.Address, uint64(len(c.Bytes))})
	}
	defer handle(syscall.SIGSEGV)()
	if err = protectCode(syscall.PROT_READ); err == nil {
		f()
	}
	if misaligned != 0 {
		err = fmt.Errorf("the stack is misaligned at %#x, in the code %#x", misaligned, code)
	}
	return errors.Join(err, protectCode(syscall.PROT_READ|syscall.PROT_EXEC), syscall.Munmap(page))
}

func protectCode(protection int) (err error) {
	for _, c := range code {
		start := c.start &^ (sys.PageSize - 1)
		err = errors.Join(err, syscall.Mprotect(sys.Bytes(start, c.start+c.size-start), protection))
	}
	return err
}

// registers is the kernel's struct sigcontext, after its first field.
type registers struct {
	x      [31]uint64
	sp, pc uint64
}

// step is the handler's work, on the signal stack. It returns the signal to pass on, or zero.
//
//go:nosplit
//go:norace
func step(r *registers) syscall.Signal {
	inGuest := false
	for _, c := range code {
		inGuest = inGuest || r.pc-c.start < c.size
	}
	switch {
	case !inGuest:
		return syscall.SIGSEGV
	case r.pc != parked:
		parked = r.pc
		return syscall.SIGPROF
	}
	parked = 0
	if r.sp%16 != 0 {
		misaligned = r.pc
	}
	execute(r, *sys.At[uint32](r.pc))
	return 0
}

// execute carries out the part of an instruction that depends on its address, and leaves the rest to the slot.
//
//go:nosplit
//go:norace
func execute(r *registers, i uint32) {
	s, pc := theSlot, r.pc
	s.Instruction, s.Next, r.pc = i, pc+4, sys.AddressOf(s)
	switch {
	case i&0x7c000000 == 0x14000000: // b, bl
		r.pc = pc + 4*signed(i, 0, 26)
		if i>>31 != 0 {
			r.x[30] = pc + 4
		}
	case i&0xff9ffc1f == 0xd61f0000: // br, blr, ret
		r.pc = r.x[i>>5&31]
		if i>>21&1 != 0 {
			r.x[30] = pc + 4
		}
	case i&0x9f000000 == 0x10000000: // adr
		r.pc, r.x[i&31] = pc+4, pc+signed(i, 5, 19)<<2+uint64(i>>29&3)
	case i&0x9f000000 == 0x90000000: // adrp
		r.pc, r.x[i&31] = pc+4, (pc>>12+signed(i, 5, 19)<<2+uint64(i>>29&3))<<12
	case i&0xff000010 == 0x54000000, i&0x7e000000 == 0x34000000: // b.cond; cbz, cbnz
		s.Instruction, s.Taken = i&^(0x7ffff<<5)|toTaken<<5, pc+4*signed(i, 5, 19)
	case i&0x7e000000 == 0x36000000: // tbz, tbnz
		s.Instruction, s.Taken = i&^(0x3fff<<5)|toTaken<<5, pc+4*signed(i, 5, 14)
	case i&0x3b000000 == 0x18000000: // ldr of a literal
		s.Instruction, s.Literal = i&^(0x7ffff<<5)|toLiteral<<5, *sys.At[[2]uint64](pc + 4*signed(i, 5, 19))
	}
}

// signed returns a field of an instruction, with its sign extended.
func signed(i uint32, from, width int) uint64 {
	return uint64(int64(i) << (64 - from - width) >> (64 - width))
}
