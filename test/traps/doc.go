// Package traps compiles programs in C, C++, Rust, Zig and Go that trap in every way there is, and
// compares Pith's traces with Wasmtime's.
package traps
