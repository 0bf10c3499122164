//go:build amd64 || arm64

package sys

import (
	"bytes"
	"io"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	// userAddressSpace is what mmap chooses from, even with five levels of page tables.
	userAddressSpace = 1 << 47
	// usualMaxMapCount is the kernel's default for vm.max_map_count.
	usualMaxMapCount = 65530
)

// capacity returns the most that the process may have.
func capacity() Usage {
	most := Usage{usualMaxMapCount, userAddressSpace}
	if n, err := firstNumber("/proc/sys/vm/max_map_count"); err == nil {
		most.Mappings = n
	}
	var rlimit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &rlimit) == nil {
		most.AddressSpace = min(most.AddressSpace, rlimit.Cur)
	}
	return most
}

// census returns what the process has.
func census() (Usage, error) {
	pages, err := firstNumber("/proc/self/statm")
	if err != nil {
		return Usage{}, err
	}
	maps, err := os.Open("/proc/self/maps")
	if err != nil {
		return Usage{}, err
	}
	defer maps.Close()
	var lines lineCounter
	_, err = io.Copy(&lines, maps)
	return Usage{uint64(lines), pages * PageSize}, err
}

type lineCounter uint64

func (n *lineCounter) Write(p []byte) (int, error) {
	*n += lineCounter(bytes.Count(p, []byte{'\n'}))
	return len(p), nil
}

func firstNumber(path string) (uint64, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte{' '})
	return strconv.ParseUint(string(first), 10, 64)
}
