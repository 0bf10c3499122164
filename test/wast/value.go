package wast

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"github.com/pithwasm/pith/internal/wat/sexpr"
)

// Value is an argument, or a pattern for a result.
type Value struct {
	// Form is the keyword that begins it: i32.const, v128.const, ref.null, ref.extern, either...
	Form string

	// A number has one lane, and a vector several.
	LaneBits int
	Lanes    []Lane

	// Operand is what follows a ref keyword, if anything: a heap type, or a host value's number.
	Operand string

	// Choices holds the alternatives of an either.
	Choices []Value

	source sexpr.Node
}

// Lane stands for the numbers that have Bits wherever Mask is set. Only a pattern for a class of
// NaNs leaves any bit open.
type Lane struct{ Bits, Mask uint64 }

// String spells the value as the script does.
func (v Value) String() string { return v.source.String() }

// Bytes returns a number or vector as it lies in memory, padded with zeros.
func (v Value) Bytes() (b [16]byte) {
	for i, lane := range v.Lanes {
		copy(b[i*v.LaneBits/8:], binary.LittleEndian.AppendUint64(nil, lane.Bits)[:v.LaneBits/8])
	}
	return b
}

// LanesOf splits b, a number or vector as it lies in memory, into lanes like v's.
func (v Value) LanesOf(b [16]byte) []uint64 {
	lanes := make([]uint64, len(v.Lanes))
	for i := range lanes {
		var lane [8]byte
		copy(lane[:v.LaneBits/8], b[i*v.LaneBits/8:])
		lanes[i] = binary.LittleEndian.Uint64(lane[:])
	}
	return lanes
}

// Matches reports whether b, a number or vector as it lies in memory, fits the pattern.
func (v Value) Matches(b [16]byte) bool {
	for i, bits := range v.LanesOf(b) {
		if bits&v.Lanes[i].Mask != v.Lanes[i].Bits {
			return false
		}
	}
	return true
}

func parseValues(nodes []sexpr.Node) ([]Value, error) {
	values := make([]Value, len(nodes))
	for i, n := range nodes {
		values[i] = Value{Form: n.Head(), source: n}
		if err := values[i].parse(n.Items); err != nil {
			return nil, fmt.Errorf("%v: %w", n, err)
		}
	}
	return values, nil
}

func (v *Value) parse(items []sexpr.Node) (err error) {
	switch {
	case v.Form == "either":
		v.Choices, err = parseValues(items[1:])
		return err
	case strings.HasPrefix(v.Form, "ref."):
		if len(items) > 1 {
			v.Operand = items[1].Text
		}
		return nil
	case v.Form == "v128.const":
		items = items[1:]
	}
	s, ok := sexpr.Shapes[sexpr.Node{Items: items}.Head()]
	if !ok || len(items) != 1+s.Lanes {
		return strconv.ErrSyntax
	}
	v.LaneBits, v.Lanes = s.Bits, make([]Lane, s.Lanes)
	for i := 0; i < s.Lanes && err == nil; i++ {
		v.Lanes[i], err = parseLane(items[1+i].Text, s)
	}
	return err
}

func parseLane(text string, s sexpr.Shape) (Lane, error) {
	all, nan := uint64(1)<<s.Bits-1, sexpr.NaN(s.Bits)
	switch {
	case s.IsFloat && text == "nan:canonical":
		return Lane{nan, all >> 1}, nil
	case s.IsFloat && text == "nan:arithmetic":
		return Lane{nan, nan}, nil
	}
	bits, err := s.Parse(text)
	return Lane{bits, all}, err
}
