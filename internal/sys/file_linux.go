//go:build amd64 || arm64

package sys

import (
	"os"
	"strconv"
)

// PathOf returns a path that leads to an open file, even if it has been deleted or replaced since.
func PathOf(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) }
