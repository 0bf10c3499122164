package amd64

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

type vreg = regalloc.VReg

// form says how an instruction's operands are arranged. Below, dst, a and c are registers, and b is
// the r/m operand: a register, a slot, a constant in memory or the instruction's address.
type form uint8

const (
	formShared         form = iota // one that package lower has made
	formCopy                       // dst = b, unless they are the same register
	formUnary                      // op dst, b
	formBinary                     // dst = a; op dst, b
	formWithCarry                  // dst = a; op dst, b or imm, where op also takes the carry flag
	formImm                        // dst = a; op dst, imm
	formInPlace                    // dst = a; op dst[, imm8]
	formByteSwap                   // dst = a; bswap dst
	formMulImm                     // imul dst, b, imm
	formVex                        // op dst, a, b[, imm8 or c]; without a, scratchXMM takes its place
	formVexImm                     // op dst, a, imm8, where dst is in the VEX prefix
	formExtract                    // op dst, a[, imm8], where dst is in the r/m field
	formStore                      // op b, a[, imm8]
	formStoreImm                   // mov b, imm
	formUpdateImm                  // op b, imm: arithmetic or a comparison
	formCompare                    // op a, b
	formTestImm                    // test b, imm
	formTestZero                   // compares b with zero
	formSetcc                      // dst = cc
	formCmov                       // dst = b if cc, else a
	formSelectVector               // the same, for vector registers
	formMinMax                     // dst = op(a, b), with WebAssembly's rules for NaN and zero
	formFromUnsigned               // dst = a, an unsigned i64, which op converts as a signed one
	formToUnsigned                 // dst = a, a float in the range of an unsigned i64, which op converts to a signed one
	formCheckRange                 // traps unless op can truncate a; the ir.Type is in imm, negated if it is signed
	formMulWide                    // op b, on rax and rdx
	formDivide                     // the same, after extending rax; imm is not zero for a signed remainder
	formLocked                     // lock op b, a or imm
	formExchange                   // dst = a; lock op b, dst
	formCompareAndSwap             // lock cmpxchg b, a, on rax
	formAtomicLoop                 // rax = b; b = op(rax, a), by way of c, until no other thread comes between
	formFence                      // mfence
	formClock                      // rax = the time-stamp counter
	formTrapIf                     // imm is the abi.Trap
	formCheckBounds                // an ir.OpCheckBounds of a against b, with its Imm; more is added to a in c first, if there is a c
	formBranch                     // a lower.Branch, taken if cc
	formSwitch                     // a lower.Switch on a; a jump table changes dst and c
)

// field names an operand of an instruction.
type field uint8

const (
	fieldDst field = iota
	fieldA
	fieldB
	fieldC
	fieldBase
	fieldIndex
	numFields
)

// inst is the lower.Detail of an instruction, whose immediate is in the lower.Inst.
//
// The flags are live only from a comparison to the instructions that read them, which follow at once.
type inst struct {
	form form
	cc   condition
	// faults is set if the access to memory can trap.
	faults bool
	// fields has one more than each field's index among the instruction's operands.
	fields [numFields]uint8
	// more is what a formCheckBounds adds to its address.
	more int16
	// The address, whose registers are operands.
	space space
	shift uint8
	disp  int32
	op    opcode
}

func (in *inst) has(f field) bool { return in.fields[f] != 0 }

func (in *inst) readsFlags() bool {
	switch in.form {
	case formWithCarry, formSetcc, formCmov, formSelectVector, formTrapIf, formBranch:
		return true
	}
	return false
}

// space says what an address is relative to.
type space uint8

const (
	noAddress space = iota
	absolute
	inContext
	inFrame
	onStack
	inLinear
	// inLinear32 is in linear memory too, at an address that is computed modulo 2^32.
	inLinear32
)

// address is base + index<<shift + disp. Either register may be missing.
type address struct {
	space       space
	shift       uint8
	base, index vreg
	disp        int32
}

// source is an r/m operand before allocation: an address, or else a vreg.
type source struct {
	address
	v       vreg
	freedom regalloc.Freedom
	// faults is set if the access can trap, and origin is then the access's own.
	faults bool
	origin frametable.Origin
}

func (s source) isMemory() bool { return s.space != noAddress }

func contextSlot(slot abi.ContextOffset) source {
	return source{address: address{space: inContext, disp: int32(slot)}}
}

// register is a source that must be in a register.
func register(v vreg) source { return source{v: v} }

// anywhere is a source that may also be read from its slot, or from memory if it is a constant. The
// instruction must read no more bytes than the value has.
func anywhere(v vreg) source { return source{v: v, freedom: regalloc.InSlot | regalloc.AsConstant} }
