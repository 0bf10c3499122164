package ir

import (
	"math"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
)

// Op is an operation. Arithmetic means what it does in WebAssembly, traps included.
type Op uint8

// The operations.
const (
	OpInvalid Op = iota
	OpConst      // Imm: see Func.Const
	OpParam      // a parameter of a block
	OpAlias      // a value that was replaced: see Func.Replace
	OpGetVar     // Imm: the Var
	OpSetVar     // Imm: the Var

	OpAdd
	OpSub
	OpMul
	OpMulHighS // the upper half of the product of two I64
	OpMulHighU
	OpDivS
	OpDivU
	OpRemS
	OpRemU
	OpAnd
	OpOr
	OpXor
	OpShl
	OpShrS
	OpShrU
	OpRotl
	OpRotr
	OpClz
	OpCtz
	OpPopcnt
	OpByteSwap
	OpCompare // Aux: the Cond
	OpSelect  // the second operand if the first is not zero, else the third

	OpWrap       // I64 to I32
	OpZeroExtend // I32 to I64
	OpSignExtend // Aux: the number of low bytes to keep
	OpBitcast
	OpConvert // integer to float; Flags: Signed
	OpTrunc   // float to integer; Flags: Signed, Saturate
	OpFResize // F32 to F64, or back

	OpFAdd
	OpFSub
	OpFMul
	OpFDiv
	OpFMin
	OpFMax
	OpFCopySign
	OpFAbs
	OpFNeg
	OpFSqrt
	OpFCeil
	OpFFloor
	OpFTrunc
	OpFNearest

	// OpVector is a SIMD instruction that does not touch memory. Imm: its wasm.Opcode; Aux: its
	// lane. A shuffle has its pattern as a constant third operand.
	OpVector

	// Accesses to a Region: the address, then the value of a store. Imm: see Region.At; Aux: the number
	// of bytes; Flags: Signed, Ordered. A load of fewer bytes than its type has extends them.
	OpLoad
	OpStore
	// These are Ordered accesses that combine their second operand with what is there, as one step. Their
	// value is what was there, extended with zeros.
	OpAtomicAdd
	OpAtomicAnd
	OpAtomicOr
	OpAtomicXor
	OpAtomicSwap
	OpCompareAndSwap // stores its third operand, if the bytes that are there are the low ones of its second
	OpFence          // orders all accesses, as an Ordered one would
	// OpLocate turns an address in the primary region into an I64 that an access may take in its place: a native
	// address, or one that is greater by Imm. OpUnlocate turns the former back. Only a target makes them.
	OpLocate
	OpUnlocate
	// Accesses to the instance's context. Imm: the abi.ContextOffset.
	OpLoadContext
	OpStoreContext
	// Accesses to the runtime's memory, which no access to a region or the context reaches: an I64 address,
	// then the value of a store. Imm: an offset.
	OpLoadNative
	OpStoreNative
	// Stores to a recorded frame. Imm: the offset from the frame pointer; Aux: the number of bytes.
	// The second is to the frame that the next call will set up.
	OpStoreRecord
	OpStoreCalleeRecord
	// Accesses to the frame's Cells. Imm: how far the cell starts below their top.
	OpLoadCell
	OpStoreCell
	OpStackPointer
	OpClock // the processor's time-stamp counter

	// OpCharge subtracts Imm from the abi.Meter, and its I64 operand too if it has one.
	OpCharge
	// OpPoll subtracts as the Poll in its Imm says. If the count is then negative it calls abi.ServicePoll, which may trap, but
	// keeps every register and all memory as they are. Flags: ChargesFrame, and Safe unless it is the site of a trap.
	OpPoll

	OpCall   // Imm: the Callee. It has no value itself, and is followed by all its results.
	OpResult // Imm: which result of the call that is its operand
	OpTrapIf // Aux: the abi.Trap
	// OpCheckIndex traps unless its first operand is below the second, without sign, and is then the
	// first. To a processor that speculates past the trap it is zero, so no pass may put the operand in
	// its place, whatever a branch has shown. Aux: the abi.Trap.
	OpCheckIndex
	// OpCheckBounds is the check of an access, whose Imm and Aux it has. It traps unless its first operand, an
	// address, plus its third, a constant, is below its second. If it has a type, it is the address with a guard
	// against speculation, which keeps that within the memory's abi.AddressMask.
	OpCheckBounds

	OpJump
	OpBranch // to the first successor if the operand is not zero, else to the second
	OpSwitch // Imm: see Func.Cases
	// OpCatch follows a call and its results. It goes to the first successor, unless the call throws
	// an exception, which goes to the second with the value area as package abi describes it.
	OpCatch
	OpReturn
	OpTailCall // Imm: the Callee
	OpTrap     // Aux: the abi.Trap
	OpNoReturn // follows a call that never returns

	// NumOps is one more than the last operation.
	NumOps
)

type properties uint8

const (
	commutes properties = 1 << iota
	traps               // unless it is Safe
	reads               // its value depends on memory or on a variable
	writes              // it changes memory or a variable
	aside               // what it writes is neither in a region nor in the context
	accesses            // it has a Region
	terminates
	list // its operands are in Func.lists
)

// shape says how the types of an instruction's operands relate to its own.
type shape uint8

const (
	special shape = iota
	intUnary
	intBinary
	floatUnary
	floatBinary
)

// ops has a row for every value of an Op, so that looking one up needs no check.
var ops = [math.MaxUint8 + 1]struct {
	name  string
	shape shape
	properties
}{
	OpInvalid: {"invalid", special, 0},
	OpConst:   {"const", special, 0},
	OpParam:   {"param", special, 0},
	OpAlias:   {"alias", special, 0},
	OpGetVar:  {"get", special, reads},
	OpSetVar:  {"set", special, writes | aside},

	OpAdd:      {"add", intBinary, commutes},
	OpSub:      {"sub", intBinary, 0},
	OpMul:      {"mul", intBinary, commutes},
	OpMulHighS: {"mul_high_s", intBinary, commutes},
	OpMulHighU: {"mul_high_u", intBinary, commutes},
	OpDivS:     {"div_s", intBinary, traps},
	OpDivU:     {"div_u", intBinary, traps},
	OpRemS:     {"rem_s", intBinary, traps},
	OpRemU:     {"rem_u", intBinary, traps},
	OpAnd:      {"and", intBinary, commutes},
	OpOr:       {"or", intBinary, commutes},
	OpXor:      {"xor", intBinary, commutes},
	OpShl:      {"shl", intBinary, 0},
	OpShrS:     {"shr_s", intBinary, 0},
	OpShrU:     {"shr_u", intBinary, 0},
	OpRotl:     {"rotl", intBinary, 0},
	OpRotr:     {"rotr", intBinary, 0},
	OpClz:      {"clz", intUnary, 0},
	OpCtz:      {"ctz", intUnary, 0},
	OpPopcnt:   {"popcnt", intUnary, 0},
	OpByteSwap: {"byte_swap", intUnary, 0},
	OpCompare:  {"compare", special, 0},
	OpSelect:   {"select", special, 0},

	OpWrap:       {"wrap", special, 0},
	OpZeroExtend: {"zero_extend", special, 0},
	OpSignExtend: {"sign_extend", special, 0},
	OpBitcast:    {"bitcast", special, 0},
	OpConvert:    {"convert", special, 0},
	OpTrunc:      {"trunc", special, traps},
	OpFResize:    {"fresize", special, 0},

	OpFAdd:      {"fadd", floatBinary, commutes},
	OpFSub:      {"fsub", floatBinary, 0},
	OpFMul:      {"fmul", floatBinary, commutes},
	OpFDiv:      {"fdiv", floatBinary, 0},
	OpFMin:      {"fmin", floatBinary, commutes},
	OpFMax:      {"fmax", floatBinary, commutes},
	OpFCopySign: {"fcopysign", floatBinary, 0},
	OpFAbs:      {"fabs", floatUnary, 0},
	OpFNeg:      {"fneg", floatUnary, 0},
	OpFSqrt:     {"fsqrt", floatUnary, 0},
	OpFCeil:     {"fceil", floatUnary, 0},
	OpFFloor:    {"ffloor", floatUnary, 0},
	OpFTrunc:    {"ftrunc", floatUnary, 0},
	OpFNearest:  {"fnearest", floatUnary, 0},
	OpVector:    {"vector", special, 0},

	OpLoad:           {"load", special, accesses | reads | traps},
	OpStore:          {"store", special, accesses | writes | traps},
	OpAtomicAdd:      {"atomic_add", special, accesses | reads | writes | traps},
	OpAtomicAnd:      {"atomic_and", special, accesses | reads | writes | traps},
	OpAtomicOr:       {"atomic_or", special, accesses | reads | writes | traps},
	OpAtomicXor:      {"atomic_xor", special, accesses | reads | writes | traps},
	OpAtomicSwap:     {"atomic_swap", special, accesses | reads | writes | traps},
	OpCompareAndSwap: {"compare_and_swap", special, accesses | reads | writes | traps},
	OpFence:          {"fence", special, writes},
	OpLocate:         {"locate", special, 0},
	OpUnlocate:       {"unlocate", special, 0},
	OpLoadContext:    {"load_context", special, reads},
	OpStoreContext:   {"store_context", special, writes},
	OpLoadNative:     {"load_native", special, reads},
	OpStoreNative:    {"store_native", special, writes | aside},

	OpStoreRecord:       {"store_record", special, writes | aside},
	OpStoreCalleeRecord: {"store_callee_record", special, writes | aside},
	OpLoadCell:          {"load_cell", special, reads},
	OpStoreCell:         {"store_cell", special, writes | aside},
	OpStackPointer:      {"stack_pointer", special, reads},
	OpClock:             {"clock", special, reads | writes | aside},

	OpCharge: {"charge", special, writes | aside},
	OpPoll:   {"poll", special, writes | aside | traps},

	OpCall:   {"call", special, reads | writes | traps | list},
	OpResult: {"result", special, reads},
	OpTrapIf: {"trap_if", special, traps},

	OpCheckIndex:  {"check_index", intBinary, traps},
	OpCheckBounds: {"check_bounds", special, traps},

	OpJump:     {"jump", special, terminates},
	OpBranch:   {"branch", special, terminates},
	OpSwitch:   {"switch", special, terminates},
	OpCatch:    {"catch", special, terminates},
	OpTailCall: {"tail_call", special, terminates | list},
	OpReturn:   {"return", special, terminates | list},
	OpTrap:     {"trap", special, terminates},
	OpNoReturn: {"no_return", special, terminates},
}

func (op Op) String() string { return ops[op].name }

// Commutes reports whether the two operands may be swapped.
func (op Op) Commutes() bool { return ops[op].properties&commutes != 0 }

// Terminates reports whether op ends a block.
func (op Op) Terminates() bool { return ops[op].properties&terminates != 0 }

// TakesList reports whether Inst.Args has the bounds of a list, and not the operands themselves.
func (op Op) TakesList() bool { return ops[op].properties&list != 0 }

// CanTrap reports whether the instruction may raise a trap.
func (in *Inst) CanTrap() bool { return ops[in.Op].properties&traps != 0 && in.Flags&Safe == 0 }

// Writes reports whether state may differ after the instruction, so that no load may move past it.
// After an Ordered load it may, since what other threads wrote becomes visible.
func (in *Inst) Writes() bool {
	return uint8(ops[in.Op].properties&writes)|uint8(in.Flags&Ordered) != 0
}

// WritesAside reports whether an instruction that Writes leaves all regions and the context as they were.
func (in *Inst) WritesAside() bool { return ops[in.Op].properties&aside != 0 }

// HasEffect reports whether the instruction must run even if its value is not used.
func (in *Inst) HasEffect() bool {
	effects := writes | terminates | traps
	if in.Flags&Safe != 0 {
		effects &^= traps
	}
	return uint8(ops[in.Op].properties&effects)|uint8(in.Flags&Ordered) != 0
}

// AccessesVar reports whether op reads or writes a variable.
func (op Op) AccessesVar() bool { return op == OpGetVar || op == OpSetVar }

// IsPure reports whether the instruction's value depends on its operands alone.
func (in *Inst) IsPure() bool {
	return ops[in.Op].properties&(reads|writes|terminates) == 0 && in.Type != Void
}

// Trap returns the trap of an OpTrap, an OpTrapIf or an OpCheckIndex.
func (in *Inst) Trap() abi.Trap { return abi.Trap(in.Aux) }

// VectorOp returns the instruction that an OpVector stands for.
func (in *Inst) VectorOp() wasm.Opcode { return wasm.Opcode(in.Imm) }
