// Package wat assembles the WebAssembly text format, for tests. It knows WebAssembly 3.0, legacy
// exceptions, stack switching, threads, wide arithmetic, custom page sizes and components. It does not
// validate, so it can make invalid modules too.
//
// Identifiers and (@name "...") go into the name section, and (@custom "name" "contents") adds a
// section before that. Where the binary format leaves a choice, it chooses as Wasmtime's assembler
// does, which test/frontend checks to the byte. One difference is known: Wasmtime implies a second,
// equal type if signatures refer to one type both by number and by name.
//
// It reads the fields three times: to number what they declare, to define the types, and to encode
// the rest in the order of the text, which is also the order of the types that they imply.
package wat

import (
	"github.com/pithwasm/pith/internal/wat/sexpr"
)

// Assemble returns the binary form of a (module ...) or a (component ...), or of a module's fields alone.
func Assemble(text string) ([]byte, error) {
	nodes, err := sexpr.Parse(text)
	if err != nil {
		return nil, err
	}
	return AssembleNodes(nodes)
}

// AssembleNodes is Assemble for text that has been parsed.
func AssembleNodes(nodes []sexpr.Node) (binary []byte, err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case syntaxError:
			err = p.error
		default:
			panic(p)
		}
	}()
	m, fields := newModule(), &list{items: nodes}
	if inner := fields.sub("component"); inner != nil {
		fields.end()
		return assembleComponent(nil, inner.id(), inner), nil
	}
	if inner := fields.sub("module"); inner != nil {
		fields.end()
		fields, m.name = inner, inner.binding().name
	}
	m.assemble(fields)
	return m.encode(), nil
}
