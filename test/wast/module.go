package wast

import (
	"strings"

	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/internal/wat/sexpr"
)

// Module is a module as a script gives it.
type Module struct {
	// Quoted is set if the module is text inside strings, which tests the text format itself.
	Quoted bool

	isBinary bool
	fields   []sexpr.Node // the module's fields, or the strings that hold it
}

func newModule(items []sexpr.Node) *Module {
	m := &Module{fields: items}
	if len(items) > 0 && items[0].Kind == sexpr.Atom {
		m.Quoted, m.isBinary, m.fields = items[0].Is("quote"), items[0].Is("binary"), items[1:]
	}
	return m
}

// Binary returns the module in the binary format. The assembler does not validate.
func (m *Module) Binary() ([]byte, error) {
	switch {
	case m.isBinary:
		return []byte(m.contents()), nil
	case m.Quoted:
		return wat.Assemble(m.contents())
	}
	return wat.AssembleNodes(m.fields)
}

// Text returns the module in the text format, unless the script gives it in binary.
func (m *Module) Text() (text string, ok bool) {
	if m.isBinary || m.Quoted {
		return m.contents(), m.Quoted
	}
	return sexpr.Node{Kind: sexpr.List, Items: append([]sexpr.Node{{Text: "module"}}, m.fields...)}.String(), true
}

func (m *Module) contents() string {
	var b strings.Builder
	for _, s := range m.fields {
		b.WriteString(s.Text)
	}
	return b.String()
}
