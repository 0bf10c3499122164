package syntax

import (
	"bytes"
	"slices"
	"strconv"
)

// Whole stands in a Part for all of the frames that the index would choose among.
const Whole = -1

// Part says which of a native frame's Frames a line stands for, so that lines can be symbolized
// one at a time without any frame's being lost or doubled.
type Part struct {
	// Call counts the wasm calls in the native frame, from the innermost.
	Call int
	// Source counts the source functions in that call, from the innermost.
	Source int
}

// AppendNumber starts the line of a native frame, which the text of a Frame continues.
func AppendNumber(b []byte, number int) []byte {
	return append(strconv.AppendInt(append(b, '#'), int64(number), 10), ' ')
}

// Brackets returns where the brackets start in text that ends with a Frame. No name or path has their
// tag, since it is escaped.
func Brackets(text []byte) int {
	return bytes.LastIndex(text, []byte(FrameTag))
}

// Mark adds the part to the address of the guest's Frame with which text ends.
func (p Part) Mark(text []byte) []byte {
	if p.Call == Whole {
		return text
	}
	mark := strconv.AppendInt(append(make([]byte, 0, 32), '/'), int64(p.Call), 10)
	if p.Source != Whole {
		mark = strconv.AppendInt(append(mark, '.'), int64(p.Source), 10)
	}
	start := Brackets(text)
	return slices.Insert(text, start+bytes.IndexAny(text[start:], " ]"), mark...)
}

// Parts gives out the Part of each of a native frame's Frames, innermost first.
type Parts struct {
	// Frames is how many are left.
	Frames int
	next   Part
}

// Next returns the Part of the next Frame, which may have been inlined by the module's compiler.
func (p *Parts) Next(inlinedInModule bool) Part {
	part := p.next
	p.Frames--
	switch {
	case p.Frames == 0 && part == (Part{}):
		return Part{Whole, Whole}
	case p.Frames > 0 && inlinedInModule:
		p.next.Source++
		return part
	case part.Source == 0:
		part.Source = Whole
	}
	p.next = Part{Call: part.Call + 1}
	return part
}

// Split divides frames into runs, each up to a frame that ends one, or to the last.
func Split[F any](frames []F, ends func(*F) bool) [][]F {
	var runs [][]F
	start := 0
	for i := range frames {
		if ends(&frames[i]) || i == len(frames)-1 {
			runs = append(runs, frames[start:i+1:i+1])
			start = i + 1
		}
	}
	return runs
}
