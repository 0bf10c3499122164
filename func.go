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
		return nil, errBindsNoStore
	}
	bound := f.vm().Bind(sig.params, sig.results)
	return func(ctx context.Context, p P) (r R, err error) {
		if err := bound.Call(ctx, unsafe.Pointer(&p), unsafe.Pointer(&r)); err != nil {
			return r, publicError(err)
		}
		return r, nil
	}, nil
}

// BindBits is like [Bind] for a signature that is known only at run time, or that has vectors. The function
// that it returns takes the arguments from the start of a slice of words, and writes the results over them.
//
// A number is one word of its bits, and a v128 two, low half first. The upper half of a 32-bit
// argument is ignored, and that of a result is zero. It is an error if f's type has a reference.
func BindBits(f *Func) (func(context.Context, []uint64) error, error) {
	if f == nil {
		return nil, errNoFunc
	}
	t := f.Type()
	params, paramsFit := wordLayout(t.Params)
	results, resultsFit := wordLayout(t.Results)
	switch {
	case !paramsFit || !resultsFit:
		return nil, fmt.Errorf("cannot bind a %v: a reference has no bits", t)
	case f.vm().Store() == nil:
		return nil, errBindsNoStore
	}
	bound, need := f.vm().Bind(params, results), max(len(params.Fields), len(results.Fields))
	return func(ctx context.Context, words []uint64) error {
		if len(words) < need {
			return fmt.Errorf("got %d words, need %d for a %v", len(words), need, t)
		}
		start := unsafe.Pointer(unsafe.SliceData(words))
		if err := bound.Call(ctx, start, start); err != nil {
			return publicError(err)
		}
		for i, field := range results.Fields {
			if !field.Wide {
				words[i] = uint64(*(*uint32)(unsafe.Pointer(&words[i])))
			}
		}
		return nil
	}, nil
}

var errBindsNoStore = errors.New("cannot bind a host function that is in no store")

func (f *Func) vm() *vm.Func { return (*vm.Func)(f) }

func (f *Func) extern() vm.Extern {
	if f == nil {
		return nil
	}
	return f.vm()
}
