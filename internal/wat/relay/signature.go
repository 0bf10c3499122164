package relay

import (
	"regexp"
	"strings"

	"github.com/pithwasm/pith/internal/component/wit"
)

var tokens = regexp.MustCompile(`->|[\w-]+|[^\s%]`)

// Parse is the inverse of wit.Type.Signature. Any word that is no keyword is a resource. It panics on bad input.
func Parse(signature string) *wit.Type {
	p := parser(append(tokens.FindAllString(signature, -1), ""))
	return p.typ()
}

type parser []string

func (p *parser) next() string {
	token := (*p)[0]
	*p = (*p)[1:]
	return token
}

func (p *parser) accept(token string) bool {
	found := (*p)[0] == token
	if found {
		p.next()
	}
	return found
}

// list reads an opening bracket, and fields up to the closing one.
func (p *parser) list(field func() wit.Field) (fields []wit.Field) {
	p.next()
	for !strings.Contains(")>}", (*p)[0]) {
		fields = append(fields, field())
		p.accept(",")
	}
	p.next()
	return fields
}

func (p *parser) unnamed() wit.Field {
	if p.accept("_") {
		return wit.Field{}
	}
	return wit.Field{Type: p.typ()}
}

func (p *parser) named() wit.Field {
	f := wit.Field{Name: p.next()}
	if p.accept(":") {
		f.Type = p.typ()
	} else if (*p)[0] == "(" {
		f.Type = p.list(p.unnamed)[0].Type
	}
	return f
}

func (p *parser) typ() *wit.Type {
	word := p.next()
	t := wit.Type{Kind: wit.Bool}
	for t.Kind <= wit.Func && t.Kind.String() != word {
		t.Kind++
	}
	switch t.Kind {
	case wit.List:
		t.Elem = p.list(p.unnamed)[0].Type
	case wit.Borrow:
		t.Elem = p.list(p.unnamed)[0].Type.Elem
	case wit.Map:
		t.Elem = wit.New(wit.Type{Kind: wit.Tuple, Fields: p.list(p.unnamed)})
	case wit.Tuple:
		t.Fields = p.list(p.unnamed)
	case wit.Option:
		t.Fields = []wit.Field{{Name: "none"}, {Name: "some", Type: p.list(p.unnamed)[0].Type}}
	case wit.Result:
		t.Fields = make([]wit.Field, 2)
		if (*p)[0] == "<" {
			copy(t.Fields, p.list(p.unnamed))
		}
		t.Fields[0].Name, t.Fields[1].Name = "ok", "err"
	case wit.Record, wit.Flags, wit.Variant, wit.Enum, wit.Func:
		t.Fields = p.list(p.named)
		if t.Kind == wit.Func && p.accept("->") {
			t.Elem = p.typ()
		}
	case wit.Instance:
		t = wit.Type{Kind: wit.Own, Elem: wit.New(wit.Type{Kind: wit.Resource, Identity: &wit.Identity{Name: word}})}
	}
	return wit.New(t)
}
