package heap

import "github.com/pithwasm/pith/internal/abi"

// boxes holds the Go values that guests refer to. A box is an object with an index in values.
//
// A box is small, but its value may not be. So boxes bring on collections by their number too: as
// soon as there are enough new ones to pay for the work.
type boxes struct {
	values  []any
	free    []uint32
	objects weakList[uint32]
	// roots is how many the last minor collection visited, and kept how many boxes the last full one left.
	roots, kept uint64
}

const minBoxBudget = 64

func (b *boxes) minorDue() bool {
	return uint64(len(b.objects.young)) > minBoxBudget+b.roots/4
}

func (b *boxes) fullDue(liveBytes uint64) bool {
	return uint64(len(b.objects.old)) > minBoxBudget+2*b.kept+b.roots/4+liveBytes/256
}

func (b *boxes) release(index uint32) {
	b.values[index], b.free = nil, append(b.free, index)
}

// Box returns a new object that keeps v until it is unreachable. Like Make, it does not collect.
func (h *Heap) Box(v any) (abi.Ref, error) {
	ref, err := h.Make(h.boxType, 0)
	if err != nil {
		return 0, err
	}
	b := &h.boxes
	index := uint32(len(b.values))
	if last := len(b.free) - 1; last >= 0 {
		index, b.free = b.free[last], b.free[:last]
		b.values[index] = v
	} else {
		b.values = append(b.values, v)
	}
	*h.base.word(uint32(ref) + abi.ObjectHeaderSize) = index
	b.objects.add(uint32(ref), index)
	return ref, nil
}

// Unbox returns the value in ref, if that is a box.
func (h *Heap) Unbox(ref abi.Ref) (any, bool) {
	if !IsObject(ref) || h.typeID(ref) != h.boxType {
		return nil, false
	}
	return h.boxes.values[*h.base.word(uint32(ref) + abi.ObjectHeaderSize)], true
}
