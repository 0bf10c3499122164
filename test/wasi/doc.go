// Package wasi tests package wasi with modules that are written as text.
package wasi
