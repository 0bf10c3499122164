package main

// #include "bridge.h"
import "C"

import (
	"context"
	"errors"
	"fmt"
	"unsafe"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/wasi"
)

// A codedError is one that this package has made, or has had from C.
type codedError struct {
	code    C.pith_code
	trap    C.pith_trap
	message string
}

func (e *codedError) Error() string { return e.message }

// Is lets the cause of a context's end stand for its error, which then adds nothing to a trap's text.
func (e *codedError) Is(target error) bool {
	return e == errInterrupted && target == context.Canceled || e == errTimeout && target == context.DeadlineExceeded
}

func errorf(code C.pith_code, format string, args ...any) error {
	return &codedError{code: code, message: fmt.Sprintf(format, args...)}
}

var (
	errInterrupted = &codedError{C.PITH_ERROR_TRAP, C.PITH_TRAP_INTERRUPTED, "interrupted"}
	errTimeout     = &codedError{C.PITH_ERROR_TRAP, C.PITH_TRAP_TIMEOUT, "timed out"}
	errBusy        = &codedError{C.PITH_ERROR_BUSY, C.PITH_TRAP_NONE, "the instance is in use by another thread"}
	errSpent       = &codedError{C.PITH_ERROR_SPENT, C.PITH_TRAP_NONE, "the instance runs no more code, because an earlier call was stopped"}
	errClosed      = &codedError{C.PITH_ERROR_ARGUMENT, C.PITH_TRAP_NONE, "the instance or its image has been closed"}
	errUnmetered   = &codedError{C.PITH_ERROR_UNSUPPORTED, C.PITH_TRAP_NONE, "fuel cannot limit an image that was built without it: use pith build --fuel"}
)

// inCTerms has the errors whose own text speaks of Go.
var inCTerms = []struct{ from, to error }{
	{pith.ErrBusy, errBusy},
	{pith.ErrSpent, errSpent},
	{pith.ErrClosed, errClosed},
	{pith.ErrUnmetered, errUnmetered},
}

// finish turns a panic into an export's error.
func finish(failure **C.pith_error) {
	if p := recover(); p != nil {
		*failure = panicError(p)
	}
}

func panicError(p any) *C.pith_error {
	return toC(errorf(C.PITH_ERROR_INTERNAL, "internal error in Pith: %v", p))
}

// toC returns an error for the C caller to own, or nil.
func toC(err error) *C.pith_error {
	if err == nil {
		return nil
	}
	if trap, ok := errors.AsType[*pith.Trap](err); ok {
		return trapToC(trap)
	}
	for _, term := range inCTerms {
		if errors.Is(err, term.from) {
			err = term.to
		}
	}
	fields, text := C.pith_error{code: C.PITH_ERROR_OTHER}, err.Error()
	if coded, ok := errors.AsType[*codedError](err); ok {
		fields.code, fields.trap = coded.code, coded.trap
	} else if _, ok := errors.AsType[*pith.LinkError](err); ok {
		fields.code = C.PITH_ERROR_LINK
	} else if errors.Is(err, pith.ErrLimit) {
		fields.code = C.PITH_ERROR_LIMIT
	} else if errors.Is(err, errors.ErrUnsupported) {
		fields.code = C.PITH_ERROR_UNSUPPORTED
	}
	return newError(fields, text, text)
}

// trapKinds is spelt out, because Go may come to give a number that C has for something else.
var trapKinds = [...]C.pith_trap{
	pith.TrapUnreachable:       C.PITH_TRAP_UNREACHABLE,
	pith.TrapMemoryBounds:      C.PITH_TRAP_MEMORY_BOUNDS,
	pith.TrapTableBounds:       C.PITH_TRAP_TABLE_BOUNDS,
	pith.TrapUndefinedElement:  C.PITH_TRAP_UNDEFINED_ELEMENT,
	pith.TrapNullElement:       C.PITH_TRAP_NULL_ELEMENT,
	pith.TrapSignature:         C.PITH_TRAP_SIGNATURE,
	pith.TrapDivideByZero:      C.PITH_TRAP_DIVIDE_BY_ZERO,
	pith.TrapIntegerOverflow:   C.PITH_TRAP_INTEGER_OVERFLOW,
	pith.TrapInvalidConversion: C.PITH_TRAP_INVALID_CONVERSION,
	pith.TrapStackOverflow:     C.PITH_TRAP_STACK_OVERFLOW,
	pith.TrapHostError:         C.PITH_TRAP_HOST,
	pith.TrapInterrupted:       C.PITH_TRAP_INTERRUPTED,
	pith.TrapNullReference:     C.PITH_TRAP_NULL_REFERENCE,
	pith.TrapCast:              C.PITH_TRAP_CAST,
	pith.TrapArrayBounds:       C.PITH_TRAP_ARRAY_BOUNDS,
	pith.TrapOutOfMemory:       C.PITH_TRAP_OUT_OF_MEMORY,
	pith.TrapException:         C.PITH_TRAP_EXCEPTION,
	pith.TrapConsumed:          C.PITH_TRAP_CONSUMED,
	pith.TrapUnhandled:         C.PITH_TRAP_UNHANDLED,
	pith.TrapOutOfFuel:         C.PITH_TRAP_OUT_OF_FUEL,
	pith.TrapUnaligned:         C.PITH_TRAP_UNALIGNED,
	pith.TrapUnshared:          C.PITH_TRAP_UNSHARED,
}

func trapToC(trap *pith.Trap) *C.pith_error {
	fields := C.pith_error{code: C.PITH_ERROR_TRAP, trap: trapKinds[trap.Kind]}
	if exit, ok := errors.AsType[*wasi.ExitError](trap); ok {
		fields = C.pith_error{code: C.PITH_ERROR_EXIT, exit_code: C.uint32_t(exit.Code)}
	} else if coded, ok := errors.AsType[*codedError](trap); ok && coded.trap != C.PITH_TRAP_NONE {
		fields.trap = coded.trap
	} else if errors.Is(trap, context.DeadlineExceeded) {
		fields.trap = C.PITH_TRAP_TIMEOUT
	}
	fields.cause, _ = newHandle(trap) // Without one, a host function passes on only the kind and the message.
	return newError(fields, trap.Message(), trap.Error())
}

func newError(fields C.pith_error, message, text string) *C.pith_error {
	chars := func(s string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(s))) }
	e := C.new_error(fields, C.size_t(len(message)), chars(message), C.size_t(len(text)), chars(text))
	if e.cause != fields.cause {
		closeCause(fields.cause)
	}
	return e
}

// fromC takes over the error that a host function has returned.
func fromC(e *C.pith_error) error {
	defer C.free_error(e)
	if trap, ok := release[pith.Trap](e.cause); ok {
		return trap
	}
	return &codedError{e.code, e.trap, C.GoString(e.message)}
}

func closeCause(h handle) { _, _ = release[pith.Trap](h) }

//export goCauseClose
func goCauseClose(h handle) (failure *C.pith_error) {
	defer finish(&failure)
	closeCause(h)
	return nil
}
