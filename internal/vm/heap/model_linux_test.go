//go:build amd64 || arm64

package heap

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
)

// A value is what the model has in a root, a field or an element: an object, or else bits.
type value struct {
	object *object
	bits   Bits
}

// An object is the model of one in the heap. A box holds its own model.
type object struct {
	typ   *Type
	slots []value
	size  uint64
}

func (o *object) field(i int) Field {
	if o.typ.Form == FormArray {
		return o.typ.Fields[0]
	}
	return o.typ.Fields[i]
}

// A model does to Go objects what its guest does to the heap.
type model struct {
	*guest
	t       *testing.T
	rng     *rand.Rand
	kinds   []*Type
	values  []value // of the roots
	handles map[Handle]value
	held    []Handle
	sampled int64 // bytes not yet freed; every object is sampled
}

func modelTypes() []*Type {
	i8, i16 := wasm.ValType{Kind: wasm.KindI8}, wasm.ValType{Kind: wasm.KindI16}
	types := []*Type{
		newType(wasm.FormStruct),
		newType(wasm.FormStruct, anyRef, anyRef),
		newType(wasm.FormStruct, i8, anyRef, i16, wasm.I64, wasm.FuncRef, wasm.ExternRef, wasm.V128, wasm.I32),
		newType(wasm.FormStruct, slices.Repeat([]wasm.ValType{anyRef}, 63)...), // exactly one mask
		newType(wasm.FormStruct, slices.Repeat([]wasm.ValType{wasm.I64, anyRef}, 60)...),
		must(must(RegisterFunc(wasm.FuncType{Params: []wasm.ValType{anyRef, wasm.FuncRef}})).ExceptionType([]wasm.ValType{wasm.F64})),
	}
	for _, elem := range []wasm.ValType{anyRef, anyRef, anyRef, i8, i16, wasm.I32, wasm.FuncRef, wasm.V128} {
		types = append(types, newType(wasm.FormArray, elem))
	}
	return types
}

// pick returns a reference that is a few steps from a root, and its model.
func (m *model) pick() (abi.Ref, value) {
	root := m.rng.IntN(len(m.roots))
	ref, v := m.roots[root], m.values[root]
	for v.object != nil && len(v.object.slots) != 0 && m.rng.IntN(3) != 0 {
		i := m.rng.IntN(len(v.object.slots))
		if v.object.slots[i].object == nil {
			break
		}
		ref, v = abi.Ref(m.read(ref, v.object, i)[0]), v.object.slots[i]
	}
	return ref, v
}

func (m *model) read(ref abi.Ref, o *object, i int) Bits {
	if o.typ.Form == FormArray {
		return m.Elem(ref, uint32(i))
	}
	return m.Field(ref, i)
}

// draw returns a value for a field. Plain data looks like a reference half the time.
func (m *model) draw(f Field) (Bits, value) {
	ref, v := m.pick()
	bits := Bits{m.rng.Uint64() >> m.rng.IntN(64), m.rng.Uint64()}
	switch {
	case f.Traced && m.rng.IntN(8) != 0:
		return Bits{uint64(ref)}, v
	case f.Traced:
		bits[0] |= 1
	case m.rng.IntN(2) == 0:
		bits[0] = uint64(ref)
	}
	if f.Size < 16 {
		bits = Bits{bits[0] & (1<<(8*f.Size) - 1)}
	}
	return bits, value{bits: bits}
}

func (m *model) create() {
	o := &object{typ: m.kinds[m.rng.IntN(len(m.kinds))]}
	length := uint32(0)
	if o.slots = make([]value, len(o.typ.Fields)); o.typ.Form == FormArray {
		length = m.rng.Uint32N([]uint32{3, 10, 10, 100, 100, 6000}[m.rng.IntN(6)])
		o.slots = make([]value, length)
	}
	var ref abi.Ref
	switch m.rng.IntN(8) {
	case 0:
		o.typ, o.slots = registry.box, nil
		ref = must(m.Box(o))
	case 1:
		ref = must(m.Make(o.typ.ID, length))
	default:
		ref = must(m.allocate(o.typ, length))
	}
	o.size = m.types.shape(o.typ.ID).bytes(length)
	for range 3 {
		m.set(ref, o)
	}
	root := m.rng.IntN(len(m.roots))
	m.roots[root], m.values[root] = ref, value{object: o}
}

func (m *model) set(ref abi.Ref, o *object) {
	if o == nil || len(o.slots) == 0 {
		return
	}
	i := m.rng.IntN(len(o.slots))
	f := o.field(i)
	bits, v := m.draw(f)
	o.slots[i] = v
	switch inline := f.Traced && m.rng.IntN(4) != 0; {
	case inline && o.typ.Form == FormArray:
		m.write(ref, f.Offset+uint32(i)*f.Size, abi.Ref(bits[0]))
	case inline:
		m.write(ref, f.Offset, abi.Ref(bits[0]))
	case o.typ.Form == FormArray:
		m.SetElem(ref, uint32(i), bits)
	default:
		m.SetField(ref, i, bits)
	}
}

// bulk fills, copies or initialises part of an array, which is sometimes out of bounds.
func (m *model) bulk() {
	ref, v := m.pick()
	o := v.object
	if o == nil || o.typ.Form != FormArray {
		return
	}
	to := m.rng.IntN(len(o.slots) + 1)
	count := m.rng.IntN(len(o.slots) - to + 2)
	want, ok := to+count <= len(o.slots), false
	bits, v := m.draw(o.field(0))
	values := slices.Repeat([]value{v}, count)
	switch source, s := m.pick(); {
	case s.object != nil && s.object.typ == o.typ:
		from := m.rng.IntN(len(s.object.slots)/2 + 1)
		ok = m.Copy(ref, uint32(to), source, uint32(from), uint32(count))
		want, values = want && from+count <= len(s.object.slots), s.object.slots[from:]
	case o.field(0).Type.Kind == wasm.KindRef && m.rng.IntN(2) == 0:
		ok = m.InitElems(ref, uint32(to), slices.Repeat(bits[:1], count))
	case o.field(0).Size == 2 && m.rng.IntN(2) == 0:
		ok = m.InitData(ref, uint32(to), slices.Repeat([]byte{byte(bits[0]), byte(bits[0] >> 8)}, count))
	default:
		ok = m.Fill(ref, uint32(to), uint32(count), bits)
	}
	if ok != want {
		m.t.Fatalf("%d elements at %d of %d: in bounds is %v, want %v", count, to, len(o.slots), ok, want)
	} else if ok {
		copy(o.slots[to:to+count], values)
	}
}

func (m *model) step() {
	ref, v := m.pick()
	switch n := m.rng.IntN(1000); {
	case n < 300:
		m.create()
	case n < 800:
		m.set(ref, v.object)
	case n < 940:
		m.bulk()
	case n < 960:
		handle := m.Hold(ref)
		m.handles[handle], m.held = v, append(m.held, handle)
	case n < 980 && len(m.held) != 0:
		m.Release(m.held[0])
		delete(m.handles, m.held[0])
		m.held = m.held[1:]
	case n < 985:
		m.Remember(0)
	case n < 995:
		check(m.minor())
	case n < 997:
		m.compare()
	case n < 998:
		check(m.Census())
		if bytes, _ := m.compare(); m.sampler.sample != nil && uint64(m.sampled) != bytes {
			m.t.Fatalf("%d bytes are sampled after a census, want %d", m.sampled, bytes)
		}
	default:
		check(m.Collect())
		bytes, boxes := m.compare()
		if live := m.Stats().Live; live != bytes || m.sampler.sample != nil && uint64(m.sampled) != bytes {
			m.t.Fatalf("%d bytes are live and %d sampled, want %d", live, m.sampled, bytes)
		}
		if held := len(m.boxes.values) - len(m.boxes.free); held != boxes {
			m.t.Fatalf("%d Go values are held, want %d", held, boxes)
		}
	}
}

// compare checks that the heap's reachable graph is the model's, and measures it.
func (m *model) compare() (bytes uint64, boxes int) {
	places, taken := map[*object]abi.Ref{}, map[abi.Ref]bool{}
	var queue []*object
	match := func(got Bits, want value) {
		place, seen := places[want.object]
		switch ref := abi.Ref(got[0]); {
		case want.object == nil && got != want.bits, seen && place != ref:
			m.t.Fatalf("found %#x, want %#x or the object at %#x", got, want.bits, place)
		case want.object == nil, seen:
		case taken[ref] || !IsObject(ref) || m.typeID(ref) != want.object.typ.ID:
			m.t.Fatalf("%#x is not the object that was stored", ref)
		default:
			places[want.object], taken[ref], queue = ref, true, append(queue, want.object)
		}
	}
	for i, ref := range m.roots {
		match(Bits{uint64(ref)}, m.values[i])
	}
	for handle, v := range m.handles {
		match(Bits{uint64(m.Deref(handle))}, v)
	}
	for ; len(queue) != 0; queue = queue[1:] {
		o := queue[0]
		bytes += o.size
		if v, ok := m.Unbox(places[o]); ok != (o.typ.Form == FormBox) || ok && v != o {
			m.t.Fatalf("the object at %#x holds the Go value %v", places[o], v)
		} else if ok {
			boxes++
		}
		for i, want := range o.slots {
			match(m.read(places[o], o, i), want)
		}
	}
	return bytes, boxes
}

func TestTheHeapAgreesWithAModel(t *testing.T) {
	kinds := modelTypes()
	for seed := range uint64(24) {
		t.Run("", func(t *testing.T) {
			const roots = 24
			stress := seed%4 == 0
			options := Options{Stress: stress}
			if seed%8 < 3 {
				options.Quota = ampleQuota() // so that it grows
			}
			m := &model{
				guest: newGuest(t, roots, options), t: t, rng: rand.New(rand.NewPCG(seed, 0)),
				kinds: kinds, values: make([]value, roots), handles: map[Handle]value{},
			}
			if seed%3 == 0 {
				m.SetSampler(1, func(_ *Type, size uint32) func() {
					m.sampled += int64(size)
					return func() { m.sampled -= int64(size) }
				})
			}
			for i := range 10_000 {
				m.step()
				if i == 5_000 && seed > 16 {
					if err := m.Guard(); err != nil {
						t.Fatal(err)
					}
				}
			}
			m.compare()
			if s := m.Stats(); s.Full == 0 || stress && s.Minor < 2000 {
				t.Errorf("too few collections: %+v", s)
			}
		})
	}
}
