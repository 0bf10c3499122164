package vm

import (
	"bytes"

	"golang.org/x/sys/unix"

	"github.com/pithwasm/pith/internal/abi"
)

// registers is all of a stopped guest's state that is not in memory.
//
//nolint:unused // Only assembly code needs some of it.
type registers struct {
	// These are in the order of the kernel's struct sigcontext.
	r8, r9, r10, r11, r12, r13, r14, r15   uint64
	rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp uint64
	rip, flags                             uint64

	gsBase  uint64
	vectors [16][32]byte
}

func (r *registers) pc() uint64 {
	return r.rip
}

func (r *registers) context() uint64 {
	return r.r15
}

// frame returns the ends of the stopped code's own frame. code starts at the instruction that has yet to run.
func (r *registers) frame(code []byte) (sp, fp uint64) {
	if abi.IsX86Switch(code) {
		return r.rbp, at[frameRecord](r.rbp).fp
	}
	return r.rsp, r.rbp
}

// general returns the register that instructions encode as n.
func (r *registers) general(n byte) uint64 {
	return [...]uint64{
		r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi,
		r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15,
	}[n]
}

// beforeCall returns the registers that matter to a walk, as they were at the call to a fragment.
func (r *registers) beforeCall() *registers {
	return &registers{rip: *at[uint64](r.rsp) - abi.X86CallSize, rsp: r.rsp + 8, rbp: r.rbp}
}

// caller returns where the stopped code will return to, and the frame pointer of that caller.
// code starts at the instruction that has yet to run.
func (r *registers) caller(kind abi.CodeKind, code []byte) (returnAddress, fp uint64) {
	startsWith := func(instructions string) bool { return bytes.HasPrefix(code, []byte(instructions)) }
	switch {
	case kind == abi.LeafStub, startsWith(abi.X86FrameSetup), abi.IsX86Exit(code):
		return *at[uint64](r.rsp), r.rbp
	case startsWith(abi.X86FrameSetup[1:]): // The frame pointer has been pushed, but not yet set.
		return at[frameRecord](r.rsp).returnAddress, r.rbp
	}
	_, own := r.frame(code)
	record := at[frameRecord](own)
	return record.returnAddress, record.fp
}

// decodeFault returns the trap that the guest's fault stands for. code starts at the instruction.
func (s *Store) decodeFault(code []byte) (abi.Trap, bool) {
	switch unix.Signal(s.m.signal) {
	case unix.SIGSEGV:
		return s.accessTrap(s.m.faultAddress)
	case unix.SIGILL:
		return abi.DecodeX86Trap(code)
	case unix.SIGFPE:
		return s.m.registers.divisionTrap(code)
	default:
		return 0, false
	}
}

// divisionTrap tells apart the two reasons for which a div or idiv of a register faults.
func (r *registers) divisionTrap(code []byte) (abi.Trap, bool) {
	const (
		rexW, rexB = 0x08, 0x01
		opcode     = 0xf7
		modRM      = 0xf0 // a register operand, and /6 or /7
	)
	var rex byte
	if len(code) > 0 && code[0]&0xf0 == 0x40 {
		rex, code = code[0], code[1:]
	}
	if len(code) < 2 || code[0] != opcode || code[1]&modRM != modRM {
		return 0, false
	}
	divisor := r.general((rex&rexB)<<3 | code[1]&7)
	if rex&rexW == 0 {
		divisor = uint64(uint32(divisor))
	}
	if divisor == 0 {
		return abi.TrapDivideByZero, true
	}
	return abi.TrapIntegerOverflow, true
}
