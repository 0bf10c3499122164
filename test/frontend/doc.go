// Package frontend tests the decoder and validator alone: against the WebAssembly test scripts,
// the corpus, and Wasmtime's validator. It tests the assembler against the scripts and Wasmtime too.
package frontend
