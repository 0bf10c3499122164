package vm

import (
	"cmp"
	"fmt"
	"math"
	"sync/atomic"
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/wasm"
)

// Table is a table of references.
type Table struct {
	state abi.Table // elems, as compiled code sees it
	elems []uint64
	store *Store
	typ   wasm.TableType
}

const maxTableLen = math.MaxUint32

// NewTable adds a table of null references to the store. It takes the lock itself.
func (s *Store) NewTable(t wasm.TableType) (*Table, error) {
	if err := s.Lock(); err != nil {
		return nil, err
	}
	defer s.Unlock()
	if err := checkLimits(t.Limits, maxTableLen); err != nil {
		return nil, fmt.Errorf("table: %w", err)
	}
	if err := cmp.Or(s.checkTableRoom(t.Min), s.keepType(t.Elem)); err != nil {
		return nil, err
	}
	return s.addTable(t, 0), nil
}

// checkLimits validates limits that the host has given.
func checkLimits(l wasm.Limits, most uint64) error {
	switch {
	case l.Min > most || l.HasMax && l.Max > most && !l.Is64:
		return fmt.Errorf("%w: the size can be at most %d", limit.Err, most)
	case l.HasMax && l.Min > l.Max:
		return fmt.Errorf("the minimum %d is greater than the maximum %d", l.Min, l.Max)
	}
	return nil
}

func (s *Store) checkTableRoom(count uint64) error {
	return limit.Check(limit.TableElements, s.tableElements, count, s.limits.TableElements)
}

// addTable creates a table for which the store has room.
func (s *Store) addTable(typ wasm.TableType, ref uint64) *Table {
	t := &Table{store: s, typ: typ}
	s.tables = append(s.tables, t)
	if isTraced(typ.Elem) {
		s.roots.lists = append(s.roots.lists, &t.elems)
	}
	s.tableElements += typ.Min
	t.resize(make([]uint64, typ.Min))
	if ref != 0 {
		s.fill(t.elems, ref)
	}
	return t
}

func (t *Table) resize(elems []uint64) {
	t.elems, t.state.Base = elems, sys.AddressOf(unsafe.SliceData(elems))
	atomic.StoreUint64(&t.state.Len, uint64(len(elems)))
}

// Len returns the number of elements. It needs no lock.
func (t *Table) Len() uint64 { return atomic.LoadUint64(&t.state.Len) }

// ElemType returns the type of the elements. It needs no lock.
func (t *Table) ElemType() wasm.ValType { return t.typ.Elem }

// Store implements Extern.
func (t *Table) Store() *Store { return t.store }

// ExternType implements Extern.
func (t *Table) ExternType() ExternType {
	limits := t.typ.Limits
	limits.Min = t.Len()
	return ExternType{Kind: wasm.ExternTable, Limits: limits, Value: t.typ.Elem}
}

// At returns one element, as a slice of the table.
func (t *Table) At(index uint64) ([]uint64, error) {
	if index >= t.Len() {
		return nil, fmt.Errorf("index %d is out of bounds in a table of %d elements", index, t.Len())
	}
	return t.elems[index : index+1], nil
}

// Grow adds count copies of ref, and returns the length before.
func (t *Table) Grow(count, ref uint64) (uint64, error) {
	old, most := t.Len(), uint64(maxTableLen)
	if t.typ.HasMax {
		most = min(most, t.typ.Max)
	}
	if err := limit.Check(limit.OneTableElements, old, count, most); err != nil {
		return 0, err
	}
	if err := t.store.checkTableRoom(count); err != nil {
		return 0, err
	}
	s, elems := t.store, t.elems
	if uint64(cap(elems)) < old+count {
		elems = make([]uint64, old, max(old+count, min(old+old/4, most)))
		exec.Copy(&s.thread, elems, t.elems, false)
		if s.thread.Pause() {
			return 0, s.thread.Spent()
		}
	}
	s.tableElements += count
	t.resize(elems[:old+count])
	s.fill(t.elems[old:], ref)
	return old, nil
}

func (s *Store) fill(elems []uint64, ref uint64) {
	for start, end := range s.thread.Steps(len(elems)) {
		for i := start; i < end; i++ {
			elems[i] = ref
		}
	}
}
