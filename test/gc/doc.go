// Package gc tests that traces, tools and interruption keep working with WasmGC, exceptions and
// tail calls, and compares generated programs that use all three with Wasmtime.
package gc
