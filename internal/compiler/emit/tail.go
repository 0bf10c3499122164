package emit

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/pithwasm/pith/internal/frametable"
)

// Paths that end with the same instructions, on their way to the same place, share one copy of those. A tail has no site, so no
// trace of a trap can tell, and it is all in one inlined call, so one of a stopped guest still has the right functions.
//
// Tails are compared as bytes, once all are encoded. Each is compared with a few others, so the cost is that of a sort.
type tails struct {
	list []tail
	// starts has a bit for each instruction that begins so many bytes before last. No tail may begin before barrier.
	starts        uint64
	last, barrier uint32
	// entry was bound at entryAt, where no code falls in.
	entry   Label
	entryAt Mark
}

type tail struct {
	target Label
	end    Mark
	// starts is as in tails, from the end.
	starts uint64
	inline frametable.InlineID
	// falls is set if no jump follows. Otherwise price is that of one more, and relay its index among those.
	falls bool
	price float32
	relay int32
	// entry is the only way into its first whole bytes, unless it is noLabel.
	entry Label
	whole uint32
	// given is how many of its bytes have been dropped, and shared where another has last joined it.
	given       uint32
	shared      uint32
	sharedLabel Label
}

const (
	maxTailsCompared = 12
	// instsPerJump is the time of a jump that is taken.
	instsPerJump = 2
)

// begin notes that an instruction begins at the end of the code so far.
func (t *tails) begin(b *Buffer) {
	here := uint32(len(b.Code))
	t.starts, t.last = t.starts<<(here-t.last)|1, here
}

// tailHere returns the code so far as a tail.
func (e *Emitter) tailHere(target Label) tail {
	b, t := e.b, &e.tails
	t.begin(b)
	first := max(t.barrier, b.lastBound.bytes)
	if n := len(b.jumps); n > 0 {
		first = max(first, b.jumps[n-1].At)
	}
	if n := len(b.relocs); n > 0 {
		first = max(first, b.relocs[n-1].at.bytes+1)
	}
	here := tail{target: target, end: b.Here(), inline: e.spans[len(e.spans)-1].origin.Inline, entry: noLabel}
	if first < t.last {
		here.starts = t.starts & (2<<(t.last-first) - 2)
	}
	if t.entryAt == b.lastBound && t.entryAt.jumps == here.end.jumps {
		here.entry, here.whole = t.entry, t.last-t.entryAt.bytes
	}
	return here
}

// fallInto notes that the code so far goes on to a label that is bound next.
func (e *Emitter) fallInto(target Label) {
	if t := e.tailHere(target); t.starts != 0 {
		t.falls = true
		e.tails.list = append(e.tails.list, t)
	}
}

// common returns the length of the instructions with which both tails end.
func (b *Buffer) common(x, y *tail) uint32 {
	starts := x.starts & y.starts
	if starts == 0 || x.inline != y.inline {
		return 0
	}
	n, most := uint32(0), uint32(bits.Len64(starts)-1)
	for n < most && b.Code[x.end.bytes-1-n] == b.Code[y.end.bytes-1-n] {
		n++
	}
	return uint32(bits.Len64(starts&(2<<n-1)|1) - 1)
}

func (e *Emitter) mergeTails() {
	list := e.tails.list
	slices.SortFunc(list, func(x, y tail) int {
		if x.target == y.target && x.falls != y.falls {
			if x.falls {
				return -1
			}
			return 1
		}
		return cmp.Or(cmp.Compare(x.target, y.target), cmp.Compare(x.end.bytes, y.end.bytes))
	})
	first := 0
	for i := range list {
		if list[i].target != list[first].target {
			first = i
		}
		var host *tail
		var length uint32
		var best float32
		try := func(other *tail) {
			if n := e.b.common(&list[i], other); n > other.given {
				if gain := e.gainOfMerging(&list[i], other, n); gain > best {
					host, length, best = other, n, gain
				}
			}
		}
		from := max(first, i-maxTailsCompared)
		if from > first {
			try(&list[first])
		}
		for k := from; k < i; k++ {
			try(&list[k])
		}
		if host != nil {
			e.merge(&list[i], host, length)
		}
	}
}

func (e *Emitter) gainOfMerging(t, host *tail, n uint32) float32 {
	size := &e.encoding.Jumps[Always/JumpClass]
	// Jumps have no room in the code yet, so a distance is less than it will be.
	jumpTo := func(to uint32) float32 {
		if distance := (int64(to) - int64(t.end.bytes)) * 5 / 4; distance < int64(size.Min) || distance > int64(size.Max) {
			return float32(size.Long)
		}
		return float32(size.Short)
	}
	gain := float32(n) + jumpTo(e.b.labels[t.target].bytes) - jumpTo(host.end.bytes-n)
	if t.entry != noLabel && n == t.whole {
		return gain + float32(size.Short)
	}
	if !host.falls {
		gain -= float32(instsPerJump * t.price)
	}
	return gain
}

func (e *Emitter) merge(t, host *tail, n uint32) {
	b := e.b
	if host.shared != n {
		host.shared, host.sharedLabel = n, b.NewLabel()
		b.labels[host.sharedLabel] = Mark{host.end.bytes - n, host.end.jumps}
	}
	j := &b.jumps[t.end.jumps]
	t.given, j.At, j.drops, j.target = n, j.At-n, uint8(n), host.sharedLabel
	b.relays[t.relay].target = j.target
	if t.entry != noLabel && n == t.whole {
		b.labels[t.entry], j.role, b.relays[t.relay].target = b.labels[j.target], vanished, noLabel
	}
}
