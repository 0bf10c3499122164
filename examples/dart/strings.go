package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pithwasm/pith"
)

func charCodeAt(_ *pith.Caller, a arguments) (any, error) {
	s, i := a.text(0), a.int(1)
	if i < 0 || i >= len(s) {
		return nil, fmt.Errorf("index %d is outside a string of length %d", i, len(s))
	}
	return int(s[i]), nil
}

func substring(a arguments) any {
	s := a.text(0)
	start := a.index(1, s)
	return s[start:max(start, a.index(2, s))]
}

func indexOf(a arguments) any {
	s := a.text(0)
	return s.find(a.text(1), a.index(2, s))
}

// find returns the first place of part from an index on, or -1.
func (t text) find(part text, from int) int {
	for i := from; i+len(part) <= len(t); i++ {
		if slices.Equal(t[i:i+len(part)], part) {
			return i
		}
	}
	return -1
}

func split(a arguments) any {
	s, separator, parts := a.text(0), a.text(1), []any{}
	if len(separator) == 0 {
		for unit := range slices.Chunk(s, 1) {
			parts = append(parts, unit)
		}
		return parts
	}
	for end := s.find(separator, 0); end >= 0; end = s.find(separator, 0) {
		parts, s = append(parts, s[:end]), s[end+len(separator):]
	}
	return append(parts, s)
}

func element(a arguments) any {
	if list, i := a.list(0), a.int(1); i >= 0 && i < len(list) {
		return list[i]
	}
	return nil
}

var errNoArray = errors.New("the array of code units is null or too short")

func fromCharCodeArray(_ *pith.Caller, a arguments) (any, error) {
	array, _ := a.value(0).(*pith.Object)
	start, end := a.int(1), a.int(2)
	if array == nil || start < 0 || start > end || end > array.Len() {
		return nil, errNoArray
	}
	s := make(text, end-start)
	for i := range s {
		unit, err := array.Get(start + i)
		if err != nil {
			return nil, err
		}
		s[i] = uint16(unit.I32())
	}
	return s, nil
}

func intoCharCodeArray(_ *pith.Caller, a arguments) (any, error) {
	array, _ := a.value(1).(*pith.Object)
	s, start := a.text(0), a.int(2)
	if array == nil || start < 0 || start+len(s) > array.Len() {
		return nil, errNoArray
	}
	for i, unit := range s {
		if err := array.Set(start+i, pith.I32(int32(unit))); err != nil {
			return nil, err
		}
	}
	return len(s), nil
}
