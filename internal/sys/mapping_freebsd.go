//go:build amd64 || arm64

package sys

import (
	"errors"

	"golang.org/x/sys/unix"
)

// No page counts as memory before it is written. A mere hint would not do for an address, since the kernel
// adds a random gap to it.
const (
	mapLazily = 0
	mapIfFree = unix.MAP_FIXED | unix.MAP_EXCL
)

// isNotFree takes both the error that mmap(2) has listed for MAP_EXCL and the one that the kernel gives.
func isNotFree(err error) bool { return errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOMEM) }
