//go:build !(linux || darwin || dragonfly || freebsd || netbsd || openbsd)

package atomicfile

import "os"

// lock does nothing. Windows does not remove a file that is open, so a second writer fails there.
func lock(*os.File) {}

// beforeMoving closes f, so that Windows can rename or remove it.
func beforeMoving(f *os.File) { f.Close() }
