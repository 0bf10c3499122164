package wast

import (
	"strings"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

// Module is a module as a script gives it.
type Module struct {
	// Quoted is set if the module is text inside strings, which tests the text format itself.
	Quoted bool

	isBinary bool
	fields   []node // the module's fields, or the strings that hold it
}

func newModule(items []node) *Module {
	m := &Module{fields: items}
	if len(items) > 0 && items[0].kind == atomNode {
		m.Quoted, m.isBinary, m.fields = items[0].is("quote"), items[0].is("binary"), items[1:]
	}
	return m
}

// Binary returns the module in the binary format. The assembler does not validate.
func (m *Module) Binary() ([]byte, error) {
	if !m.isBinary && !m.Quoted {
		module := node{kind: listNode, items: append([]node{atom("module")}, unfoldTries(m.fields)...)}
		return wasmtime.Wat2Wasm(module.String())
	}
	var b strings.Builder
	for _, s := range m.fields {
		b.WriteString(s.text)
	}
	if m.isBinary {
		return []byte(b.String()), nil
	}
	return wasmtime.Wat2Wasm(b.String())
}

// unfoldTries rewrites each legacy (try (do ...) (catch ...)) as try ... catch ... end, the only
// spelling that the assembler knows.
func unfoldTries(items []node) []node {
	var out []node
	for _, n := range items {
		n.items = unfoldTries(n.items)
		if n.head() != "try" {
			out = append(out, n)
			continue
		}
		end := []node{atom("end")}
		for _, part := range n.items {
			switch part.head() {
			case "do":
				out = append(out, part.items[1:]...)
			case "catch", "catch_all":
				out = append(out, part.items...)
			case "delegate":
				end = part.items
			default:
				out = append(out, part)
			}
		}
		out = append(out, end...)
	}
	return out
}
