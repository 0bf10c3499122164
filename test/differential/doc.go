// Package differential generates WebAssembly programs from seeds, and checks that Pith and Wasmtime
// give them the same results, memory, traps and stack traces.
package differential
