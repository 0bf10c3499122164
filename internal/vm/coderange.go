package vm

import (
	"sync"
	"sync/atomic"
)

// A codeList tells the signal handler which addresses are guest code. The handler can take no lock,
// so each range is a single word and the list's blocks are never freed.
type codeList struct {
	// ranges holds firstPage<<rangeCountBits | pages, or zero. Rounding to pages is exact, since
	// each image has a mapping of its own.
	ranges [codeListLen]atomic.Uint64
	next   atomic.Pointer[codeList]
}

const (
	codeListLen    = 63
	rangePageBits  = 12
	rangeCountBits = 24
)

var (
	guestCode   codeList
	guestCodeMu sync.Mutex
)

// registerCode adds a range to guestCode. Storing zero in the result removes it.
func registerCode(start, size uint64) *atomic.Uint64 {
	if size == 0 {
		return new(atomic.Uint64)
	}
	first, last := start>>rangePageBits, (start+size-1)>>rangePageBits
	guestCodeMu.Lock()
	defer guestCodeMu.Unlock()
	for list := &guestCode; ; list = list.next.Load() {
		for i := range list.ranges {
			if r := &list.ranges[i]; r.Load() == 0 {
				r.Store(first<<rangeCountBits | (last - first + 1))
				return r
			}
		}
		if list.next.Load() == nil {
			list.next.Store(new(codeList))
		}
	}
}
