//go:build !((linux || (darwin && !ios) || freebsd) && (amd64 || arm64)) && !(windows && amd64)

package sys

// Supported says whether code can run on this system. Here no region can be had, so the functions
// that work on one are never reached.
const Supported = false

func addressLimit() uint64                 { return Extent() }
func reserve(uint64) (uint64, error)       { return 0, ErrCannotRun }
func reserveAt(uint64, uint64) error       { return ErrCannotRun }
func tryAllocation(uint64) error           { return ErrCannotRun }
func wipe(uint64, uint64) error            { panic(ErrCannotRun) }
func unmap(uint64, uint64)                 { panic(ErrCannotRun) }
func protect(uint64, uint64, Access) error { panic(ErrCannotRun) }
func discard(uint64, uint64) error         { panic(ErrCannotRun) }
