package frametable

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/pithwasm/pith/internal/wire"
)

// Safepoint is what the runtime must know of a call in order to run: where its frame has references,
// and where an exception goes. Calls that have neither are not listed.
type Safepoint struct {
	// Return is the call's return address, as an offset in the code.
	Return uint32
	// Pad is the offset of its landing pad, or zero.
	Pad uint32
	// Roots are the distances below the frame pointer of the slots that hold an abi.Ref. They are
	// multiples of four, in rising order.
	Roots []uint32
	// Run has more of them, which are all nearer than those.
	Run RootRun
}

// RootRun is Count adjacent roots, with Above bytes between them and the frame pointer.
type RootRun struct{ Above, Count uint32 }

// maxRootRun is more than any function can have. It keeps a damaged table from asking for billions.
const maxRootRun = 1 << 23

// Safepoints is an encoded table of safepoints, which is searched in place:
//
//	u32     the number of blocks
//	index   for each block, u32 its first return address and u32 its offset in the table
//	sets    each distinct set of roots, the commonest first: its size, then each gap in slots. A first
//	        gap of zero stands for a run, and is followed by the slots that it skips and its length.
//	blocks  for each safepoint, the step to its return address above a flag; the offset of its set
//	        among the sets; and, if the flag says that its pad is not that of the one before, zero
//	        or the step from its return address to its pad, plus one
//
// Numbers without a width are LEB128. A block starts with no pad.
type Safepoints []byte

const (
	safepointsPerBlock  = 16
	safepointHeaderSize = 4
	safepointIndexEntry = 8
	rootSlotSize        = 4
)

// EncodeSafepoints returns the table of points, which are sorted by Return. It is nil for none.
func EncodeSafepoints(points []Safepoint) []byte {
	if len(points) == 0 {
		return nil
	}
	le := binary.LittleEndian
	blocks := (len(points) + safepointsPerBlock - 1) / safepointsPerBlock
	b := make([]byte, safepointHeaderSize+blocks*safepointIndexEntry)
	le.PutUint32(b, uint32(blocks))
	sets, setOf := shareRootSets(points)
	b = append(b, sets...)
	var last Safepoint
	for i, p := range points {
		if i%safepointsPerBlock == 0 {
			entry := b[safepointHeaderSize+i/safepointsPerBlock*safepointIndexEntry:]
			le.PutUint32(entry, p.Return)
			le.PutUint32(entry[4:], uint32(len(b)))
			last = Safepoint{Return: p.Return}
		}
		step := uint64(p.Return-last.Return) << 1
		switch p.Pad {
		case last.Pad:
			b = wire.Append(wire.Append(b, step), setOf[i].offset)
		case 0:
			b = append(wire.Append(wire.Append(b, step|1), setOf[i].offset), 0)
		default:
			b = wire.Append(wire.Append(wire.Append(b, step|1), setOf[i].offset), wire.Delta(p.Return, p.Pad)+1)
		}
		last = p
	}
	return b
}

type sharedSet struct {
	encoded      string
	uses, offset uint32
}

// shareRootSets encodes each distinct set of roots once, and returns the set of each point.
func shareRootSets(points []Safepoint) (encoded []byte, setOf []*sharedSet) {
	var (
		sets    []*sharedSet
		known   = make(map[string]*sharedSet)
		scratch []byte
	)
	setOf = make([]*sharedSet, len(points))
	for i, p := range points {
		scratch = wire.AppendCount(scratch[:0], len(p.Roots)+int(min(p.Run.Count, 1)))
		var last uint32
		if p.Run.Count > 0 {
			scratch = wire.Append(wire.Append(append(scratch, 0), p.Run.Above/rootSlotSize), p.Run.Count)
			last = p.Run.Above + p.Run.Count*rootSlotSize
		}
		for _, root := range p.Roots {
			scratch, last = wire.Append(scratch, (root-last)/rootSlotSize), root
		}
		set := known[string(scratch)]
		if set == nil {
			set = &sharedSet{encoded: string(scratch)}
			known[set.encoded], sets = set, append(sets, set)
		}
		set.uses++
		setOf[i] = set
	}
	slices.SortStableFunc(sets, func(a, b *sharedSet) int { return cmp.Compare(b.uses, a.uses) })
	for _, set := range sets {
		set.offset, encoded = uint32(len(encoded)), append(encoded, set.encoded...)
	}
	return encoded, setOf
}

// RootSet is the place of a set of roots in its table. Zero is the empty set.
type RootSet uint32

func (t Safepoints) word(at int) uint32 {
	return binary.LittleEndian.Uint32(t[at:])
}

// Find returns the landing pad, or zero, and the roots of the call that returns to offset ret.
func (t Safepoints) Find(ret uint32) (pad uint32, roots RootSet) {
	if len(t) < safepointHeaderSize {
		return 0, 0
	}
	blocks := min(int(t.word(0)), (len(t)-safepointHeaderSize)/safepointIndexEntry)
	entry := func(block int) int { return safepointHeaderSize + block*safepointIndexEntry }
	block := sort.Search(blocks, func(i int) bool { return t.word(entry(i)) > ret }) - 1
	if block < 0 {
		return 0, 0
	}
	at := t.word(entry(block))
	r := wire.NewReader(t[min(int(t.word(entry(block)+4)), len(t)):])
	for i := 0; i < safepointsPerBlock && r.More(); i++ {
		head, set := r.Uint32(), r.Uint32()
		at += head >> 1
		if at > ret {
			break
		}
		if head&1 != 0 {
			pad = r.Uint32()
			if pad != 0 {
				pad = wire.Step(at, pad-1)
			}
		}
		if at == ret {
			return pad, RootSet(uint32(entry(blocks)) + set)
		}
	}
	return 0, 0
}

// AppendRoots appends the Run and the Roots that a result of Find stands for.
func (t Safepoints) AppendRoots(dst []uint32, set RootSet) []uint32 {
	if set == 0 || int(set) >= len(t) {
		return dst
	}
	r := wire.NewReader(t[set:])
	var root uint32
	for i := range r.Count() {
		gap, count := r.Uint32(), uint32(1)
		if gap == 0 && i == 0 {
			gap, root = 1, r.Uint32()*rootSlotSize
			count = min(r.Uint32(), maxRootRun)
		}
		for range count {
			root += gap * rootSlotSize
			dst = append(dst, root)
		}
	}
	return dst
}
