package main

// #include "bridge.h"
import "C"

import (
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/wasi"
)

// An importSet is a pith_imports. Unlike a pith.Imports, it may change while instances are being made.
type importSet struct {
	mu    sync.Mutex
	funcs map[importName]*pith.Func
	// plain and withWASI are made when they are needed, and never change.
	plain, withWASI *pith.Imports
}

type importName struct{ module, name string }

// noImports stands for NULL.
var noImports importSet

func (s *importSet) current(withWASI bool) *pith.Imports {
	s.mu.Lock()
	defer s.mu.Unlock()
	made := &s.plain
	if withWASI {
		made = &s.withWASI
	}
	if *made == nil {
		*made = new(pith.Imports)
		if withWASI {
			wasi.Define(*made)
		}
		for key, f := range s.funcs {
			(*made).Define(key.module, key.name, f)
		}
	}
	return *made
}

//export goImportsNew
func goImportsNew(out *handle) (failure *C.pith_error) {
	defer finish(&failure)
	h, err := newHandle(&importSet{funcs: make(map[importName]*pith.Func)})
	*out = h
	return toC(err)
}

//export goImportsDefine
func goImportsDefine(h handle, module, name, signature *C.const_char, fn C.pith_host_func, data C.uintptr_t) (failure *C.pith_error) {
	defer finish(&failure)
	s, ok := valueOf(h).(*importSet)
	if !ok {
		return toC(badHandle(h, "pith_imports"))
	}
	t, err := parseSignature(C.GoString(signature))
	if err != nil {
		return toC(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.funcs[importName{C.GoString(module), C.GoString(name)}] = hostFunc(t, fn, data)
	s.plain, s.withWASI = nil, nil
	return nil
}

//export goImportsClose
func goImportsClose(h handle) (failure *C.pith_error) {
	defer finish(&failure)
	release[importSet](h)
	return nil
}

// maxValues is WebAssembly's limit on parameters, and on results.
const maxValues = 1000

func parseSignature(text string) (t pith.FuncType, err error) {
	params, results, ok := strings.Cut(text, "->")
	if !ok {
		return t, errorf(C.PITH_ERROR_ARGUMENT, `the signature %q has no "->": write one like "i32 i32 -> i64"`, text)
	}
	if t.Params, err = parseTypes(params); err != nil {
		return t, err
	}
	t.Results, err = parseTypes(results)
	return t, err
}

func parseTypes(text string) (types []pith.ValueType, err error) {
	for _, word := range strings.Fields(text) {
		i := slices.IndexFunc(valueTypes, func(t pith.ValueType) bool { return t.String() == word })
		if i < 0 {
			return nil, errorf(C.PITH_ERROR_ARGUMENT, "a signature has %q, and may have i32, i64, f32, f64 and v128", word)
		}
		types = append(types, valueTypes[i])
	}
	if len(types) > maxValues {
		return nil, errorf(C.PITH_ERROR_ARGUMENT, "a function has at most %d parameters or results, not %d", maxValues, len(types))
	}
	return types, nil
}

func hostFunc(t pith.FuncType, fn C.pith_host_func, data C.uintptr_t) *pith.Func {
	return pith.DynamicHostFunc(t, func(c *pith.Caller, args []pith.Value) ([]pith.Value, error) {
		caller, _ := pith.State[*instance](c.Instance())
		if caller.guest.Load() == nil { // This is for its start function.
			caller.guest.Store(c.Instance())
			C.note_runtimes_handlers()
		}
		// One more, so that neither array starts past the end.
		values := make([]value, len(args)+len(t.Results)+1)
		for i, arg := range args {
			values[i] = fromValue(arg)
		}
		results := values[len(args):]
		for i, typ := range t.Results {
			results[i].typ = C.pith_type(typ)
		}
		if e := C.call_host(fn, caller.handle, data, (*C.pith_value)(unsafe.Pointer(&values[0])), (*C.pith_value)(unsafe.Pointer(&results[0]))); e != nil {
			return nil, fromC(e)
		}
		returned := args[:0]
		for i := range t.Results {
			returned = append(returned, results[i].toValue())
		}
		return returned, nil
	})
}
