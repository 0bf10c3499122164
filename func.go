package pith

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/pithwasm/pith/internal/vm"
)

// A Func is a function of a guest or of the host.
type Func vm.Func

// Type returns the function's signature.
func (f *Func) Type() FuncType {
	return funcType(present(f, errNoFunc).vm().Type())
}

// Call calls the function and returns its results. [Bind] gives a faster way for functions of
// numbers.
//
// If the guest traps or a host function fails, the error is a [*Trap], and the store stays usable.
// If ctx ends first, the guest is stopped wherever it is: the error is a *Trap that matches ctx's
// error, and later calls give [ErrSpent]. A panic in a host function passes through Call.
func (f *Func) Call(ctx context.Context, args ...Value) ([]Value, error) {
	if f == nil {
		return nil, errNoFunc
	}
	s := f.vm().Store()
	if s == nil {
		s = vm.NewStore(vm.Limits{})
		defer s.Close()
	}
	if err := s.Thread().Begin(ctx); err != nil {
		return nil, err
	}
	defer s.Thread().End()
	t := f.vm().Type()
	if err := lowerAll(s, "argument", args, t.Params); err != nil {
		return nil, err
	}
	if err := s.Run(f.vm()); err != nil {
		return nil, publicError(err)
	}
	return liftAll(s, t.Results), nil
}

// Bind returns a Go function that calls f as [Func.Call] does, but without reflection or
// allocation. P and R stand for f's parameters and results as they do for [HostFunc]. It is an
// error if they do not match f's type, or if f is nil or a host function that is in no store.
func Bind[P, R any](f *Func) (func(context.Context, P) (R, error), error) {
	if f == nil {
		return nil, errNoFunc
	}
	sig, err := signatureOf(reflect.TypeFor[P](), reflect.TypeFor[R]())
	if err != nil {
		return nil, err
	}
	if have, want := f.Type(), funcType(&sig.typ); !slices.Equal(have.Params, want.Params) || !slices.Equal(have.Results, want.Results) {
		return nil, fmt.Errorf("cannot bind a %v as a %v", have, want)
	}
	if f.vm().Store() == nil {
		return nil, errors.New("cannot bind a host function that is in no store")
	}
	bound := f.vm().Bind(sig.params, sig.results)
	return func(ctx context.Context, p P) (r R, err error) {
		if err := bound.Call(ctx, unsafe.Pointer(&p), unsafe.Pointer(&r)); err != nil {
			return r, publicError(err)
		}
		return r, nil
	}, nil
}

func (f *Func) vm() *vm.Func { return (*vm.Func)(f) }

func (f *Func) extern() vm.Extern {
	if f == nil {
		return nil
	}
	return f.vm()
}
