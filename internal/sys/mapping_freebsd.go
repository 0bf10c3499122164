//go:build amd64 || arm64

package sys

import "golang.org/x/sys/unix"

// No page counts as memory before it is written. A mere hint would not do for an address, since the kernel
// adds a random gap to it.
const (
	mapLazily  = 0
	mapIfFree  = unix.MAP_FIXED | unix.MAP_EXCL
	errNotFree = unix.EINVAL
)
