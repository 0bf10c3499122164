// Traps in the way that its argument names. Go checks its own arithmetic and calls, so the
// instructions that can trap are in assembly.
package main

import (
	"math"
	"os"
	"unsafe"
)

func unreachable()
func copyTable(to int64)
func call(element int64)
func callWithOtherType()
func divide(a, b int64) int64
func remainder(a, b int64) int64
func truncate(x float64) int64

var (
	far  = uintptr(0x7ffffff0)
	sink int64
)

//go:noinline
func load(p unsafe.Pointer) int64 { return *(*int64)(p) }

//go:noinline
func store(p unsafe.Pointer) { *(*int16)(p) = 1 }

//go:noinline
func fill(p *[512]byte) { *p = [512]byte{} }

//go:noinline
func move(to, from *[512]byte) { *to = *from }

func recurse(n int64) int64 {
	if n != -1 {
		sink = recurse(n + 1)
	}
	return sink
}

var ways = map[string]func(){
	"unreachable": func() { unreachable() },
	"load":        func() { sink = load(unsafe.Pointer(far)) },
	"store":       func() { store(unsafe.Pointer(far)) },
	"fill":        func() { fill((*[512]byte)(unsafe.Pointer(far))) },
	"copy":        func() { move((*[512]byte)(unsafe.Pointer(far)), new([512]byte)) },
	"table":       func() { copyTable(int64(far)) },
	"undefined":   func() { call(int64(far)) },
	"null":        func() { call(0) },
	"signature":   func() { callWithOtherType() },
	"divide":      func() { divide(1, 0) },
	"remainder":   func() { remainder(1, 0) },
	"overflow":    func() { divide(math.MinInt64, -1) },
	"nan":         func() { truncate(math.NaN()) },
	"huge":        func() { truncate(1e30) },
	"recurse":     func() { recurse(0) },
	"exit":        func() { os.Exit(3) },
}

func main() {
	ways[os.Args[1]]()
}
