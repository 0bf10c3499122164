package frametable

import (
	"iter"

	"github.com/pithwasm/pith/internal/wire"
)

// Shares returns how many bits of the table describe each function of full, from which it was
// made. The bits left over are the indexes, the Huffman codes and the list of inlined functions.
func (t *Compact) Shares(full Full) []uint64 {
	shares := make([]uint64, full.Len())
	if len(shares) > 0 {
		t.shareRanges(full, shares)
		t.shareSites(full, shares)
	}
	return shares
}

func (t *Compact) shareRanges(full Full, shares []uint64) {
	f := 0
	for i := range t.ranges.numBlocks() {
		at, r := t.ranges.block(i)
		from := r.bits.at
		for it := r.next(); it.op != opEnd; it = r.next() {
			if it.op == opSkipFuncs {
				continue // it belongs with the item that follows
			}
			if it.op == opNextFunc || it.op == opEnterAt || it.op == opLeaveAt {
				at += uint32(it.value)
			}
			for it.op != opLeaveAt && f+1 < len(shares) && full.Func(f+1).Start <= at {
				f++
			}
			shares[f], from = shares[f]+r.bits.at-from, r.bits.at
		}
	}
}

// shareSites counts each function's sites, since the stream does not hold their addresses.
func (t *Compact) shareSites(full Full, shares []uint64) {
	var unpacked Function
	f, left := -1, 0
	for i := range t.sites.numBlocks() {
		_, r := t.sites.block(i)
		from := r.bits.at
		for it := r.next(); it.op != opEnd; it = r.next() {
			if it.op < opSite {
				continue // it leads up to the next site
			}
			for left == 0 {
				f++
				if f == len(shares) {
					return
				}
				full.Func(f).Frames.Unpack(&unpacked)
				for _, s := range unpacked.Spans {
					if t.layers.Covers(s.Kind) {
						left++
					}
				}
			}
			shares[f], from, left = shares[f]+r.bits.at-from, r.bits.at, left-1
		}
	}
}

// Shares yields the return address of each safepoint, in order, with the size of its entry. The
// bytes left over are the index and the sets of roots.
func (t Safepoints) Shares() iter.Seq2[uint32, int] {
	return func(yield func(uint32, int) bool) {
		if len(t) < safepointHeaderSize {
			return
		}
		for block := range min(int(t.word(0)), (len(t)-safepointHeaderSize)/safepointIndexEntry) {
			entry := safepointHeaderSize + block*safepointIndexEntry
			at, r := t.word(entry), wire.NewReader(t[min(int(t.word(entry+4)), len(t)):])
			for i := 0; i < safepointsPerBlock && r.More(); i++ {
				before := len(r.Rest())
				head, _ := r.Uint32(), r.Uint32()
				at += head >> 1
				if head&1 != 0 {
					r.Uint32()
				}
				if !yield(at, before-len(r.Rest())) {
					return
				}
			}
		}
	}
}
