//go:build !windows

package sys

import "os"

// LockName does nothing, since LockFile serves.
func LockName(string) (unlock func()) { return func() {} }

// Rename replaces a file, whoever has it open.
func Rename(from, to string) error { return os.Rename(from, to) }

// OpenReplaceable opens a file to read, and lets others rename and remove it meanwhile.
func OpenReplaceable(path string) (*os.File, error) { return Open(path) }
