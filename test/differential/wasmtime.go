package differential

// This file reaches what Wasmtime's C library has and its Go binding lacks. A test file cannot use cgo.

/*
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct { uint8_t kind; void *shared; } external; // the start of a wasmtime_extern_t

void wasmtime_config_shared_memory_set(void *, bool);
void wasmtime_config_wasm_custom_page_sizes_set(void *, bool);
uint8_t *wasmtime_sharedmemory_data(const void *);
size_t wasmtime_sharedmemory_data_size(const void *);
*/
import "C"

import (
	"reflect"
	"runtime"
	"unsafe"

	"github.com/bytecodealliance/wasmtime-go/v48"
)

// inC returns the C object that a value of the binding wraps.
func inC[T wasmtime.Config | wasmtime.Extern](wrapper *T) unsafe.Pointer {
	return reflect.ValueOf(wrapper).Elem().FieldByName("_ptr").UnsafePointer()
}

func allowEveryKindOfMemory(config *wasmtime.Config) {
	defer runtime.KeepAlive(config)
	C.wasmtime_config_shared_memory_set(inC(config), true)
	C.wasmtime_config_wasm_custom_page_sizes_set(inC(config), true)
}

// bytesOf returns the contents of an exported memory, which may be shared.
func bytesOf(store *wasmtime.Store, memory *wasmtime.Extern) []byte {
	if unshared := memory.Memory(); unshared != nil {
		return unshared.UnsafeData(store)
	}
	defer runtime.KeepAlive(memory)
	shared := (*C.external)(inC(memory)).shared
	return unsafe.Slice((*byte)(C.wasmtime_sharedmemory_data(shared)), C.wasmtime_sharedmemory_data_size(shared))
}
