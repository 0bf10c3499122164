package sys

import "runtime"

// syncCode makes every core's instruction cache show what has been written to some pages. Linux does so
// when a page first becomes executable, but does not promise it, and once left out pages that had no file.
// A core may still have fetched ahead, which is for whoever enters the code to see to.
func syncCode(address, size uint64) {
	// Go cannot preempt assembly, and some of Apple's processors need a barrier after every 20 lines.
	const step = 1 << 10
	// macOS does not let a process read CTR_EL0. Its own sys_icache_invalidate takes lines of 64 bytes, and cleans none.
	caches := uint64(1<<28 | 4)
	if runtime.GOOS != "darwin" {
		caches = cacheType()
	}
	for end := address + size; address < end; address += step {
		syncLines(address, address+step, caches)
	}
}

// cacheType returns CTR_EL0.
func cacheType() uint64

func syncLines(start, end, cacheType uint64)
