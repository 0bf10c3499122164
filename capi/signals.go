package main

// #include "bridge.h"
import "C"

import "runtime"

func init() { C.note_go_is_ready() }

//export goAdoptSignals
func goAdoptSignals() (failure *C.pith_error) {
	defer finish(&failure)
	return C.adopt_signals()
}

//export goIsGoCode
func goIsGoCode(address C.uintptr_t) C.bool {
	return runtime.FuncForPC(uintptr(address)) != nil
}
