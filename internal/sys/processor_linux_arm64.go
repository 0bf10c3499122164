package sys

import (
	"golang.org/x/sys/cpu"

	"github.com/pithwasm/pith/internal/abi/aarch64"
)

// maxExtent is the most that mmap chooses from, even where addresses can have 52 bits. A kernel is built for
// one size, which on many boards is 39 bits.
const maxExtent = 1 << 48

// syncCode makes every core's instruction cache show what has been written to some pages. Linux does so
// when a page first becomes executable, but does not promise it, and once left out pages that had no file.
// A core may still have fetched ahead, which is for whoever enters the code to see to.
func syncCode(address, size uint64) {
	for end := address + size; address < end; address += PageSize {
		syncLines(address, address+PageSize) // Go cannot preempt assembly, so it gets a page at a time.
	}
}

func syncLines(start, end uint64)

func systemHasGuards() error { return nil }

func lacks(feature string) []string {
	// The architecture lets a processor have neither, though not just one.
	if feature == aarch64.V8 && (!cpu.ARM64.HasFP || !cpu.ARM64.HasASIMD) {
		return []string{"floating point and NEON"}
	}
	return nil
}
