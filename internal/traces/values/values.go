// Package values spells the arguments and locals of a recorded frame.
package values

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/pithwasm/pith/internal/wasm"
)

// Frame.Values is "(ARGUMENTS)", and then " {LOCALS}" if there are any. Each is a list of
// [NAME=]VALUE, in order of local index. No name or value holds a space, a comma or a bracket, so the
// text can be found at the end of any function's name, and be named later.
const (
	Separator       = ", "
	LocalsSeparator = ") {"
	// UnnamedLocal comes before the index of a local that has no name.
	UnnamedLocal = "$"
)

// Value is a value of a standard frame, with its bytes in little-endian order.
type Value struct {
	Kind  wasm.Kind
	Bytes [16]byte
}

func (v *Value) String() string {
	low := binary.LittleEndian.Uint64(v.Bytes[:])
	switch v.Kind {
	case wasm.KindI32:
		return strconv.FormatInt(int64(int32(low)), 10)
	case wasm.KindI64:
		return strconv.FormatInt(int64(low), 10)
	case wasm.KindF32:
		return strconv.FormatFloat(float64(math.Float32frombits(uint32(low))), 'g', -1, 32)
	case wasm.KindF64:
		return strconv.FormatFloat(math.Float64frombits(low), 'g', -1, 64)
	case wasm.KindV128:
		return fmt.Sprintf("0x%016x%016x", binary.LittleEndian.Uint64(v.Bytes[8:]), low)
	default:
		if low == 0 {
			return "null"
		}
		return "ref"
	}
}

// Format returns the text of Frame.Values, without names.
func Format(args, locals []Value) string {
	var items []string
	for i := range args {
		items = append(items, args[i].String())
	}
	for i := range locals {
		items = append(items, UnnamedLocal+strconv.Itoa(len(items))+"="+locals[i].String())
	}
	return Join(items, len(args))
}

// Join returns the text for items, of which the first args are the arguments.
func Join(items []string, args int) string {
	text := "(" + strings.Join(items[:args], Separator)
	if len(items) == args {
		return text + ")"
	}
	return text + LocalsSeparator + strings.Join(items[args:], Separator) + "}"
}
