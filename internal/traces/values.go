package traces

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/wasm"
)

// Frame.Values is "(ARGUMENTS)", and then " {LOCALS}" if there are any. Each is a list of
// [NAME=]VALUE, in order of local index. No name or value holds a space, a comma or a bracket, so the
// text can be found at the end of any function's name, and be named later.
const (
	valueSeparator  = ", "
	localsSeparator = ") {"
	// unnamedLocal comes before the index of a local that has no name.
	unnamedLocal = "$"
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

// FormatValues returns the text of Frame.Values, without names.
func FormatValues(args, locals []Value) string {
	var items []string
	for i := range args {
		items = append(items, args[i].String())
	}
	for i := range locals {
		items = append(items, unnamedLocal+strconv.Itoa(len(items))+"="+locals[i].String())
	}
	return joinValues(items, len(args))
}

func joinValues(items []string, args int) string {
	text := "(" + strings.Join(items[:args], valueSeparator)
	if len(items) == args {
		return text + ")"
	}
	return text + localsSeparator + strings.Join(items[args:], valueSeparator) + "}"
}

// nameValues gives names to the values that have none yet.
func nameValues(text string, names []debuginfo.Local) string {
	if len(text) < len("()") || len(names) == 0 {
		return text
	}
	args, locals, hasLocals := strings.Cut(text[1:len(text)-1], localsSeparator)
	var items []string
	if args != "" {
		items = strings.Split(args, valueSeparator)
	}
	numArgs := len(items)
	if hasLocals {
		items = append(items, strings.Split(locals, valueSeparator)...)
	}
	for i, local := range names[:min(len(names), len(items))] {
		value := strings.TrimPrefix(items[i], unnamedLocal+strconv.Itoa(i)+"=")
		if local.Name != "" && !strings.Contains(value, "=") {
			items[i] = strings.Map(nameRune, local.Name) + "=" + styled(value, local.Style)
		}
	}
	return joinValues(items, numArgs)
}

func nameRune(r rune) rune {
	if !unicode.IsGraphic(r) || unicode.IsSpace(r) || strings.ContainsRune("(){}[],=#", r) {
		return '_'
	}
	return r
}

func styled(value string, style debuginfo.Style) string {
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || style&(debuginfo.StyleUnsigned|debuginfo.StylePointer) == 0 {
		return value
	}
	bits := uint64(n)
	if style&debuginfo.StyleWide == 0 {
		bits = uint64(uint32(n))
	}
	if style&debuginfo.StylePointer != 0 {
		return "0x" + strconv.FormatUint(bits, 16)
	}
	return strconv.FormatUint(bits, 10)
}

// cutValues splits the values off the end of a function's name.
func cutValues(s string) (name, values string) {
	i := strings.LastIndexByte(s, '(')
	if i < 0 {
		return s, ""
	}
	return s[:i], s[i:]
}
