package wasm

import (
	"errors"
	"fmt"
)

// Error says why a binary is not a valid module, or not one that this package can read.
type Error struct {
	Offset  uint32 // in the file
	Message string

	// InFunc is set if the fault is in the body of Func. FuncName is from the name section.
	InFunc   bool
	Func     FuncIndex
	FuncName string

	// NotModule is set if the file is something else altogether, so that Offset says nothing.
	NotModule bool

	lacks proposal
}

// Is matches errors.ErrUnsupported if the module uses a proposal that cannot be read.
func (e *Error) Is(target error) bool { return e.lacks != "" && target == errors.ErrUnsupported }

func (e *Error) Error() string {
	switch {
	case e.NotModule, e.lacks != "":
		return e.Message
	case !e.InFunc:
		return fmt.Sprintf("invalid module at offset %#x: %s", e.Offset, e.Message)
	case e.FuncName == "":
		return fmt.Sprintf("invalid module at offset %#x, in function %d: %s", e.Offset, e.Func, e.Message)
	}
	return fmt.Sprintf("invalid module at offset %#x, in function %d %q: %s", e.Offset, e.Func, e.FuncName, e.Message)
}

// inFunc records that e was found in the body of f.
func (e *Error) inFunc(m *Module, f FuncIndex) *Error {
	e.InFunc, e.Func, e.FuncName = true, f, m.FuncName(f)
	return e
}

func needs(features string) string {
	return "the module needs " + features + ", which Pith does not compile; build it with that turned off"
}
