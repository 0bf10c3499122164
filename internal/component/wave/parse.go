package wave

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pithwasm/pith/component"
)

// ParseArguments reads the arguments of a function of type t, with their parentheses. Options at the end may be left out.
func ParseArguments(t component.Type, text string) (args []component.Value, err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case syntaxError:
			args, err = nil, p.error
		default:
			panic(p)
		}
	}()
	p := parser{text}
	args = p.sequence(t.Fields())
	p.skipSpace()
	if p.rest != "" {
		p.expected("the end")
	}
	return args, nil
}

type parser struct{ rest string }

type syntaxError struct{ error }

func (p *parser) expected(what any) {
	found := "the end"
	p.skipSpace()
	if p.rest != "" {
		found = fmt.Sprintf("%.30q", p.rest)
	}
	panic(syntaxError{fmt.Errorf("expected %v, found %s", what, found)})
}

func (p *parser) skipSpace() { p.rest = strings.TrimLeft(p.rest, " \t\r\n") }

func (p *parser) accept(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.expected(strconv.Quote(token))
	}
}

// word returns the number or the label that is next, without reading it.
func (p *parser) word() string {
	p.skipSpace()
	if i := strings.IndexAny(p.rest, " \t\r\n,:()[]{}'\""); i >= 0 {
		return p.rest[:i]
	}
	return p.rest
}

// list reads items between brackets.
func (p *parser) list(brackets string, item func()) {
	p.expect(brackets[:1])
	for !p.accept(brackets[1:]) {
		item()
		if !p.accept(",") {
			p.expect(brackets[1:])
			return
		}
	}
}

var none = component.Variant{Case: "none"}

func (p *parser) sequence(fields []component.Field) []component.Value {
	values := []component.Value{}
	p.list("()", func() {
		if len(values) == len(fields) {
			p.expected(fmt.Sprintf("only %d values", len(fields)))
		}
		values = append(values, p.value(fields[len(values)].Type))
	})
	for _, f := range fields[len(values):] {
		if f.Type.Kind() != "option" {
			panic(syntaxError{fmt.Errorf("expected %d values, found %d", len(fields), len(values))})
		}
		values = append(values, none)
	}
	return values
}

// label reads the name of one of a type's fields.
func (p *parser) label(t component.Type) component.Field {
	word := p.word()
	f := fieldNamed(t.Fields(), strings.TrimPrefix(word, "%"))
	if f.Name == "" {
		p.expected("a name of " + t.Signature())
	}
	p.expect(word)
	return f
}

func (p *parser) value(t component.Type) component.Value {
	switch t.Kind() {
	case "string":
		return p.quoted('"')
	case "char":
		before := *p
		if runes := []rune(p.quoted('\'')); len(runes) == 1 {
			return runes[0]
		}
		before.expected("one character")
	case "list", "map":
		values := []component.Value{}
		p.list("[]", func() { values = append(values, p.value(t.Elem())) })
		return values
	case "tuple":
		return p.sequence(t.Fields())
	case "record":
		return p.record(t)
	case "flags":
		names := []string{}
		p.list("{}", func() { names = append(names, p.label(t).Name) })
		return names
	case "enum":
		return p.label(t).Name
	case "variant", "option", "result":
		return p.variant(t)
	}
	return p.scalar(t)
}

func (p *parser) record(t component.Type) component.Record {
	r := component.Record{}
	if empty := *p; empty.accept("{") && empty.accept(":") && empty.accept("}") {
		*p = empty
	} else {
		p.list("{}", func() {
			before, f := *p, p.label(t)
			if r[f.Name] != nil {
				before.expected("each field once")
			}
			p.expect(":")
			r[f.Name] = p.value(f.Type)
		})
	}
	for _, f := range t.Fields() {
		if r[f.Name] == nil && f.Type.Kind() != "option" {
			panic(syntaxError{fmt.Errorf("the field %s is missing", f.Name)})
		} else if r[f.Name] == nil {
			r[f.Name] = none
		}
	}
	return r
}

func (p *parser) variant(t component.Type) component.Variant {
	// The payload of some or ok may stand for the whole.
	cases := t.Fields()
	if plain := slices.IndexFunc(cases, func(f component.Field) bool { return f.Name == "some" || f.Name == "ok" }); t.Kind() != "variant" {
		kind := cases[plain].Type.Kind()
		if fieldNamed(cases, p.word()).Name == "" && kind != "" && kind != "option" && kind != "result" {
			return component.Variant{Case: cases[plain].Name, Payload: p.value(cases[plain].Type)}
		}
	}
	c := p.label(t)
	v := component.Variant{Case: c.Name}
	if c.Type.Kind() != "" {
		p.expect("(")
		v.Payload = p.value(c.Type)
		p.expect(")")
	}
	return v
}

func (p *parser) scalar(t component.Type) (v component.Value) {
	word, kind := p.word(), string(t.Kind())
	bits, err := strconv.Atoi(kind[1:])
	switch {
	case kind == "bool" && (word == "true" || word == "false"):
		v, err = word == "true", nil
	case err != nil:
	case kind[0] == 's':
		var n int64
		n, err = strconv.ParseInt(word, 10, bits)
		v = map[int]component.Value{8: int8(n), 16: int16(n), 32: int32(n), 64: n}[bits]
	case kind[0] == 'u':
		var n uint64
		n, err = strconv.ParseUint(word, 10, bits)
		v = map[int]component.Value{8: uint8(n), 16: uint16(n), 32: uint32(n), 64: n}[bits]
	default:
		var f float64
		f, err = strconv.ParseFloat(word, bits)
		v = map[int]component.Value{32: float32(f), 64: f}[bits]
	}
	if err != nil {
		p.expected("a value of type " + t.String())
	}
	p.expect(word)
	return v
}

func (p *parser) quoted(quote rune) string {
	p.expect(string(quote))
	var b strings.Builder
	for {
		r, size := utf8.DecodeRuneInString(p.rest)
		if r == utf8.RuneError && size < 2 {
			p.expected("text in UTF-8 and then " + string(quote))
		}
		switch p.rest = p.rest[size:]; r {
		case quote:
			return b.String()
		case '\\':
			r = p.escape()
		}
		b.WriteRune(r)
	}
}

func (p *parser) escape() rune {
	if i := strings.IndexAny(escapes, p.rest[:min(len(p.rest), 1)]); i >= 0 {
		p.rest = p.rest[1:]
		return rune(escapedAs[i])
	}
	inside, opens := strings.CutPrefix(p.rest, "u{")
	digits, rest, closes := strings.Cut(inside, "}")
	n, err := strconv.ParseUint(digits, 16, 31)
	if !opens || !closes || err != nil || !utf8.ValidRune(rune(n)) {
		p.expected(`an escape such as \n or \u{1f600}`)
	}
	p.rest = rest
	return rune(n)
}
