package ir

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// Vector is the bytes of a V128, lowest lane first.
type Vector [16]byte

// Const returns the scalar constant with the given bits. Those of a 32-bit type are kept
// sign-extended. For V128 it repeats the bits in both halves. It may move f.Insts.
func (f *Func) Const(t Type, bits int64) Value {
	switch t.Size() {
	case 4:
		bits = int64(int32(bits))
	case 16:
		return f.intern(t, bits, bits)
	}
	return f.intern(t, bits, 0)
}

// VectorConst returns a constant of type V128. It may move f.Insts.
func (f *Func) VectorConst(v Vector) Value {
	return f.intern(V128, int64(binary.LittleEndian.Uint64(v[:])), int64(binary.LittleEndian.Uint64(v[8:])))
}

// Vector returns the bytes of a constant of type V128.
func (f *Func) Vector(v Value) Vector {
	return f.vectors[f.Insts[v].Imm]
}

// IntConst returns the value of v if it is an integer or reference constant.
func (f *Func) IntConst(v Value) (int64, bool) {
	in := &f.Insts[v]
	return in.Imm, in.Op == OpConst && !in.Type.InVectorRegister()
}

// constantTable is a hash table with linear probing, at most half full.
type constantTable struct {
	slots, spare []constantSlot
	used         int
}

type constantSlot struct {
	low, high int64
	value     Value
	typ       Type
}

func (t *constantTable) reset() {
	t.slots, t.used = scratch.Zeroed(t.slots, 64), 0
}

func (t *constantTable) find(typ Type, low, high int64) *constantSlot {
	const golden = 0x9e3779b97f4a7c15
	hash := (uint64(low) + uint64(high)*31 + uint64(typ)<<20) * golden
	for i := int((hash ^ hash>>29) * golden >> 33); ; i++ {
		s := &t.slots[i&(len(t.slots)-1)]
		if s.value == None || s.low == low && s.high == high && s.typ == typ {
			return s
		}
	}
}

func (t *constantTable) grow() {
	t.slots, t.spare = scratch.Zeroed(t.spare, 4*len(t.slots)), t.slots
	for _, s := range t.spare {
		if s.value != None {
			*t.find(s.typ, s.low, s.high) = s
		}
	}
}

func (f *Func) intern(t Type, low, high int64) Value {
	s := f.constants.find(t, low, high)
	if s.value != None {
		return s.value
	}
	f.Meter.Charge(constantBytes)
	c := f.Blank()
	in := &f.Insts[c]
	in.Op, in.Type, in.Imm = OpConst, t, low
	if t == V128 {
		var v Vector
		binary.LittleEndian.PutUint64(v[:], uint64(low))
		binary.LittleEndian.PutUint64(v[8:], uint64(high))
		in.Imm = int64(len(f.vectors))
		f.vectors = append(f.vectors, v)
	}
	*s = constantSlot{low, high, c, t}
	f.constants.used++
	if 2*f.constants.used > len(f.constants.slots) {
		f.constants.grow()
	}
	return c
}
