// Package gc tests that traces, tools and interruption keep working with WasmGC, exceptions and
// tail calls.
package gc
