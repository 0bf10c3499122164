package component

import (
	"bytes"
	"math"
	"unicode/utf8"

	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/facade"
)

// An In is a value that a guest has given, and that is still where the guest put it. It is valid only
// during the function that gets it.
//
// Its methods check what they read. If that is not a valid value, or the method does not suit its type, they
// do not return: they end the call with an error, by a panic that must be let through.
type In struct {
	side *side
	t    *wit.Type
	// at is a place in the instance's words if flat is set, and otherwise an address that has been checked.
	at   uint32
	flat bool
}

// kinds is a set of them.
type kinds uint32

const (
	signed    kinds = 1<<wit.S8 | 1<<wit.S16 | 1<<wit.S32 | 1<<wit.S64
	unsigned  kinds = 1<<wit.U8 | 1<<wit.U16 | 1<<wit.U32 | 1<<wit.U64 | 1<<wit.Flags
	lists     kinds = 1<<wit.List | 1<<wit.Map
	products  kinds = 1<<wit.Record | 1<<wit.Tuple | 1<<wit.Func
	sums      kinds = 1<<wit.Variant | 1<<wit.Enum | 1<<wit.Option | 1<<wit.Result
	resources kinds = 1<<wit.Own | 1<<wit.Borrow
)

func (in In) expect(allowed kinds, method string) {
	if in.t == nil || allowed>>in.t.Kind&1 == 0 {
		unsuited(in.t, method)
	}
}

func unsuited(t *wit.Type, method string) {
	misuse("the host has used %s on a value of type %v", method, Type{t})
}

func (in In) bits() uint64 { return in.side.load(in.at, in.t.Size, in.flat) }

// word reads a number that takes all of a flat value, however short it is in memory.
func (in In) word(size uint32) uint32 {
	if in.flat {
		size = 4
	}
	return uint32(in.side.load(in.at, size, in.flat))
}

// Type returns the value's type.
func (in In) Type() Type { return Type{in.t} }

// Bool reads a bool.
func (in In) Bool() bool {
	in.expect(1<<wit.Bool, "Bool")
	return in.word(1) != 0
}

// Int reads an s8, s16, s32 or s64.
func (in In) Int() int64 {
	in.expect(signed, "Int")
	spare := 64 - 8*in.t.Size
	return int64(in.bits()) << spare >> spare
}

// Uint reads a u8, u16, u32 or u64, or flags, of which the first is the lowest bit.
func (in In) Uint() uint64 {
	in.expect(unsigned, "Uint")
	if in.t.Kind == wit.Flags {
		return in.bits() & (1<<len(in.t.Fields) - 1)
	}
	return in.bits()
}

// The canonical NaNs, since a component's floats have only one.
const nan32, nan64 = 0x7fc00000, 0x7ff8000000000000

// Float32 reads an f32.
func (in In) Float32() float32 {
	in.expect(1<<wit.F32, "Float32")
	if f := math.Float32frombits(uint32(in.bits())); !math.IsNaN(float64(f)) {
		return f
	}
	return math.Float32frombits(nan32)
}

// Float64 reads an f64.
func (in In) Float64() float64 {
	in.expect(1<<wit.F64, "Float64")
	if f := math.Float64frombits(in.bits()); !math.IsNaN(f) {
		return f
	}
	return math.Float64frombits(nan64)
}

// Char reads a char.
func (in In) Char() rune {
	in.expect(1<<wit.Char, "Char")
	r := rune(in.bits())
	if !utf8.ValidRune(r) {
		faultf("%v: %#x", manifest.BadChar, uint32(r))
	}
	return r
}

// pair reads the address and the length of a string or a list.
func (in In) pair() (address, length uint32) {
	if in.flat {
		return uint32(in.side.inst.words[in.at]), uint32(in.side.inst.words[in.at+1])
	}
	both := in.side.load(in.at, 8, false)
	return uint32(both), uint32(both >> 32)
}

// Text reads a string.
func (in In) Text() string {
	in.expect(1<<wit.String, "Text")
	s := in.side
	address, length := in.pair()
	if s.encoding != wit.UTF8 {
		return s.goString(s.text(address, length))
	}
	b := s.utf8Text(address, length)
	s.charge(uint64(length))
	return string(b)
}

func (in In) byteList(method string) (address uint32, contents []byte) {
	if in.t == nil || in.t.Kind != wit.List || in.t.Elem.Kind != wit.U8 {
		unsuited(in.t, method)
	}
	address, length := in.pair()
	return address, in.side.bytes(address, uint64(length), 1)
}

// Bytes reads a list<u8>.
func (in In) Bytes() []byte {
	_, b := in.byteList("Bytes")
	in.side.charge(uint64(len(b)))
	return bytes.Clone(b)
}

// View is Bytes without the copy, as [pith.Memory.View] is. Setting a result can change what it shows.
func (in In) View() []byte {
	address, b := in.byteList("View")
	return in.side.memory.View()[address:][:len(b):len(b)]
}

func init() {
	facade.LendBytes = func(in In) []byte {
		_, b := in.byteList("View")
		return b
	}
}

// Field returns a field of a record or a tuple, or an argument.
func (in In) Field(i int) In {
	in.expect(products, "Field")
	return in.member(i)
}

func (in In) member(i int) In {
	if uint(i) >= uint(len(in.t.Fields)) {
		misuse("the host has asked for member %d of a value of type %v", i, in.t)
	}
	f := &in.t.Fields[i]
	if in.flat {
		return In{in.side, f.Type, in.at + f.Slot, true}
	}
	return In{in.side, f.Type, in.at + f.Offset, false}
}

// Case reads which case a variant, an enum, an option or a result has, and returns any payload. The case is 1
// for some and for err.
func (in In) Case() (int, In) {
	in.expect(sums, "Case")
	tag := in.word(in.t.TagSize())
	if uint64(tag) >= uint64(len(in.t.Fields)) {
		faultf("%v: %d, where there are %d cases", manifest.BadCase, tag, len(in.t.Fields))
	}
	return int(tag), in.member(int(tag))
}

// An InList is the elements of a list, or the entries of a map.
type InList struct {
	first In
	count uint32
}

// List reads where the elements of a list or a map are.
func (in In) List() InList {
	in.expect(lists, "List")
	address, count := in.pair()
	elem := in.t.Elem
	size := uint64(len(in.side.bytes(address, uint64(count)*uint64(elem.Size), elem.Align)))
	if elem.Traits&wit.HasSlack != 0 {
		size *= 4 // Go's strings, slices and pointers are larger.
	}
	in.side.charge(size)
	return InList{In{in.side, elem, address, false}, count}
}

// Len returns the number of elements.
func (l InList) Len() int { return int(l.count) }

// At returns an element.
func (l InList) At(i int) In {
	if uint(i) >= uint(l.count) {
		misuse("the host has asked for element %d of a list of %d", i, l.count)
	}
	l.first.at += uint32(i) * l.first.t.Size
	return l.first
}

// Resource reads an own or a borrow: the host's value, or a [*Resource] of the guest's. Reading an own takes it
// from the guest, so that must be done once. If reading another part of the same values ends the call, it is dropped.
func (in In) Resource() Value {
	in.expect(resources, "Resource")
	inst, index, resource := in.side.inst, uint32(in.bits()), in.t.Elem.Identity.Index
	if in.t.Kind == wit.Borrow {
		return inst.handle(in.side.instance, index, resource).value
	}
	h := inst.takeOwn(in.side.instance, index, resource)
	if inst.linkage.resources[resource] != nil {
		inst.handles.taken = append(inst.handles.taken, h)
		return h.value
	}
	return &Resource{inst: inst, resource: resource, representation: h.representation}
}

// As reads an own or a borrow, as [In.Resource] does, whose value must be a T. A component can declare a
// function with other resources than the host has in mind, so this ends the call if it is not.
func As[T any](in In) T {
	v, ok := in.Resource().(T)
	if !ok {
		faultf("the handle is of another resource than the host's function takes")
	}
	return v
}
