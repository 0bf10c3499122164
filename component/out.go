package component

import (
	"math"
	"unicode/utf8"

	"github.com/pithwasm/pith/internal/component/wit"
)

// An Out is the place for a value that a guest is to get. It is valid only during the function that gets it,
// and each part of it must be set once.
//
// If a value is not valid, or the guest fails to make room for it, a method does not return, as with an [In].
type Out In

func (out Out) expect(allowed kinds, method string) { In(out).expect(allowed, method) }

func (out Out) setBits(bits uint64) { out.side.store(out.at, out.t.Size, out.flat, bits) }

// Type returns the type of the value that is wanted.
func (out Out) Type() Type { return Type{out.t} }

// SetBool sets a bool.
func (out Out) SetBool(v bool) {
	out.expect(1<<wit.Bool, "SetBool")
	if v {
		out.setBits(1)
	} else {
		out.setBits(0)
	}
}

func fitsSigned(t *wit.Type, v int64) bool { return v == v<<(64-8*t.Size)>>(64-8*t.Size) }

func fitsUnsigned(t *wit.Type, v uint64) bool {
	if t.Kind == wit.Flags {
		return v>>len(t.Fields) == 0
	}
	return v>>(8*t.Size) == 0
}

// SetInt sets an s8, s16, s32 or s64.
func (out Out) SetInt(v int64) {
	out.expect(signed, "SetInt")
	if !fitsSigned(out.t, v) {
		misuse("%d is out of range for %v", v, out.t)
	}
	out.setBits(uint64(v))
}

// SetUint sets a u8, u16, u32 or u64, or flags.
func (out Out) SetUint(v uint64) {
	out.expect(unsigned, "SetUint")
	if !fitsUnsigned(out.t, v) {
		misuse("%d is out of range for %v", v, out.t)
	}
	out.setBits(v)
}

// SetFloat32 sets an f32.
func (out Out) SetFloat32(v float32) {
	out.expect(1<<wit.F32, "SetFloat32")
	out.setBits(uint64(math.Float32bits(v)))
}

// SetFloat64 sets an f64.
func (out Out) SetFloat64(v float64) {
	out.expect(1<<wit.F64, "SetFloat64")
	out.setBits(math.Float64bits(v))
}

// SetChar sets a char.
func (out Out) SetChar(v rune) {
	out.expect(1<<wit.Char, "SetChar")
	if !utf8.ValidRune(v) {
		misuse("%#x is not a char", v)
	}
	out.setBits(uint64(v))
}

func (out Out) setPair(address, length uint32) {
	if out.flat {
		out.side.inst.words[out.at], out.side.inst.words[out.at+1] = uint64(address), uint64(length)
	} else {
		out.setBits(uint64(address) | uint64(length)<<32)
	}
}

// SetText sets a string, which must be valid UTF-8.
func (out Out) SetText(v string) {
	out.expect(1<<wit.String, "SetText")
	mustBeValid(checkText(v))
	s := out.side
	if s.encoding != wit.UTF8 {
		out.setPair(s.put(text{bytes: []byte(v)}, false))
		return
	}
	address := s.allocate(1, uint32(len(v)))
	copy(s.memory.Contents()[address:], v)
	out.setPair(address, uint32(len(v)))
}

// SetBytes sets a list<u8>.
func (out Out) SetBytes(v []byte) {
	if out.t == nil || out.t.Kind != wit.List || out.t.Elem.Kind != wit.U8 {
		unsuited(out.t, "SetBytes")
	}
	address := out.SetList(len(v)).first.at
	copy(out.side.memory.Contents()[address:], v)
}

// Field returns a field of a record or a tuple, or an argument.
func (out Out) Field(i int) Out { return Out(In(out).Field(i)) }

// SetCase sets the case of a variant, an enum, an option or a result, and returns the place for any payload.
func (out Out) SetCase(i int) Out {
	out.expect(sums, "SetCase")
	payload := In(out).member(i)
	out.side.store(out.at, out.t.TagSize(), out.flat, uint64(i))
	return Out(payload)
}

// An OutList is the places for the elements of a list, or the entries of a map.
type OutList InList

// SetList makes room for the elements of a list or a map.
func (out Out) SetList(count int) OutList {
	out.expect(lists, "SetList")
	elem := out.t.Elem
	mustBeValid(checkLength(elem, count))
	address := out.side.allocate(elem.Align, uint32(count)*elem.Size)
	out.setPair(address, uint32(count))
	return OutList{In{out.side, elem, address, false}, uint32(count)}
}

// At returns the place for an element.
func (l OutList) At(i int) Out { return Out(InList(l).At(i)) }

// SetResource sets an own or a borrow, to a value of the host's or a [*Resource] of the guest's.
func (out Out) SetResource(v Value) {
	out.expect(resources, "SetResource")
	inst, h := out.side.inst, handle{resource: out.t.Elem.Identity.Index, value: v}
	mustBeValid(inst.checkResource(h.resource, v))
	if inst.linkage.resources[h.resource] == nil {
		r := v.(*Resource)
		if out.t.Kind == wit.Own && r.lentTo == inst.calls {
			misuse("a call cannot both borrow a resource and take it")
		}
		r.gone, r.lentTo, h.representation, h.value = out.t.Kind == wit.Own, inst.calls, r.representation, nil
	}
	if out.t.Kind == wit.Own {
		out.setBits(uint64(inst.addHandle(out.side.instance, h)))
	} else {
		out.setBits(uint64(inst.addBorrow(out.side.instance, h)))
	}
}

// SetValue sets a value of any type.
func (out Out) SetValue(v Value) {
	mustBeValid(out.side.inst.check(out.t, v))
	out.set(v)
}
