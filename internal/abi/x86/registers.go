package x86

import "github.com/pithwasm/pith/internal/abi"

// Registers is all of a stopped guest's state that is not in memory. It implements abi.Stopped.
type Registers struct {
	// General is in the order in which instructions encode them.
	General    [16]uint64
	RIP, Flags uint64
	GSBase     uint64
	Vectors    [16][32]byte
}

const rsp, rbp = 4, 5

// PC implements abi.Stopped.
func (r *Registers) PC() uint64 { return r.RIP }

// Context implements abi.Stopped.
func (r *Registers) Context() uint64 { return r.General[Context] }

// Meter implements abi.Stopped.
func (r *Registers) Meter() int64 { return int64(r.General[Meter]) }

// Veneer implements abi.Stopped. Every call reaches all of an image.
func (r *Registers) Veneer(abi.Cursor) (target uint64, ok bool) { return 0, false }

// LeaveFragment implements abi.Stopped.
func (r *Registers) LeaveFragment(stack abi.Stack) {
	r.RIP = stack(r.General[rsp]) - CallSize
	r.General[rsp] += 8
}

// Frame implements abi.Stopped.
func (r *Registers) Frame(at abi.Cursor, stack abi.Stack) (sp, fp uint64) {
	if IsSwitch(at.From(0)) {
		return r.General[rbp], stack(r.General[rbp])
	}
	return r.General[rsp], r.General[rbp]
}

// Caller implements abi.Stopped.
func (r *Registers) Caller(kind abi.CodeKind, at abi.Cursor, stack abi.Stack) abi.FrameRecord {
	switch {
	case kind == abi.LeafStub, at.Has(0, FrameSetup), IsExit(at.From(0)):
		return abi.FrameRecord{FP: r.General[rbp], ReturnAddress: stack(r.General[rsp])}
	case at.Has(0, FrameSetup[1:]): // The frame pointer has been pushed, but not yet set.
		return abi.FrameRecord{FP: r.General[rbp], ReturnAddress: stack(r.General[rsp] + 8)}
	}
	_, own := r.Frame(at, stack)
	return abi.FrameRecord{FP: stack(own), ReturnAddress: stack(own + 8)}
}

// Trap implements abi.Stopped.
func (r *Registers) Trap(fault abi.Fault, at abi.Cursor) (abi.Trap, bool) {
	switch fault {
	case abi.IllegalInstruction:
		return DecodeTrap(at.From(0))
	case abi.ArithmeticFault:
		return r.divisionTrap(at.From(0))
	}
	return 0, false
}

// divisionTrap tells apart the two reasons for which a div or idiv of a register faults.
func (r *Registers) divisionTrap(code []byte) (abi.Trap, bool) {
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
	divisor := r.General[(rex&rexB)<<3|code[1]&7]
	if rex&rexW == 0 {
		divisor = uint64(uint32(divisor))
	}
	if divisor == 0 {
		return abi.TrapDivideByZero, true
	}
	return abi.TrapIntegerOverflow, true
}
