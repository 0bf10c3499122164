package pith

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/trace"
)

// A Tag tells one kind of exception from all others, and gives the types of its values.
type Tag vm.Tag

// NewTag creates a tag for the store's instances to import.
func (s *Store) NewTag(t TagType) (*Tag, error) {
	signature := FuncType{Params: t.Params}
	if err := signature.check(); err != nil {
		return nil, err
	}
	if err := s.vm().Lock(); err != nil {
		return nil, err
	}
	defer s.vm().Unlock()
	tag, err := s.vm().NewTag(signature.wasm())
	return (*Tag)(tag), err
}

// Type returns the tag's type.
func (t *Tag) Type() TagType {
	return externType(present(t, errNoTag).vm().ExternType()).(TagType)
}

func (t *Tag) vm() *vm.Tag { return (*vm.Tag)(t) }

func (t *Tag) extern() vm.Extern {
	if t == nil {
		return nil
	}
	return t.vm()
}

// An Exception is what a guest or a host function throws.
//
// A call that it ends returns a [*Trap] of kind [TrapException] that wraps it. A host function throws
// it by returning an error that is or wraps it, so one that returns the error of a call back into
// the store passes an exception on. In any other store it is an error like any other.
type Exception struct {
	inner *vm.Exception
}

// NewException creates an exception for a host function to throw. Its stack is that of the call in
// progress in the tag's store.
func NewException(tag *Tag, values ...Value) (*Exception, error) {
	if tag == nil {
		return nil, errNoTag
	}
	s := tag.vm().Store()
	if err := s.Lock(); err != nil {
		return nil, err
	}
	defer s.Unlock()
	list, err := lowerList(s, "value", values, tag.vm().Params())
	if err != nil {
		return nil, err
	}
	inner, err := s.NewException(tag.vm(), list)
	if err != nil {
		return nil, err
	}
	return &Exception{inner}, nil
}

// Tag returns the exception's tag.
func (e *Exception) Tag() *Tag { return (*Tag)(e.inner.Tag) }

// Values returns the values that it carries.
func (e *Exception) Values() []Value { return convertAll(e.inner.Values, liftHeld) }

// Trace returns the stack where it was first thrown, with a message that gives its tag and values, or for
// one of C++ its type.
func (e *Exception) Trace() Trace {
	return e.explain(e.inner.Stack.Describe())
}

func (e *Exception) shortTrace() Trace {
	return e.explain(e.inner.Stack.AppendTo(nil).Summarize())
}

func (e *Exception) explain(t Trace) Trace {
	t.Kind, t.Message, t.Cause = trace.KindTrap, e.message(), TrapException.String()
	return t
}

func (e *Exception) message() string {
	switch cxx := e.inner.Cxx; {
	case cxx != nil && cxx.HasWhat:
		return fmt.Sprintf("%v: %s(%q)", TrapException, cxx.Type, cxx.What)
	case cxx != nil:
		return fmt.Sprintf("%v: %s", TrapException, cxx.Type)
	}
	values := strings.Join(convertAll(e.Values(), Value.String), ", ")
	return syntax.Cut(fmt.Sprintf("%v: %v(%s)", TrapException, e.inner.Tag, values), maxMessage)
}

// Error returns the message, followed by the stack in the form that "pith symbolize" reads. It has at
// most 64 KiB.
func (e *Exception) Error() string {
	return strings.TrimSuffix(e.shortTrace().String(), "\n")
}

// MarshalJSON writes the exception as [Trap.MarshalJSON] writes the trap that wraps it.
func (e *Exception) MarshalJSON() ([]byte, error) {
	return e.shortTrace().MarshalJSON()
}

// Is makes [errors.Is] know an exception again after it has been through a guest.
func (e *Exception) Is(target error) bool {
	other, ok := target.(*Exception)
	return ok && other != nil && e.inner.Tag == other.inner.Tag && e.inner.Serial == other.inner.Serial
}

// hostError returns what a host function of s that has failed with err tells the runtime.
func hostError(s *vm.Store, err error) error {
	if trap, ok := errors.AsType[*Trap](err); ok && trap.Kind != TrapException {
		return err // Looking farther at every level would take quadratic time.
	}
	if e, ok := errors.AsType[*Exception](err); ok && e.inner.Tag.Store() == s {
		return e.inner.Throw()
	}
	return err
}
