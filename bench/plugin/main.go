//go:build wasip1

// Plugin is the Go plugin that the benchmark starts. It has nothing of its own to initialise, so a snapshot
// saves only the start of Go's runtime and of the standard packages.
package main

import "fmt"

//go:wasmexport next
func next(n int32) int32 { return n + 1 }

//go:wasmexport printNext
func printNext(n int32) int32 {
	fmt.Println("after", n, "comes", n+1)
	return n + 1
}

func main() {}
