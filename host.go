package pith

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/vm/exec"
)

// HostFunc makes a Go function available to guests, in any number of stores. Calls to it use
// neither reflection nor allocation.
//
// P stands for the parameters and R for the results. Each is one number, struct{} for none, or a
// struct with a number in each field. A number is an int32 or uint32 (i32), an int64 or uint64
// (i64), a float32, a float64, or a type defined as one of these. HostFunc panics on any other type.
//
// If fn returns an error, the guest is unwound, and the call that entered it returns a [*Trap] that
// wraps the error. An [*Exception] is thrown instead, and the guest may catch it.
//
//go:noinline
func HostFunc[P, R any](fn func(*Caller, P) (R, error)) *Func {
	// A host links a copy of this for each P and R, so it is not inlined, and passes neither type on.
	sig := hostSignature(reflect.TypeOf(fn))
	return (*Func)(vm.NewHostFunc(sig.typ, func(s *vm.Store) error {
		var p P
		exec.Load(s.Thread().Slots(), &sig.params, (*byte)(unsafe.Pointer(&p)))
		r, err := fn((*Caller)(s), p)
		if err != nil {
			return hostError(s, err)
		}
		exec.Save(s.Thread().Slots(), &sig.results, (*byte)(unsafe.Pointer(&r)))
		return nil
	}))
}

func hostSignature(fn reflect.Type) *signature {
	sig, err := signatureOf(fn.In(1), fn.Out(0))
	if err != nil {
		panic("pith.HostFunc: " + err.Error())
	}
	return sig
}

// HostFuncBits is like [HostFunc] for a signature that is known only at run time, or that has vectors. fn finds
// the arguments at the start of words, laid out as for [BindBits], and writes the results over them. There are
// as many words as the longer of the two needs, and those after the arguments are zero.
//
// The words are fn's until it returns, even if it calls back into the guest. HostFuncBits panics if t is not a
// valid signature, or has a reference.
func HostFuncBits(t FuncType, fn func(c *Caller, words []uint64) error) *Func {
	if err := t.check(); err != nil {
		panic("pith.HostFuncBits: " + err.Error())
	}
	params, paramsFit := wordLayout(t.Params)
	results, resultsFit := wordLayout(t.Results)
	if !paramsFit || !resultsFit {
		panic(fmt.Sprintf("pith.HostFuncBits: a reference has no bits, so use DynamicHostFunc for a %v", t))
	}
	count := max(len(params.Fields), len(results.Fields))
	return (*Func)(vm.NewHostFunc(t.wasm(), func(s *vm.Store) error {
		words := s.Thread().HostWords(count)
		exec.LoadWords(s.Thread().Slots(), &params, words)
		if err := fn((*Caller)(s), words); err != nil {
			return hostError(s, err)
		}
		exec.Save(s.Thread().Slots(), &results, unsafe.SliceData(words))
		return nil
	}))
}

// DynamicHostFunc is like [HostFunc] for any signature, even one with references, and allocates. Results that
// do not match t count as an error of fn. DynamicHostFunc panics if t is not a valid signature.
func DynamicHostFunc(t FuncType, fn func(c *Caller, args []Value) ([]Value, error)) *Func {
	if err := t.check(); err != nil {
		panic("pith.DynamicHostFunc: " + err.Error())
	}
	sig := t.wasm()
	return (*Func)(vm.NewHostFunc(sig, func(s *vm.Store) error {
		results, err := fn((*Caller)(s), liftAll(s, sig.Params))
		if err != nil {
			return hostError(s, err)
		}
		return lowerAll(s, "result", results, sig.Results)
	}))
}

func (t FuncType) check() error {
	if n := max(len(t.Params), len(t.Results)); n > exec.MaxValues {
		return fmt.Errorf("a function has at most %d parameters or results, not %d", exec.MaxValues, n)
	}
	for _, v := range slices.Concat(t.Params, t.Results) {
		if err := v.check(); err != nil {
			return err
		}
	}
	return nil
}

// A Caller tells a host function about the call in progress. It is valid until the function returns.
//
// To call back into the guest, call any [Func] of the store with the Caller's context, on the host
// function's own goroutine.
type Caller vm.Store

// Context returns the context of the call that entered the guest. A host function that blocks
// should give up when it ends.
func (c *Caller) Context() context.Context {
	return (*vm.Store)(c).Thread().Context()
}

// Instance returns the instance that made the call. If Go called the host function directly, it
// is the instance that imported the function, or nil if none did.
func (c *Caller) Instance() *Instance {
	return (*Instance)((*vm.Store)(c).Caller())
}

// Memory returns the first memory of the instance that made the call, or nil if it has none.
func (c *Caller) Memory() *Memory {
	if inst := c.Instance(); inst != nil {
		return inst.Memory()
	}
	return nil
}

// Yield calls f, and meanwhile lets any goroutine use the store, one at a time. So f can wait for a goroutine
// or a coroutine that calls back into the guest. Such calls nest in this one, and Yield waits for any that is in
// progress before it returns. f must not use the Caller, and the memory may grow while it runs.
func (c *Caller) Yield(f func()) error {
	return (*vm.Store)(c).Thread().Yield(f)
}

// Stack returns the frames that led to the host function, innermost first, starting with its own.
func (c *Caller) Stack() []Frame {
	return c.SaveStack().Trace().Frames
}

// SaveStack keeps the stack that [Caller.Stack] returns, without looking its frames up. That is cheap
// enough for a language that records a stack for every error, and prints few of them.
func (c *Caller) SaveStack() *SavedStack {
	t, saved := (*vm.Store)(c).Thread(), new(SavedStack)
	t.WithStack(func(bool) { saved.stack = t.HostStack() })
	return saved
}

// A SavedStack is the stack of a call to a host function. It outlives the call and the store.
type SavedStack struct {
	stack *callstack.Segment
}

// Trace looks the frames up. The result has no message.
func (s *SavedStack) Trace() Trace {
	return s.stack.Describe()
}
