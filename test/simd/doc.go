// Package simd compares Pith with Wasmtime on generated vector code, for the combinations of
// instructions, constants and operand places that the WebAssembly test scripts do not have.
package simd
