package component

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/pithwasm/pith/internal/component/wit"
)

// A Value is a value of a component, whose type says what it is in Go:
//
//	bool                     bool
//	s8 to s64, u8 to u64     int8 to int64, uint8 to uint64; an int will do for any, if it is in range
//	f32, f64                 float32, float64
//	char                     rune
//	string                   string, which must be valid UTF-8
//	list<u8>                 []byte
//	any other list, tuple    []Value
//	map                      []Value, with a []Value of the key and the value for each entry
//	record                   Record
//	variant, option, result  Variant
//	enum                     string
//	flags                    []string, with those that are set
//	own, borrow              *Resource for a guest's resource, and any value for the host's
type Value = any

// A Record has a value for the name of each field.
type Record map[string]Value

// A Variant is a case with its payload, or with nil if it has none. An option has the cases "none" and
// "some", and a result "ok" and "err".
type Variant struct {
	Case    string
	Payload Value
}

// What a Value takes in Go, roughly, besides the bytes of strings.
const valueBytes, recordBytes, recordFieldBytes = 48, 300, 48

// Value reads a value of any type. It is nil if the In stands for no value.
func (in In) Value() Value {
	if in.t == nil {
		return nil
	}
	in.side.charge(valueBytes)
	switch t := in.t; t.Kind {
	case wit.List, wit.Map:
		return in.list()
	case wit.Tuple, wit.Func:
		return in.fields()
	case wit.Record:
		in.side.charge(recordBytes + recordFieldBytes*uint64(len(t.Fields)))
		r := make(Record, len(t.Fields))
		for i, f := range t.Fields {
			r[f.Name] = in.member(i).Value()
		}
		return r
	case wit.Enum:
		i, _ := in.Case()
		return t.Fields[i].Name
	case wit.Variant, wit.Option, wit.Result:
		i, payload := in.Case()
		return Variant{t.Fields[i].Name, payload.Value()}
	case wit.Flags:
		set, bits := []string{}, in.Uint()
		for i, f := range t.Fields {
			if bits>>i&1 != 0 {
				in.side.charge(valueBytes)
				set = append(set, f.Name)
			}
		}
		return set
	case wit.Own, wit.Borrow:
		return in.Resource()
	}
	return in.primitive()
}

func (in In) primitive() Value {
	switch in.t.Kind {
	case wit.Bool:
		return in.Bool()
	case wit.S8:
		return int8(in.Int())
	case wit.S16:
		return int16(in.Int())
	case wit.S32:
		return int32(in.Int())
	case wit.S64:
		return in.Int()
	case wit.U8:
		return uint8(in.Uint())
	case wit.U16:
		return uint16(in.Uint())
	case wit.U32:
		return uint32(in.Uint())
	case wit.U64:
		return in.Uint()
	case wit.F32:
		return in.Float32()
	case wit.F64:
		return in.Float64()
	case wit.Char:
		return in.Char()
	}
	return in.Text()
}

func (in In) list() Value {
	if in.t.Elem.Kind == wit.U8 {
		return in.Bytes()
	}
	l := in.List()
	const interfaceBytes = 16
	in.side.charge(interfaceBytes * uint64(l.count))
	values := make([]Value, l.count)
	for i := range values {
		values[i] = l.At(i).Value()
	}
	return values
}

func (in In) fields() []Value {
	values := make([]Value, len(in.t.Fields))
	for i := range values {
		values[i] = in.member(i).Value()
	}
	return values
}

func checkText(s string) error {
	switch {
	case len(s) > wit.MaxBytes:
		return fmt.Errorf("a string of %d bytes is too long: the limit is %d", len(s), wit.MaxBytes)
	case !utf8.ValidString(s):
		return errors.New("the string is not valid UTF-8")
	}
	return nil
}

func checkLength(elem *wit.Type, count int) error {
	if most := wit.MaxBytes / elem.Size; uint(count) > uint(most) {
		return fmt.Errorf("a list of %d elements is too long: the limit is %d", count, most)
	}
	return nil
}

func fieldNamed(t *wit.Type, name string) int {
	return slices.IndexFunc(t.Fields, func(f wit.Field) bool { return f.Name == name })
}

// integer returns the bits of v, if it is an integer of type t.
func integer(t *wit.Type, v Value) (bits uint64, ok bool) {
	switch n := v.(type) {
	case int:
		return uint64(n), signed>>t.Kind&1 != 0 && fitsSigned(t, int64(n)) || unsigned>>t.Kind&1 != 0 && n >= 0 && fitsUnsigned(t, uint64(n))
	case int8:
		return uint64(n), t.Kind == wit.S8
	case int16:
		return uint64(n), t.Kind == wit.S16
	case int32:
		return uint64(n), t.Kind == wit.S32 || t.Kind == wit.Char && utf8.ValidRune(n)
	case int64:
		return uint64(n), t.Kind == wit.S64
	case uint8:
		return uint64(n), t.Kind == wit.U8
	case uint16:
		return uint64(n), t.Kind == wit.U16
	case uint32:
		return uint64(n), t.Kind == wit.U32
	case uint64:
		return n, t.Kind == wit.U64
	}
	return 0, false
}

// check says why v is not a value of type t, which is nil for no value.
func (inst *Instance) check(t *wit.Type, v Value) error {
	var kind wit.Kind
	if t != nil {
		kind = t.Kind
	}
	if resources>>kind&1 != 0 {
		return inst.checkResource(t.Elem.Identity.Index, v)
	}
	var ok bool
	switch v := v.(type) {
	case nil:
		ok = t == nil
	case bool:
		ok = kind == wit.Bool
	case float32:
		ok = kind == wit.F32
	case float64:
		ok = kind == wit.F64
	case string:
		if kind == wit.String {
			return checkText(v)
		}
		if kind == wit.Enum {
			return checkNames(t, v)
		}
	case []string:
		if kind == wit.Flags {
			return checkNames(t, v...)
		}
	case []byte:
		if kind == wit.List && t.Elem.Kind == wit.U8 {
			return checkLength(t.Elem, len(v))
		}
	case []Value:
		if lists>>kind&1 != 0 || kind == wit.Tuple || kind == wit.Func {
			return inst.checkElements(t, v)
		}
	case Record:
		if kind == wit.Record {
			return inst.checkRecord(t, v)
		}
	case Variant:
		if kind.HasCases() && kind != wit.Enum {
			return inst.checkVariant(t, v)
		}
	default:
		if t != nil && kind != wit.Flags {
			_, ok = integer(t, v)
		}
	}
	if !ok {
		return fmt.Errorf("got the %T %.40s, want %v", v, fmt.Sprint(v), Type{t})
	}
	return nil
}

func checkNames(t *wit.Type, names ...string) error {
	for _, name := range names {
		if fieldNamed(t, name) < 0 {
			return fmt.Errorf("%v has no %q", t, name)
		}
	}
	return nil
}

func (inst *Instance) checkElements(t *wit.Type, values []Value) error {
	isList := lists>>t.Kind&1 != 0
	if !isList && len(values) != len(t.Fields) {
		return fmt.Errorf("got %d values, want %v", len(values), t)
	}
	for i, v := range values {
		want := t.Elem
		if !isList {
			want = t.Fields[i].Type
		}
		if err := inst.check(want, v); err != nil {
			return fmt.Errorf("element %d: %w", i, err)
		}
	}
	if isList {
		return checkLength(t.Elem, len(values))
	}
	return nil
}

func (inst *Instance) checkRecord(t *wit.Type, r Record) error {
	for _, f := range t.Fields {
		v, ok := r[f.Name]
		if !ok {
			return fmt.Errorf("the field %s is missing", f.Name)
		}
		if err := inst.check(f.Type, v); err != nil {
			return fmt.Errorf("the field %s: %w", f.Name, err)
		}
	}
	if len(r) > len(t.Fields) {
		return checkNames(t, slices.Sorted(maps.Keys(r))...)
	}
	return nil
}

func (inst *Instance) checkVariant(t *wit.Type, v Variant) error {
	i := fieldNamed(t, v.Case)
	if i < 0 {
		return checkNames(t, v.Case)
	}
	if err := inst.check(t.Fields[i].Type, v.Payload); err != nil {
		return fmt.Errorf("the case %s: %w", v.Case, err)
	}
	return nil
}

// set sets a value that has been checked.
func (out Out) set(v Value) {
	if out.t != nil && resources>>out.t.Kind&1 != 0 {
		out.SetResource(v)
		return
	}
	switch v := v.(type) {
	case nil:
	case bool:
		out.SetBool(v)
	case float32:
		out.SetFloat32(v)
	case float64:
		out.SetFloat64(v)
	case string:
		if out.t.Kind == wit.Enum {
			out.SetCase(fieldNamed(out.t, v))
		} else {
			out.SetText(v)
		}
	case []string:
		var bits uint64
		for _, name := range v {
			bits |= 1 << fieldNamed(out.t, name)
		}
		out.setBits(bits)
	case []byte:
		out.SetBytes(v)
	case []Value:
		out.setFields(v)
	case Record:
		for i, f := range out.t.Fields {
			out.Field(i).set(v[f.Name])
		}
	case Variant:
		out.SetCase(fieldNamed(out.t, v.Case)).set(v.Payload)
	default:
		bits, _ := integer(out.t, v)
		out.setBits(bits)
	}
}

// setFields sets a list, a map, a tuple or arguments.
func (out Out) setFields(values []Value) {
	place := out.Field
	if lists>>out.t.Kind&1 != 0 {
		place = out.SetList(len(values)).At
	}
	for i, v := range values {
		place(i).set(v)
	}
}
