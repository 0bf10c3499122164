//go:build !cgo

package simd

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var hiddenTypes = []string{"i32", "i64", "f32", "f64", "v128"}

// reference is Pith again, with every value passed through a call that the compiler cannot see into. Each
// instruction is then selected in its plainest form, which the WebAssembly test scripts check.
func reference(t *testing.T, bodies []string) engine {
	var fields, names string
	for _, typ := range hiddenTypes {
		fields += fmt.Sprintf("(type $%s (func (param %[1]s) (result %[1]s))) (func $hide_%[1]s (type $%[1]s) (local.get 0))", typ)
		names += " $hide_" + typ
	}
	fields += `(table (export "hide") funcref (elem` + names + "))"
	var unfused []string
	for _, body := range bodies {
		words := strings.Fields(strings.NewReplacer("(", " ( ", ")", " ) ").Replace(body + ")"))
		parts, _ := unfuseList(words)
		unfused = append(unfused, strings.Join(parts, " "))
	}
	return underPith(t, moduleWith(fields, unfused...))
}

// unfuseList rewrites the elements of a list, and returns what follows its closing parenthesis.
func unfuseList(words []string) (parts, rest []string) {
	for words[0] != ")" {
		part := words[0]
		words = words[1:]
		if part == "(" {
			var inner []string
			inner, words = unfuseList(words)
			part = unfuse(inner)
		}
		parts = append(parts, part)
	}
	return parts, words[1:]
}

func unfuse(parts []string) string {
	switch parts[0] {
	case "v128.const":
		return hiddenConstant(bytesOf(parts[2:]))
	case "i8x16.shuffle":
		first := bytesOf(parts[1:17])
		second := first
		for i := range second {
			second[i] ^= 16
		}
		return hide("v128", fmt.Sprintf("(v128.or (i8x16.swizzle %s %s) (i8x16.swizzle %s %s))",
			parts[17], hiddenConstant(first), parts[18], hiddenConstant(second)))
	}
	text := "(" + strings.Join(parts, " ") + ")"
	if op, ok := opcodeNamed(parts[0]); ok && slices.Contains(hiddenTypes, resultType(op)) {
		return hide(resultType(op), text)
	}
	return text
}

func hide(typ, value string) string {
	return fmt.Sprintf("(call_indirect (type $%s) %s (i32.const %d))", typ, value, slices.Index(hiddenTypes, typ))
}

func hiddenConstant(b [16]byte) string {
	half := func(at int) string {
		return hide("i64", fmt.Sprintf("(i64.const %d)", binary.LittleEndian.Uint64(b[at:])))
	}
	return fmt.Sprintf("(i64x2.replace_lane 1 (i64x2.splat %s) %s)", half(0), half(8))
}

// bytesOf reads lanes that are unsigned integers.
func bytesOf(lanes []string) [16]byte {
	var b []byte
	for _, lane := range lanes {
		b = binary.LittleEndian.AppendUint64(b, must(strconv.ParseUint(lane, 0, 64)))[:len(b)+16/len(lanes)]
	}
	return [16]byte(b)
}
