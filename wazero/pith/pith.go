// Package pith has what the stand-in adds to wazero's interface. A program that imports it no longer builds with wazero.
package pith

import "github.com/tetratelabs/wazero"

// WithGuardPages returns a config whose modules leave their bounds checks to guard pages, where Pith can. They
// run faster, and their memories never move. But:
//
//   - A slice of a memory must not be touched once its module is closed: that ends the process.
//   - A module that is never closed is never freed.
//   - An experimental.MemoryAllocator is not used.
//   - Pith handles some signals, and each memory reserves 5 GiB of address space.
func WithGuardPages(config wazero.RuntimeConfig) wazero.RuntimeConfig {
	return config.(interface{ WithGuardPages() wazero.RuntimeConfig }).WithGuardPages()
}
