package size

import (
	"cmp"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
)

// Origin is where some of a function's bytes came from.
type Origin struct {
	File string
	// Source names a function that the module's compiler inlined. Otherwise SourceFunc is set.
	Source     string
	SourceFunc *Func
}

// ChargesBySource returns the charges with those of each function cut up by their Origin.
//
// An instruction goes to the innermost function that it came from, whether the module's compiler
// or Pith inlined that, and to the file of its line. What else a function has goes to the function
// itself and to its own file.
func (img *Image) ChargesBySource() []Charge {
	s := sourceSplitter{Image: img, numbers: map[Origin]int{}}
	for _, c := range img.Charges {
		switch {
		case c.isInstructions:
			s.split(c)
		case c.Owner.Func != nil:
			c.Origin = Origin{File: s.home, SourceFunc: c.Owner.Func}
			fallthrough
		default:
			s.charges = append(s.charges, c)
		}
	}
	return s.charges
}

// Inlinee is a function of the source that the module's compiler inlined.
type Inlinee struct {
	Name string
	// Into lists the functions that have a copy.
	Into []*Func
}

// Inlinees returns those that have code in the image, at any depth of inlining.
func (img *Image) Inlinees() []*Inlinee {
	var list []*Inlinee
	byName := map[string]*Inlinee{}
	var frames frametable.Function
	var positions []debuginfo.Position
	for i := range img.Funcs {
		f := &img.Funcs[i]
		if f.Fate != Compiled {
			continue
		}
		img.Debug.Frames.Func(f.frames).Frames.Unpack(&frames)
		for _, span := range frames.Spans {
			positions = img.Debug.Source.AppendPositions(positions[:0], span.Origin.Offset)
			for _, p := range positions[:max(len(positions)-1, 0)] {
				in := byName[p.Function]
				if in == nil && p.Function != "" {
					in = &Inlinee{Name: p.Function}
					byName[in.Name], list = in, append(list, in)
				}
				if in != nil && (len(in.Into) == 0 || in.Into[len(in.Into)-1] != f) {
					in.Into = append(in.Into, f)
				}
			}
		}
	}
	return list
}

type sourceSplitter struct {
	*Image
	charges []Charge
	// home is the file of the function that was last split.
	home string

	numbers   map[Origin]int // of that function's charges
	frames    frametable.Function
	positions []debuginfo.Position
}

func (s *sourceSplitter) split(c Charge) {
	f := c.Owner.Func
	s.Debug.Frames.Func(f.frames).Frames.Unpack(&s.frames)
	s.home = s.homeFile()
	if len(s.numbers) > 0 {
		s.numbers = map[Origin]int{}
	}
	left, current := c.Bytes, -1
	add := func(o Origin, bytes int) {
		if current < 0 || s.charges[current].Origin != o {
			var seen bool
			if current, seen = s.numbers[o]; !seen {
				c.Bytes, c.Origin = 0, o
				current, s.numbers[o], s.charges = len(s.charges), len(s.charges), append(s.charges, c)
			}
		}
		s.charges[current].Bytes += bytes
		left -= bytes
	}
	for i, span := range s.frames.Spans {
		add(s.originOf(f, span.Origin), int(s.frames.SpanEnd(i)-span.Start))
	}
	if left != 0 {
		add(Origin{File: s.home, SourceFunc: f}, left)
	}
}

// homeFile returns the file of the first line that the function itself has.
func (s *sourceSplitter) homeFile() string {
	for _, span := range s.frames.Spans {
		if span.Origin.Inline != 0 {
			continue
		}
		s.positions = s.Debug.Source.AppendPositions(s.positions[:0], span.Origin.Offset)
		if len(s.positions) == 0 {
			break
		}
		if file := s.positions[len(s.positions)-1].File; file != "" {
			return file
		}
	}
	return ""
}

func (s *sourceSplitter) originOf(f *Func, at frametable.Origin) Origin {
	o := Origin{File: s.home, SourceFunc: f}
	if at.Inline != 0 {
		if callee := s.frames.Inlines[at.Inline-1].Callee; int(callee) < len(s.Funcs) {
			o = Origin{SourceFunc: &s.Funcs[callee]}
		}
	}
	s.positions = s.Debug.Source.AppendPositions(s.positions[:0], at.Offset)
	if len(s.positions) > 0 {
		innermost := &s.positions[0]
		o.File = cmp.Or(innermost.File, o.File)
		if len(s.positions) > 1 && innermost.Function != "" {
			o.Source, o.SourceFunc = innermost.Function, nil
		}
	}
	return o
}
