package amd64

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
)

// Code is a function or a stub, not yet placed.
type Code struct {
	Bytes []byte
	Refs  []Ref
	// Constants and Data are read-only data that only Refs point to. The linker may share constants.
	Constants []Constant
	Data      []byte
	// Safepoints count from the start of Bytes.
	Safepoints []frametable.Safepoint
}

// Constant is a number or a vector in memory, best aligned to its size.
type Constant struct {
	Bytes ir.Vector
	Size  uint8
}

// Ref is a place in Code.Bytes that depends on where something else goes.
type Ref struct {
	At     uint32
	Target Target
}

// Target is what a Ref points to. It is packed, as an image may have millions.
type Target struct {
	Kind TargetKind
	// high and low are the two halves of the callee, or the index, that goes with the kind.
	high, low uint32
}

// TargetKind tells targets apart.
type TargetKind uint8

// The kinds of target.
const (
	ToCallee   TargetKind = iota
	ToConstant            // Index is in Code.Constants
	ToData                // the start of Code.Data
	// ToTable is the entries of constant table Index. The Ref gets their offset in the image's code,
	// not their distance from itself.
	ToTable
	// ToExit is the adapter that calls an abi.FuncRef with the signature numbered Index by Stubs.
	ToExit
	// ToSwitch is the adapter that all those share.
	ToSwitch
	// ToTailExit is like ToExit, for a tail call.
	ToTailExit
	// ToLanding is the stub with which a landing pad restores the segment base.
	ToLanding
	// ToFiber is the fiberPart numbered Index.
	ToFiber
	// ToEntrance is function Index, for a caller that cannot write its record.
	ToEntrance
	// ToFragment is the outlined code numbered Index.
	ToFragment
)

// CalleeTarget points to what a call calls.
func CalleeTarget(c ir.Callee) Target {
	return Target{Kind: ToCallee, high: uint32(c >> 32), low: uint32(c)}
}

// EntranceTarget points to a function for a table, a reference or a tail call.
func EntranceTarget(f wasm.FuncIndex) Target { return indexTarget(ToEntrance, uint32(f)) }

func indexTarget(kind TargetKind, i uint32) Target { return Target{Kind: kind, low: i} }

// Callee returns the callee of a ToCallee.
func (t Target) Callee() ir.Callee { return ir.Callee(t.high)<<32 | ir.Callee(t.low) }

// Index returns the index that goes with the other kinds.
func (t Target) Index() uint32 { return t.low }

// Patch completes r in code that starts at offset start, given the offset of its target.
func (r Ref) Patch(code []byte, start, target uint32) {
	if r.Target.Kind != ToTable {
		target -= start + r.At + 4
	}
	field := code[r.At:]
	binary.LittleEndian.PutUint32(field, binary.LittleEndian.Uint32(field)+target)
}

// Padding fills the gaps between pieces of code. It is "int3".
const Padding = 0xcc
