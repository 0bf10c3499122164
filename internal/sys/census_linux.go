//go:build amd64 || arm64

package sys

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math/bits"
	"strconv"

	"golang.org/x/sys/unix"
)

// findExtent asks for a page in the upper half of ever smaller address spaces. The kernel ignores the wish
// for an address that it does not have.
func findExtent() uint64 {
	const least = 1 << 36
	for half := uint64(maxExtent / 2); half >= least; half /= 2 {
		page, err := unix.MmapPtr(-1, 0, pointer(half), uintptr(PageSize), unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
		if err != nil {
			return maxExtent // The process is full, and will have to learn of its limits from the kernel.
		}
		address := uint64(uintptr(page))
		unmap(address, PageSize)
		if address >= half {
			return 1 << bits.Len64(address)
		}
	}
	return least
}

// mappingLimit returns how many mappings the process may have.
func mappingLimit() uint64 {
	if n, err := readNumber("/proc/sys/vm/max_map_count"); err == nil {
		return n
	}
	return usualMaxMapCount
}

const maxMapsLine = 64 << 10

// census returns what the process has.
func census() (used Usage, err error) {
	maps, err := Open("/proc/self/maps")
	if err != nil {
		return Usage{}, err
	}
	defer maps.Close()
	lines := bufio.NewReaderSize(maps, maxMapsLine)
	for {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return used, nil
		} else if err != nil {
			return Usage{}, err
		}
		addresses, _, _ := bytes.Cut(line, []byte{' '})
		first, last, _ := bytes.Cut(addresses, []byte{'-'})
		start, startErr := strconv.ParseUint(string(first), 16, 64)
		end, endErr := strconv.ParseUint(string(last), 16, 64)
		if err := errors.Join(startErr, endErr); err != nil {
			return Usage{}, err
		}
		used = used.Plus(Usage{1, end - start})
	}
}

func readNumber(path string) (uint64, error) {
	f, err := Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	var text [32]byte
	n, err := f.Read(text[:])
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(string(bytes.TrimSpace(text[:n])), 10, 64)
}
