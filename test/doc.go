// Package test holds the tests that need more than the product depends on: the WebAssembly test
// scripts, the corpus of real programs, and Wasmtime as a second opinion.
// docs/internals/testing.md says how to run them.
package test
