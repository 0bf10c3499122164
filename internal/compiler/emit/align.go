package emit

import (
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
	"github.com/pithwasm/pith/internal/image"
)

// A processor fetches a line of code in a cycle, so a short loop is slower if it lies across one more than it must.
// Only a profile shows the few loops that are worth the padding.
const (
	lineSize   = image.CodeAlign
	maxPadding = 47
	// maxAlignedLoop is in bytes, and minLoopShare the share of the runs of its first block that come from its last.
	maxAlignedLoop = 4 * lineSize
	minLoopShare   = 0.75
	minLoopHeat    = 8
)

// hotLoops are runs of blocks, in the order of the code, whose last mostly jumps back to the first.
type hotLoops struct {
	placed []bool
	// These are by block, and have the label that follows the loop, or zero, which is that of a block.
	starting, ending []Label
}

func (e *Emitter) findHotLoops() {
	f, c, l := e.Func, &e.flow, &e.flow.loops
	l.starting, l.ending = l.starting[:0], l.ending[:0]
	if e.Source.Calls == 0 || e.encoding.Pad == nil {
		return
	}
	n := len(f.Blocks)
	l.placed, l.starting, l.ending = scratch.Zeroed(l.placed, n), scratch.Zeroed(l.starting, n), scratch.Zeroed(l.ending, n)
	for _, b := range c.order {
		l.placed[b] = true
		for _, edge := range f.SuccsOf(b) {
			first := c.targets[edge.To]
			isHot := edge.Freq*e.Source.Calls >= minLoopHeat && edge.Freq >= minLoopShare*f.Blocks[first].Freq
			if isHot && l.placed[first] && l.starting[first] == 0 && l.ending[b] == 0 {
				l.ending[b] = e.b.NewLabel()
				l.starting[first] = l.ending[b]
			}
		}
	}
}

func (l *hotLoops) begin(buffer *Buffer, b regalloc.BlockID) {
	if len(l.starting) > 0 && l.starting[b] != 0 {
		buffer.AlignLoop(l.starting[b])
	}
}

func (l *hotLoops) end(buffer *Buffer, b regalloc.BlockID) {
	if len(l.ending) > 0 && l.ending[b] != 0 {
		buffer.Bind(l.ending[b])
	}
}

// AlignLoop adds padding, if the code from here to a label then takes fewer lines.
func (b *Buffer) AlignLoop(end Label) {
	b.jumps = append(b.jumps, Jump{At: uint32(len(b.Code)), target: end, role: padding})
}

// trimPadding cuts each padding from the most, with which the jumps have been sized, to what is needed. It reports
// whether the code must start a line.
func (b *Buffer) trimPadding() (aligned bool) {
	var growth uint32
	for i := range b.jumps {
		j := &b.jumps[i]
		if j.role == padding {
			into, length := (j.At+growth)%lineSize, uint32(j.Distance)
			j.Size, aligned = 0, aligned || length <= maxAlignedLoop
			if length <= maxAlignedLoop && into+(length-1)%lineSize >= lineSize && lineSize-into <= maxPadding {
				j.Size = uint8(lineSize - into)
			}
		}
		growth += uint32(j.Size) - uint32(j.drops)
		b.growth[i+1] = growth
	}
	for i := range b.jumps {
		b.measure(i)
	}
	return aligned
}
