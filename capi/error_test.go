package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

// newArgumentOf makes a struct of C's, which a test cannot name.
func newArgumentOf[T any](func(handle, *T)) *T { return new(T) }

func TestAPanicBecomesAnError(t *testing.T) {
	const internal = 11
	inst, f := must(newHandle(new(instance))), must(newHandle(new(function)))
	call := newArgumentOf(goFuncCall)
	goFuncCall(f, call)
	for _, err := range []error{fromC(goInstanceInterrupt(inst)), fromC(call.error)} {
		if coded, _ := errors.AsType[*codedError](err); coded.code != internal || !strings.Contains(coded.message, "nil pointer") {
			t.Errorf("got %#v", err)
		}
	}
}

func TestCHasEveryKindOfTrap(t *testing.T) {
	for kind := pith.TrapUnreachable; !strings.HasPrefix(kind.String(), "TrapKind("); kind++ {
		if int(kind) >= len(trapKinds) || trapKinds[kind] == 0 {
			t.Errorf("pith.h has no constant for %q", kind)
		}
	}
}
