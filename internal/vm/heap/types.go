package heap

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
)

// Form tells the kinds of type apart.
type Form uint8

// The forms that modules define, and the two that the runtime adds.
const (
	FormFunc   = Form(wasm.FormFunc)
	FormStruct = Form(wasm.FormStruct)
	FormArray  = Form(wasm.FormArray)
	FormCont   = Form(wasm.FormCont)

	FormException = FormCont + 1
	FormBox       = FormCont + 2 // holds a Go value
)

// The fields of an exception.
const (
	ExceptionTag    = iota // its abi.TagID
	ExceptionNote          // a reference for the runtime's own use
	ExceptionValues        // the first of its values
)

// Type describes a type that has a descriptor. It never changes, and lasts as long as the process.
// The value types in it are canonical.
type Type struct {
	ID        abi.TypeID
	Form      Form
	Canonical wasm.CanonicalID // if a module can define it
	Fields    []Field          // an array has one, for its elements
	Func      wasm.FuncType
}

// Field is a field of an object, or the element of an array.
type Field struct {
	Type         wasm.ValType
	Mutable      bool
	Traced       bool // it holds an abi.Ref
	Offset, Size uint32
}

// registry numbers the types of all stores. With one numbering, an image or a host function is
// canonicalised once rather than at each instantiation.
var registry struct {
	mu         sync.Mutex
	canonical  wasm.Registry
	area       typeArea
	exceptions map[string]*Type
	box        *Type
	cont       *Type // of every continuation, since none can be cast
	// err is why the area took no more. The numbering is then ahead of it for good.
	err error

	defined typeList // by canonical ID
	all     typeList // by the index in a descriptor
}

// A typeList is appended to under the registry's lock, and read without it.
type typeList struct {
	published atomic.Pointer[[]*Type]
	types     []*Type
}

func (l *typeList) add(t *Type) {
	types := append(l.types, t)
	l.types = types
	l.published.Store(&types)
}

// Defined returns the type with an ID that Register or RegisterFunc has returned.
func Defined(id wasm.CanonicalID) *Type {
	return (*registry.defined.published.Load())[id]
}

// TypeAt returns the type with the given descriptor.
func TypeAt(id abi.TypeID) *Type {
	return (*registry.all.published.Load())[registry.area.base.shape(id).index]
}

// TypeArea returns the address from which an abi.TypeID counts, once any type has been registered.
func TypeArea() uint64 {
	return uint64(registry.area.base)
}

// IsSubtype reports whether sub is super, or is declared to extend it at any remove.
func IsSubtype(sub, super abi.TypeID) bool {
	have, want := registry.area.display(sub), registry.area.display(super)
	return len(have) >= len(want) && have[len(want)-1] == super
}

// Matches reports whether a value of the canonical type sub may be used where super is wanted.
func Matches(sub, super wasm.ValType) bool {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	return registry.canonical.Matches(sub, super)
}

// Register adds the whole type index space of a valid module, and returns the ID of each type.
func Register(types []wasm.SubType) ([]wasm.CanonicalID, error) {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	if err := openRegistry(); err != nil {
		return nil, err
	}
	ids := registry.canonical.Register(types)
	for i, id := range ids {
		if int(id) == len(registry.defined.types) {
			if registry.err = define(types, ids, i); registry.err != nil {
				return nil, registry.err
			}
		}
	}
	return ids, nil
}

// RegisterFunc adds a plain function type, such as a host function's, whose value types are canonical.
func RegisterFunc(t wasm.FuncType) (wasm.CanonicalID, error) {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	if err := openRegistry(); err != nil {
		return 0, err
	}
	id := registry.canonical.RegisterFunc(t)
	if int(id) == len(registry.defined.types) {
		defined := &Type{Form: FormFunc, Canonical: id, Func: t}
		if registry.err = describe(defined, nil); registry.err != nil {
			return 0, registry.err
		}
		registry.defined.add(defined)
	}
	return id, nil
}

// NumDefined returns one more than the last ID that Defined takes.
func NumDefined() int {
	if types := registry.defined.published.Load(); types != nil {
		return len(*types)
	}
	return 0
}

// ExceptionType returns the type of the exceptions whose values have the given canonical types.
func ExceptionType(values []wasm.ValType) (*Type, error) {
	registry.mu.Lock()
	defer registry.mu.Unlock()
	if err := openRegistry(); err != nil {
		return nil, err
	}
	key := fmt.Sprint(values)
	if t := registry.exceptions[key]; t != nil {
		return t, nil
	}
	t := &Type{Form: FormException}
	for _, v := range slices.Concat([]wasm.ValType{wasm.I32, wasm.ExternRef}, values) {
		isFunc := v.Heap == wasm.HeapFunc || v.Heap == wasm.HeapNoFunc ||
			v.Kind == wasm.KindRef && v.Heap >= 0 && Defined(wasm.CanonicalID(v.Heap)).Form == FormFunc
		t.Fields = append(t.Fields, Field{Type: v, Traced: v.Kind == wasm.KindRef && !isFunc})
	}
	if err := describe(t, nil); err != nil {
		return nil, err
	}
	registry.exceptions[key] = t
	return t, nil
}

// openRegistry maps the area at its first use. The caller holds the lock.
func openRegistry() error {
	if registry.box != nil || registry.err != nil {
		return registry.err
	}
	box := &Type{Form: FormBox, Fields: []Field{{Type: wasm.I32}}}
	if err := describe(box, nil); err != nil {
		return err
	}
	cont := &Type{Form: FormCont, Fields: []Field{{Type: wasm.I64}}}
	if err := describe(cont, nil); err != nil {
		return err
	}
	registry.box, registry.cont, registry.exceptions = box, cont, map[string]*Type{}
	return nil
}

func define(types []wasm.SubType, ids []wasm.CanonicalID, index int) error {
	sub := &types[index]
	t := &Type{Form: Form(sub.Form), Canonical: ids[index]}
	for _, v := range sub.Func.Params {
		t.Func.Params = append(t.Func.Params, v.Canonical(ids))
	}
	for _, v := range sub.Func.Results {
		t.Func.Results = append(t.Func.Results, v.Canonical(ids))
	}
	for _, f := range sub.Fields {
		traced := f.Type.Kind == wasm.KindRef && !f.Type.IsFuncRef(types)
		t.Fields = append(t.Fields, Field{Type: f.Type.Canonical(ids), Mutable: f.Mutable, Traced: traced})
	}
	var supers []abi.TypeID
	if sub.HasSuper {
		supers = registry.area.display(Defined(ids[sub.Super]).ID)
	}
	if err := describe(t, supers); err != nil {
		return err
	}
	registry.defined.add(t)
	return nil
}

// describe lays out the fields of t, and gives it a descriptor.
func describe(t *Type, supers []abi.TypeID) error {
	// Layout asks of a reference only whether it is to a function, which these say without indices.
	plain := make([]wasm.FieldType, len(t.Fields))
	for i, f := range t.Fields {
		switch {
		case f.Traced:
			plain[i].Type = wasm.ExternRef
		case f.Type.Kind == wasm.KindRef:
			plain[i].Type = wasm.FuncRef
		default:
			plain[i].Type = f.Type
		}
	}
	offsets, size := abi.StructLayout(plain, nil)
	for i := range t.Fields {
		t.Fields[i].Offset, t.Fields[i].Size = offsets[i], abi.FieldSize(plain[i].Type, nil)
	}
	if t.Form == FormArray {
		t.Fields[0].Offset, size = abi.ArrayElements, t.Fields[0].Size
	}
	if err := registry.area.add(t, size, supers, uint32(len(registry.all.types))); err != nil {
		return err
	}
	registry.all.add(t)
	return nil
}
