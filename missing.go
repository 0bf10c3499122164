package pith

import "errors"

// A missing export is a nil pointer. Each method of one that can fail returns its error, and each that
// cannot panics with it.
var (
	errNoFunc   = missing("function", "Func")
	errNoMemory = missing("memory", "Memory")
	errNoTable  = missing("table", "Table")
	errNoGlobal = missing("global", "Global")
	errNoTag    = missing("tag", "Tag")
)

func missing(kind, typeName string) error {
	return errors.New("no such " + kind + ": the *" + typeName + " is nil, as a missing export is")
}

func present[T any](p *T, missing error) *T {
	if p == nil {
		panic(missing)
	}
	return p
}
