package sexpr

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Shape describes the numbers that a constant is written with.
type Shape struct {
	IsFloat     bool
	Bits, Lanes int
}

// Shapes has a shape for each scalar constant's keyword, and each word that can follow v128.const.
var Shapes = map[string]Shape{
	"i32.const": {false, 32, 1}, "i64.const": {false, 64, 1}, "f32.const": {true, 32, 1}, "f64.const": {true, 64, 1},
	"i8x16": {false, 8, 16}, "i16x8": {false, 16, 8}, "i32x4": {false, 32, 4}, "i64x2": {false, 64, 2},
	"f32x4": {true, 32, 4}, "f64x2": {true, 64, 2},
}

// Parse returns the bits of one lane.
func (s Shape) Parse(text string) (uint64, error) {
	digits, negative := strings.CutPrefix(text, "-")
	if !negative {
		digits = strings.TrimPrefix(text, "+")
	}
	sign := uint64(1) << (s.Bits - 1)
	if s.IsFloat {
		bits, err := parseFloat(digits, s.Bits)
		if negative {
			bits |= sign
		}
		return bits, err
	}
	n, err := Unsigned(digits, s.Bits)
	switch {
	case err != nil || !negative:
		return n, err
	case n > sign:
		return 0, strconv.ErrRange
	}
	return -n & (2*sign - 1), nil
}

// Unsigned parses a decimal or hexadecimal number that has no sign.
func Unsigned(text string, bits int) (uint64, error) {
	digits, base := text, 10
	if hex, ok := strings.CutPrefix(text, "0x"); ok {
		digits, base = hex, 16
	}
	if strings.HasPrefix(digits, "_") || strings.HasSuffix(digits, "_") || strings.Contains(digits, "__") {
		return 0, strconv.ErrSyntax
	}
	return strconv.ParseUint(strings.ReplaceAll(digits, "_", ""), base, bits)
}

var float = regexp.MustCompile(strings.NewReplacer("DEC", `\d(_?\d)*`, "HEX", `[[:xdigit:]](_?[[:xdigit:]])*`).
	Replace(`^(inf|DEC(\.(DEC)?)?([eE][-+]?DEC)?|0xHEX(\.(HEX)?)?([pP][-+]?DEC)?)$`))

// NaN returns the bits of the positive canonical NaN with a width of 32 or 64.
func NaN(width int) uint64 {
	if width == 32 {
		return 0x7fc << 20
	}
	return 0x7ff8 << 48
}

func parseFloat(text string, width int) (uint64, error) {
	if text == "nan" {
		return NaN(width), nil
	}
	if digits, ok := strings.CutPrefix(text, "nan:0x"); ok {
		quiet := NaN(width) & -NaN(width)
		payload, err := Unsigned("0x"+digits, width)
		if err == nil && (payload == 0 || payload >= 2*quiet) {
			err = strconv.ErrRange
		}
		return NaN(width)&^quiet | payload, err
	}
	if !float.MatchString(text) {
		return 0, strconv.ErrSyntax
	}
	if strings.HasPrefix(text, "0x") && !strings.ContainsAny(text, "pP") {
		text += "p0"
	}
	f, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), width)
	if width == 32 {
		return uint64(math.Float32bits(float32(f))), err
	}
	return math.Float64bits(f), err
}
