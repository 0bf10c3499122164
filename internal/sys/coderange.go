package sys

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

// A CodeRange is a range of addresses that the signal handler knows to be guest code.
type CodeRange struct{ entry *atomic.Uint64 }

// Remove ends that. It does nothing to the zero value.
func (r CodeRange) Remove() {
	if r.entry != nil {
		r.entry.Store(0)
	}
}

// AddCode tells the signal handler of guest code, which has its pages to itself.
func AddCode(start, size uint64) CodeRange {
	if size == 0 {
		return CodeRange{}
	}
	first, last := start>>rangePageBits, (start+size-1)>>rangePageBits
	guestCodeMu.Lock()
	defer guestCodeMu.Unlock()
	for list := &guestCode; ; list = list.next.Load() {
		for i := range list.ranges {
			if r := &list.ranges[i]; r.Load() == 0 {
				r.Store(first<<rangeCountBits | (last - first + 1))
				return CodeRange{r}
			}
		}
		if list.next.Load() == nil {
			list.next.Store(new(codeList))
		}
	}
}
