// Package wave reads and writes the values of components as text, in the WebAssembly Value Encoding:
//
//	true  -7  2.5  'x'  "text"  [1, 2]  (1, "a")  {x: 1, y: 2}  circle(3)  red  some(1)  none  ok(1)  err("no")  {read, write}
package wave

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pithwasm/pith/component"
)

// Format spells a value of type t. No value is "()".
func Format(t component.Type, v component.Value) string {
	var b strings.Builder
	write(&b, t, v)
	return b.String()
}

// keywords get a percent sign as the names of cases.
var keywords = []string{"true", "false", "inf", "nan", "some", "none", "ok", "err"}

func write(b *strings.Builder, t component.Type, v component.Value) {
	fields := t.Fields()
	each := func(brackets string, n int, item func(int)) {
		b.WriteByte(brackets[0])
		for i := range n {
			if i > 0 {
				b.WriteString(", ")
			}
			item(i)
		}
		b.WriteByte(brackets[1])
	}
	switch kind := t.Kind(); kind {
	case "":
		b.WriteString("()")
	case "char":
		writeQuoted(b, string(v.(rune)), '\'')
	case "string":
		writeQuoted(b, v.(string), '"')
	case "f32":
		b.WriteString(formatFloat(float64(v.(float32)), 32))
	case "f64":
		b.WriteString(formatFloat(v.(float64), 64))
	case "list", "map":
		if bytes, ok := v.([]byte); ok {
			each("[]", len(bytes), func(i int) { b.WriteString(strconv.Itoa(int(bytes[i]))) })
		} else {
			each("[]", len(v.([]component.Value)), func(i int) { write(b, t.Elem(), v.([]component.Value)[i]) })
		}
	case "tuple":
		each("()", len(fields), func(i int) { write(b, fields[i].Type, v.([]component.Value)[i]) })
	case "record":
		each("{}", len(fields), func(i int) {
			b.WriteString(fields[i].Name + ": ")
			write(b, fields[i].Type, v.(component.Record)[fields[i].Name])
		})
	case "flags":
		each("{}", len(v.([]string)), func(i int) { b.WriteString(v.([]string)[i]) })
	case "enum":
		b.WriteString(escaped(v.(string)))
	case "variant", "option", "result":
		c := v.(component.Variant)
		if kind == "variant" {
			b.WriteString(escaped(c.Case))
		} else {
			b.WriteString(c.Case)
		}
		if payload := fieldNamed(fields, c.Case).Type; payload.Kind() != "" {
			each("()", 1, func(int) { write(b, payload, c.Payload) })
		}
	case "own", "borrow": // The encoding has no handles.
		b.WriteString("<" + t.Elem().String() + ">")
	default:
		fmt.Fprint(b, v)
	}
}

func fieldNamed(fields []component.Field, name string) component.Field {
	if i := slices.IndexFunc(fields, func(f component.Field) bool { return f.Name == name }); i >= 0 {
		return fields[i]
	}
	return component.Field{}
}

func escaped(name string) string {
	if slices.Contains(keywords, name) {
		return "%" + name
	}
	return name
}

func formatFloat(f float64, bits int) string {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return strings.TrimPrefix(strings.ToLower(fmt.Sprint(f)), "+")
	}
	return strconv.FormatFloat(f, 'f', -1, bits)
}

// escapes has the characters that follow a backslash, and escapedAs what they stand for.
const escapes, escapedAs = `\'"tnr`, "\\'\"\t\n\r"

func writeQuoted(b *strings.Builder, s string, quote rune) {
	b.WriteRune(quote)
	for _, r := range s {
		switch i := strings.IndexRune(escapedAs, r); {
		case i >= 0 && (r == quote || r != '"' && r != '\''):
			b.WriteString(`\` + escapes[i:i+1])
		case !unicode.IsPrint(r):
			fmt.Fprintf(b, `\u{%x}`, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteRune(quote)
}
