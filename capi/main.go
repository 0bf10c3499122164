// Command capi is libpith, Pith's library for C, whose interface is pith.h. docs/c.md says how to build and use it.
//
// Each function of pith.h is in C, checks its pointers, and calls an export of this package. An export may assume that
// it runs on a thread of the host, and must recover, as [finish] does, so that no panic gets into C. Only Pith's public API is used.
package main

// #include "bridge.h"
import "C"

import (
	"sync"

	"github.com/pithwasm/pith"
)

func main() {}

var version = sync.OnceValue(func() *C.char { return C.CString(pith.Version) })

//export goVersion
func goVersion(out **C.const_char) (failure *C.pith_error) {
	defer finish(&failure)
	*out = version()
	return nil
}
