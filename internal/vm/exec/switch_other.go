//go:build !amd64 && !arm64

package exec

import "github.com/pithwasm/pith/internal/sys"

// No store can be locked on this processor, so nothing here is reached, but for the addresses.

func hostEntryAddress() uint64  { return 0 }
func throwEntryAddress() uint64 { return 0 }
func landingAddress() uintptr   { return 0 }

func enter(*Thread, *machine)  { panic(sys.ErrCannotRun) }
func resume(*Thread, *machine) { panic(sys.ErrCannotRun) }
func goroutine() uintptr       { panic(sys.ErrCannotRun) }
func ticks() uint64            { panic(sys.ErrCannotRun) }
