package main

// #include "bridge.h"
import "C"

import (
	"context"
	"unsafe"

	"github.com/pithwasm/pith"
)

// A function is a pith_func.
type function struct {
	inst *instance
	name string
	pith.FuncType
	call func(context.Context, []uint64) error
	// maxWords is enough for its arguments, and for its results.
	maxWords int
}

func noFunction(name string) error {
	return errorf(C.PITH_ERROR_NO_EXPORT, "the module exports no function named %q", name)
}

//export goInstanceFunc
func goInstanceFunc(h handle, name *C.const_char, out *handle) *C.pith_error {
	return withInstance(h, func(inst *instance) (err error) {
		*out, err = inst.function(C.GoString(name))
		return err
	})
}

// function returns the one handle of an export.
func (inst *instance) function(name string) (handle, error) {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	if h, ok := inst.funcs[name]; ok {
		return h, nil
	}
	if inst.closed {
		return 0, errClosed
	}
	f := inst.guest.Load().Func(name)
	if f == nil {
		return 0, noFunction(name)
	}
	t := f.Type()
	call, err := pith.BindBits(f)
	if err != nil {
		return 0, errorf(C.PITH_ERROR_UNSUPPORTED, "%q is a %v, and C cannot pass references", name, t)
	}
	h, err := newHandle(&function{inst, name, t, call, 2 * max(len(t.Params), len(t.Results))})
	if err != nil {
		return 0, err
	}
	if inst.funcs == nil {
		inst.funcs = make(map[string]handle)
	}
	inst.funcs[name] = h
	return h, nil
}

//export goFuncTypes
func goFuncTypes(h handle, ofResults C.bool, out *C.pith_type, capacity C.size_t, count *C.size_t) (failure *C.pith_error) {
	defer finish(&failure)
	f, ok := valueOf(h).(*function)
	if !ok {
		return toC(badHandle(h, "pith_func"))
	}
	types := f.Params
	if ofResults {
		types = f.Results
	}
	*count = C.size_t(len(types))
	room := unsafe.Slice(out, min(capacity, *count))
	for i := range room {
		room[i] = C.pith_type(types[i])
	}
	return nil
}

// goFuncCall is the one export whose every nanosecond counts. It writes its error, since cgo would check one that it
// returned, and takes its words from the C stack, since those of Go's would escape to the heap.
//
//export goFuncCall
func goFuncCall(h handle, call *C.struct_call) {
	returned := false
	defer func() {
		if !returned {
			call.error = panicError(recover())
		}
	}()
	if f, ok := valueOf(h).(*function); !ok {
		call.error = toC(badHandle(h, "pith_func"))
	} else if err := f.run(call); err != nil {
		call.error = toC(err)
	}
	returned = true
}

func (f *function) run(call *C.struct_call) (err error) {
	if call.arg_count != C.size_t(len(f.Params)) || call.result_count != C.size_t(len(f.Results)) {
		return f.countError(call)
	}
	words := (*[len(call.words)]uint64)(unsafe.Pointer(&call.words))[:]
	if f.maxWords > len(words) {
		words = make([]uint64, f.maxWords)
	}
	next := 0
	for i, t := range f.Params {
		arg := valueAt(call.args, i)
		if arg.typ != C.pith_type(t) {
			return f.typeError(i, arg.typ)
		}
		next = arg.putWords(words, next)
	}
	if f.inst.timeout.Load() == 0 {
		err = f.call(f.inst.ctx, words)
	} else {
		err = f.callTimed(words)
	}
	if err != nil {
		return err
	}
	next = 0
	for i, t := range f.Results {
		next = valueAt(call.results, i).takeWords(t, words, next)
	}
	return nil
}

func (f *function) callTimed(words []uint64) error {
	ctx, cancel := f.inst.callContext()
	defer cancel()
	return f.call(ctx, words)
}

func (f *function) countError(call *C.struct_call) error {
	return errorf(C.PITH_ERROR_ARGUMENT, "%q is a %v, and the call has %d arguments and %d results", f.name, f.FuncType, call.arg_count, call.result_count)
}

func (f *function) typeError(i int, got C.pith_type) error {
	return errorf(C.PITH_ERROR_ARGUMENT, "argument %d of %q: got %s, need %v", i+1, f.name, typeName(got), f.Params[i])
}
