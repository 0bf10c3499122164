package main

import (
	"math"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/pithwasm/pith"
)

// A JavaScript value is nil, a bool, a float64, an int64 for a BigInt, a text, an []any, or
// something opaque.

// text is a JavaScript string.
type text []uint16

func newText(s string) text { return utf16.Encode([]rune(s)) }

func (t text) String() string { return string(utf16.Decode(t)) }

type arguments []any

func (a arguments) text(i int) text { return toText(a[i]) }

func (a arguments) int(i int) int { return int(toNumber(a[i])) }

func (a arguments) list(i int) []any {
	list, _ := a[i].([]any)
	return list
}

// index returns argument i as a place in s.
func (a arguments) index(i int, s text) int { return min(max(a.int(i), 0), len(s)) }

func toNumber(v any) float64 {
	switch v := v.(type) {
	case float64:
		return v
	case int:
		return float64(v)
	case pith.I31:
		return float64(v)
	case bool:
		if v {
			return 1
		}
		return 0
	}
	return math.NaN()
}

func toText(v any) text {
	switch v := v.(type) {
	case text:
		return v
	case *pith.SavedStack:
		trace := v.Trace()
		trace.Kind, trace.Message = "stack", "thrown here"
		return newText(trace.String())
	case nil:
		return newText("null")
	case bool:
		return newText(strconv.FormatBool(v))
	case float64, pith.I31:
		return newText(formatNumber(toNumber(v)))
	}
	return newText("[object Object]")
}

// formatNumber follows Number.prototype.toString.
func formatNumber(f float64) string {
	switch size := math.Abs(f); {
	case f == 0:
		return "0"
	case math.IsInf(f, 0):
		return strings.TrimPrefix(strconv.FormatFloat(f, 'f', -1, 64), "+") + "inity"
	case size >= 1e21 || size < 1e-6:
		return strings.Replace(strconv.FormatFloat(f, 'e', -1, 64), "e-0", "e-", 1)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
