//go:build !(linux || darwin || dragonfly || freebsd || netbsd || openbsd)

package sys

import "os"

// LockFile does nothing. Windows does not remove a file that is open, so a second writer fails there.
func LockFile(*os.File) {}

// BeforeMoving closes f, so that Windows can rename or remove it.
func BeforeMoving(f *os.File) { f.Close() }
