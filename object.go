package pith

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

// An Object is a struct or an array in a store's heap, which stays alive while Go can reach the
// Object. Its fields or elements are numbered from 0, and those of type i8 and i16 are read as
// unsigned i32s.
type Object vm.Object

// NewObject creates a struct with the given fields, or an array with the given elements. t is a
// reference to a type that a module defines, as the type of an import, an export or an Object gives it.
func (s *Store) NewObject(t ValueType, values ...Value) (*Object, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	defined := heap.Referent(t.wasm())
	if defined == nil || defined.Form != heap.FormStruct && defined.Form != heap.FormArray {
		return nil, fmt.Errorf("%v is not a struct or array type of a module", t)
	}
	types := convertAll(defined.Fields, func(f heap.Field) wasm.ValType { return vm.Unpacked(f.Type) })
	if defined.Form == heap.FormArray {
		types = slices.Repeat(types, len(values))
	}
	if err := s.vm().Lock(); err != nil {
		return nil, err
	}
	defer s.vm().Unlock()
	list, err := lowerList(s.vm(), "field", values, types)
	if err != nil {
		return nil, err
	}
	o, err := s.vm().NewObject(defined, list)
	return (*Object)(o), err
}

// Type returns the type of a reference to the object, which is never null.
func (o *Object) Type() ValueType { return valueType(o.vm().Type()) }

// Len returns the number of fields or elements.
func (o *Object) Len() int { return o.vm().Len() }

// Get returns field or element i.
func (o *Object) Get(i int) (Value, error) {
	field, err := o.vm().Field(i)
	if err != nil {
		return Value{}, err
	}
	s := o.vm().Store()
	if err := s.Lock(); err != nil {
		return Value{}, err
	}
	defer s.Unlock()
	return lift(s, field.Type, o.vm().Get(i)), nil
}

// Set changes field or element i, which must be mutable.
func (o *Object) Set(i int, v Value) error {
	field, err := o.vm().Field(i)
	if err != nil {
		return err
	}
	if !field.Mutable {
		return errors.New("cannot set an immutable field")
	}
	s := o.vm().Store()
	if err := s.Lock(); err != nil {
		return err
	}
	defer s.Unlock()
	bits, err := v.lower(s, field.Type)
	if err != nil {
		return fmt.Errorf("field %d: %w", i, err)
	}
	o.vm().Set(i, bits)
	return nil
}

// Same reports whether two Objects stand for one struct or array, as ref.eq does.
func (o *Object) Same(other *Object) (bool, error) {
	s := o.vm().Store()
	if other == nil || other.vm().Store() != s {
		return false, nil
	}
	if err := s.Lock(); err != nil {
		return false, err
	}
	defer s.Unlock()
	return o.vm().Ref() == other.vm().Ref(), nil
}

func (o *Object) vm() *vm.Object { return (*vm.Object)(o) }
