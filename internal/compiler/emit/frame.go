package emit

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// Frame is the layout of a function's part of the stack. From the frame pointer down, it has the record,
// the cells, the spill slots and the saved registers. The busiest slots come first, where offsets are shortest.
type Frame struct {
	// Offsets has each slot's, from the frame pointer.
	Offsets []int32
	// Size is that of all but the saved registers, and Depth that of all.
	Size, Depth int32
	// Saved has the registers that the function must restore. With the context register, it has landing pads.
	Saved regalloc.RegSet

	order []int32
}

func (fr *Frame) layOut(f *lower.Func, c *lower.Convention) {
	source := f.Source
	fr.Saved, fr.Size, fr.order = 0, source.Record.Size+source.Cells.Size, fr.order[:0]
	for i := range f.Operands {
		fr.Saved |= f.Operands[i].Loc.Set()
	}
	for _, m := range f.Moves {
		fr.Saved |= m.To.Set()
	}
	fr.Saved &= c.CalleeSaved
	if source.GrowsStack && slices.ContainsFunc(f.Code, func(in lower.Inst) bool { return in.Kind == lower.SwitchStacks }) {
		fr.Saved = c.CalleeSaved
	}
	// An exception skips the epilogues of the frames that it leaves, which may have changed them all.
	if slices.ContainsFunc(f.Edges, func(e regalloc.Edge) bool { return e.Unwinds }) {
		fr.Saved = c.CalleeSaved | c.Context.Set()
	}

	for i, slot := range f.Slots {
		if slot.Uses > 0 {
			fr.order = append(fr.order, int32(i))
		}
	}
	slices.SortStableFunc(fr.order, func(i, j int32) int {
		x, y := f.Slots[i], f.Slots[j]
		return cmp.Compare(int64(y.Uses)*int64(x.Size), int64(x.Uses)*int64(y.Size))
	})
	fr.Offsets = scratch.Resized(fr.Offsets, len(f.Slots))
	for _, i := range fr.order {
		size := int32(f.Slots[i].Size)
		fr.Size = RoundUp(fr.Size+size, min(size, c.StackAlign))
		fr.Offsets[i] = -fr.Size
	}
	fr.Size = RoundUp(fr.Size, c.StackAlign)
	fr.Depth = fr.Size + SavedSize(fr.Saved, c.StackAlign)
}

// SavedSize returns the room that saving some integer registers takes.
func SavedSize(set regalloc.RegSet, stackAlign int32) int32 {
	const wordSize = 8
	return RoundUp(wordSize*int32(bits.OnesCount64(uint64(set))), stackAlign)
}

// RoundUp returns the least multiple of unit that is not below n.
func RoundUp(n, unit int32) int32 { return (n + unit - 1) / unit * unit }
