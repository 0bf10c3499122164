package pith

import (
	"fmt"

	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/wasm"
)

// A Table is an array of references.
type Table vm.Table

// NewTable creates a table of null references for the store's instances to import.
func (s *Store) NewTable(t TableType) (*Table, error) {
	if t.Elem.check() != nil || t.Elem.wasm().Kind != wasm.KindRef {
		return nil, fmt.Errorf("a table holds references, not %v", t.Elem)
	}
	if !t.Elem.Nullable() && t.Min > 0 {
		return nil, fmt.Errorf("a table of %v cannot hold null: create it empty, and grow it", t.Elem)
	}
	limits := wasm.Limits{Min: t.Min, Max: t.Max, HasMax: t.HasMax, Is64: t.Is64}
	table, err := s.vm().NewTable(wasm.TableType{Limits: limits, Elem: t.Elem.wasm()})
	return (*Table)(table), err
}

// Type returns the table's type, with its present size as Min.
func (t *Table) Type() TableType {
	return externType(present(t, errNoTable).vm().ExternType()).(TableType)
}

// Size returns the number of elements.
func (t *Table) Size() uint64 {
	return present(t, errNoTable).vm().Len()
}

// Get returns the element at index.
func (t *Table) Get(index uint64) (Value, error) {
	if t == nil {
		return Value{}, errNoTable
	}
	s := t.vm().Store()
	if err := s.Lock(); err != nil {
		return Value{}, err
	}
	defer s.Unlock()
	elem, err := t.vm().At(index)
	if err != nil {
		return Value{}, err
	}
	return lift(s, t.vm().ElemType(), vm.Bits{elem[0]}), nil
}

// Set replaces the element at index.
func (t *Table) Set(index uint64, v Value) error {
	if t == nil {
		return errNoTable
	}
	s := t.vm().Store()
	if err := s.Lock(); err != nil {
		return err
	}
	defer s.Unlock()
	elem, err := t.vm().At(index)
	if err != nil {
		return err
	}
	bits, err := v.lower(s, t.vm().ElemType())
	if err != nil {
		return fmt.Errorf("table element: %w", err)
	}
	elem[0] = bits[0]
	return nil
}

// Grow adds count copies of fill and returns how many elements there were before.
func (t *Table) Grow(count uint64, fill Value) (previous uint64, err error) {
	if t == nil {
		return 0, errNoTable
	}
	s := t.vm().Store()
	if err := s.Lock(); err != nil {
		return 0, err
	}
	defer s.Unlock()
	bits, err := fill.lower(s, t.vm().ElemType())
	if err != nil {
		return 0, fmt.Errorf("table element: %w", err)
	}
	return t.vm().Grow(count, bits[0])
}

func (t *Table) vm() *vm.Table { return (*vm.Table)(t) }

func (t *Table) extern() vm.Extern {
	if t == nil {
		return nil
	}
	return t.vm()
}
