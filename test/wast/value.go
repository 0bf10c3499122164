package wast

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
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

	source node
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

type shape struct {
	isFloat     bool
	bits, lanes int
}

var shapes = map[string]shape{
	"i32.const": {false, 32, 1}, "i64.const": {false, 64, 1}, "f32.const": {true, 32, 1}, "f64.const": {true, 64, 1},
	"i8x16": {false, 8, 16}, "i16x8": {false, 16, 8}, "i32x4": {false, 32, 4}, "i64x2": {false, 64, 2},
	"f32x4": {true, 32, 4}, "f64x2": {true, 64, 2},
}

func parseValues(nodes []node) ([]Value, error) {
	values := make([]Value, len(nodes))
	for i, n := range nodes {
		values[i] = Value{Form: n.head(), source: n}
		if err := values[i].parse(n.items); err != nil {
			return nil, fmt.Errorf("%v: %w", n, err)
		}
	}
	return values, nil
}

func (v *Value) parse(items []node) (err error) {
	switch {
	case v.Form == "either":
		v.Choices, err = parseValues(items[1:])
		return err
	case strings.HasPrefix(v.Form, "ref."):
		if len(items) > 1 {
			v.Operand = items[1].text
		}
		return nil
	case v.Form == "v128.const":
		items = items[1:]
	}
	s, ok := shapes[node{items: items}.head()]
	if !ok || len(items) != 1+s.lanes {
		return strconv.ErrSyntax
	}
	parseLane := parseInteger
	if s.isFloat {
		parseLane = parseFloat
	}
	v.LaneBits, v.Lanes = s.bits, make([]Lane, s.lanes)
	for i := 0; i < s.lanes && err == nil; i++ {
		text := strings.ReplaceAll(items[1+i].text, "_", "")
		v.Lanes[i], err = parseLane(strings.TrimLeft(text, "+-"), strings.HasPrefix(text, "-"), s.bits)
	}
	return err
}

func parseInteger(digits string, negative bool, width int) (Lane, error) {
	base := 10
	if hex, ok := strings.CutPrefix(digits, "0x"); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(digits, base, width)
	if negative {
		n = -n
	}
	mask := uint64(1)<<width - 1
	return Lane{n & mask, mask}, err
}

func parseFloat(digits string, negative bool, width int) (Lane, error) {
	sign, quiet := uint64(1)<<(width-1), uint64(1)<<51
	if width == 32 {
		quiet = 1 << 22
	}
	infinity := sign - 2*quiet

	var bits uint64
	var err error
	switch payload, isNaN := strings.CutPrefix(digits, "nan"); {
	case payload == ":canonical":
		return Lane{infinity | quiet, sign - 1}, nil
	case payload == ":arithmetic":
		return Lane{infinity | quiet, infinity | quiet}, nil
	case isNaN && payload == "":
		bits = infinity | quiet
	case isNaN:
		bits, err = strconv.ParseUint(strings.TrimPrefix(payload, ":0x"), 16, width)
		bits |= infinity
	default:
		if strings.HasPrefix(digits, "0x") && !strings.ContainsAny(digits, "pP") {
			digits += "p0"
		}
		var f float64
		f, err = strconv.ParseFloat(digits, width)
		if bits = math.Float64bits(f); width == 32 {
			bits = uint64(math.Float32bits(float32(f)))
		}
	}
	if negative {
		bits |= sign
	}
	return Lane{bits, 2*sign - 1}, err
}
