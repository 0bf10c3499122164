package arm64

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

type vreg = regalloc.VReg

// form says how an instruction is encoded. Below, d is its result, and n, m and a are its sources.
type form uint8

const (
	formShared         form = iota // one that package lower has made
	formPlain                      // op, with each register in its field
	formTied                       // d = the tied operand; then as formPlain
	formCopy                       // d = the tied operand
	formLoad                       // d = memory, where op is the access
	formStore                      // memory = d
	formOrdered                    // op, which loads or stores d in order
	formAtomicLoop                 // d = memory; memory = op(d, a), by way of b, or a if op is zero; until no other thread comes between
	formCompareAndSwap             // d = memory; memory = b if d is a
	formSelectVector               // d = n if cc, else the tied operand
	formBitselect                  // d = the bits of n where a is set, and elsewhere those of m
	formLookUpInPair               // d = the bytes of pairStart and n that m names
	formLane                       // op, which loads or stores lanes of d
	formDivide                     // op, after its checks; imm is not zero for a remainder
	formPopcnt                     // d = the ones in n, of op's size
	formTruncate                   // op, which converts a float to an integer, with its checks
	formStackPointer               // d = sp
	formCheckBounds                // an ir.OpCheckBounds of n against m, with its Imm
	formTrapIf                     // imm is the abi.Trap; n is the register that cc tests, if it tests one
	formBranch                     // a lower.Branch, taken if cc, with n likewise
	formSwitch                     // a lower.Switch on n
)

// field names an operand of an instruction.
type field uint8

const (
	fieldD field = iota
	fieldN
	fieldM
	fieldA
	fieldB
	fieldTied
	numFields
)

// inst is the lower.Detail of an instruction. That of an access has its displacement in the lower.Inst's Imm.
//
// The flags are live only from a comparison to the instructions that read them, which follow at once. No move changes them.
type inst struct {
	op   opcode
	cc   condition
	form form
	// fields has one more than each field's index among the instruction's operands.
	fields [numFields]uint8
	// The address of an access starts from space, or else from n. Any m is its index.
	space     space
	extension extension
	// faults is set if the access can trap, and probe is as in address.
	faults bool
	probe  uint8
	// size is that of an atomic access.
	size uint8
}

func (in *inst) has(f field) bool { return in.fields[f] != 0 }

// space is a register that holds an address and is not allocated.
type space uint8

const (
	noSpace space = iota
	inLinear
	inContext
	inFrame
	onStack
)

// address is the sum of a space or a base, and an index or a displacement.
type address struct {
	space       space
	extension   extension
	base, index vreg
	disp        int64
	// faults is set if the access can trap, and origin is then the access's own.
	faults bool
	origin frametable.Origin
	// probe, unless it is zero, is the size of a store whose bytes must be loaded first.
	probe uint8
}

// A located constant is the native address of a place in the primary region. It is an integer whose
// bytes have the place first, and then this mark.
const locatedMark = 8

func isLocated(c *ir.Vector) bool { return c[locatedMark] != 0 }
