//go:build !(linux || darwin || dragonfly || freebsd || netbsd || openbsd)

package sys

import "os"

// LockFile does nothing. On Windows, LockName does its work.
func LockFile(*os.File) {}

// BeforeMoving closes f, so that Windows can rename or remove it.
func BeforeMoving(f *os.File) { f.Close() }
