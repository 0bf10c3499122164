// Package simd checks generated vector code, for the combinations of instructions, constants and operand
// places that the WebAssembly test scripts do not have. With cgo it compares Pith with Wasmtime. Without, it
// compares each function with a copy in which no instruction can be joined to another.
package simd
