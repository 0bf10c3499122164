package main

// #include "bridge.h"
import "C"

import (
	"context"
	"io"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/wasi"
)

// An instance is a pith_instance. C has its handle from the first host function that its start function calls.
type instance struct {
	handle handle
	data   C.uintptr_t
	// guest is set before C has the handle.
	guest atomic.Pointer[pith.Instance]

	// ctx is that of every call, and interrupt ends it.
	ctx       context.Context
	interrupt context.CancelCauseFunc
	timeout   atomic.Int64

	mu     sync.Mutex
	closed bool
	funcs  map[string]handle
	// owned is closed with the instance, last first.
	owned []io.Closer
}

// withInstance is the body of an export that works on an instance.
func withInstance(h handle, use func(*instance) error) (failure *C.pith_error) {
	defer finish(&failure)
	inst, ok := valueOf(h).(*instance)
	if !ok {
		return toC(badHandle(h, "pith_instance"))
	}
	return toC(use(inst))
}

//export goInstanceNew
func goInstanceNew(image, imports handle, options *C.pith_instance_options, data C.uintptr_t, out *handle) (failure *C.pith_error) {
	defer finish(&failure)
	img, ok := valueOf(image).(*pith.Image)
	if !ok {
		return toC(badHandle(image, "pith_image"))
	}
	set := &noImports
	if imports != 0 {
		if set, ok = valueOf(imports).(*importSet); !ok {
			return toC(badHandle(imports, "pith_imports"))
		}
	}
	if failure := C.adopt_signals(); failure != nil {
		return failure
	}
	inst := &instance{data: data}
	inst.ctx, inst.interrupt = context.WithCancelCause(context.Background())
	inst.setTimeout(options.timeout_ns)
	var err error
	if inst.handle, err = newHandle(inst); err == nil {
		err = inst.instantiate(img, set.current(options.wasi != nil), options)
	}
	if err != nil {
		inst.close()
		return toC(err)
	}
	*out = inst.handle
	return nil
}

func (inst *instance) instantiate(img *pith.Image, imports *pith.Imports, from *C.pith_instance_options) error {
	options := []pith.InstanceOption{pith.WithState(inst), pith.WithLimits(pith.Limits{
		MemoryBytes:       uint64(from.max_memory_bytes),
		TableElements:     uint64(from.max_table_elements),
		StackBytes:        uint64(from.max_stack_bytes),
		HeapBytes:         uint64(from.max_heap_bytes),
		Mappings:          uint64(from.max_mappings),
		AddressSpaceBytes: uint64(from.max_address_space_bytes),
	})}
	if from.fuel != 0 {
		options = append(options, pith.WithFuel(uint64(from.fuel)))
	}
	var system *wasi.System
	var err error
	if from.wasi != nil {
		if system, err = inst.newSystem(from.wasi); err != nil {
			return err
		}
	}
	ctx, cancel := inst.callContext()
	defer cancel()
	var guest *pith.Instance
	if system != nil {
		guest, err = system.Instantiate(ctx, img, imports, options...)
	} else {
		guest, err = img.Instantiate(ctx, imports, options...)
	}
	C.note_runtimes_handlers()
	if err != nil {
		return err
	}
	inst.guest.Store(guest)
	return inst.own(guest)
}

// own has c closed with the instance, which a start function's host function may have closed already.
func (inst *instance) own(c io.Closer) error {
	inst.mu.Lock()
	defer inst.mu.Unlock()
	if inst.closed {
		c.Close()
		return errClosed
	}
	inst.owned = append(inst.owned, c)
	return nil
}

func (inst *instance) close() {
	release[instance](inst.handle)
	inst.interrupt(errInterrupted)
	inst.mu.Lock()
	defer inst.mu.Unlock()
	for _, h := range inst.funcs {
		release[function](h)
	}
	for _, c := range slices.Backward(inst.owned) {
		c.Close()
	}
	inst.closed, inst.funcs, inst.owned = true, nil, nil
}

func (inst *instance) setTimeout(nanoseconds C.uint64_t) {
	inst.timeout.Store(int64(min(nanoseconds, math.MaxInt64)))
}

// callContext returns the context for one call.
func (inst *instance) callContext() (context.Context, context.CancelFunc) {
	if timeout := inst.timeout.Load(); timeout != 0 {
		return context.WithTimeoutCause(inst.ctx, time.Duration(timeout), errTimeout)
	}
	return inst.ctx, func() {}
}

//export goInstanceClose
func goInstanceClose(h handle) *C.pith_error {
	return withInstance(h, func(inst *instance) error {
		inst.close()
		return nil
	})
}

//export goInstanceData
func goInstanceData(h handle, out *C.uintptr_t) *C.pith_error {
	return withInstance(h, func(inst *instance) error {
		*out = inst.data
		return nil
	})
}

//export goInstanceInterrupt
func goInstanceInterrupt(h handle) *C.pith_error {
	return withInstance(h, func(inst *instance) error {
		inst.interrupt(errInterrupted)
		return nil
	})
}

//export goInstanceSetTimeout
func goInstanceSetTimeout(h handle, nanoseconds C.uint64_t) *C.pith_error {
	return withInstance(h, func(inst *instance) error {
		inst.setTimeout(nanoseconds)
		return nil
	})
}

//export goInstanceSetFuel
func goInstanceSetFuel(h handle, fuel C.uint64_t) *C.pith_error {
	return withInstance(h, func(inst *instance) error {
		return inst.guest.Load().Store().SetFuel(uint64(fuel))
	})
}

//export goInstanceFuel
func goInstanceFuel(h handle, out *C.uint64_t) *C.pith_error {
	return withInstance(h, func(inst *instance) error {
		fuel, err := inst.guest.Load().Store().Fuel()
		*out = C.uint64_t(fuel)
		return err
	})
}
