// Package tools checks images and debug files with the real perf, gdb, addr2line, llvm-symbolizer
// and other readers of ELF.
package tools
