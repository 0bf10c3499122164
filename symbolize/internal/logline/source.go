package logline

import (
	"cmp"
	"slices"
)

// A Source is what a log says about who wrote a line: the words before and after the line's own
// text. Those before are compared from the start of the line, and those after from its end.
//
// A word is a name (a host, a container, "app[12]", "pid=12"), a bare number, which may be a
// process as well as a counter, or a time, which says nothing.
type Source struct {
	sides [2][]word
	lines int
}

// The indexes of Source.sides.
const (
	before = iota
	after
)

// Set makes s the source of one line.
func (s *Source) Set(around Surroundings) {
	first, last := s.sides[before][:0], s.sides[after][:0]
	for _, text := range around.Before {
		first = appendWords(first, text)
	}
	for _, text := range slices.Backward(around.After) {
		last = appendWords(last, text)
	}
	slices.Reverse(last)
	*s = Source{[2][]word{first[:min(len(first), maxWords)], last[:min(len(last), maxWords)]}, 1}
}

// Reset makes s the source of no lines.
func (s *Source) Reset() {
	*s = Source{sides: [2][]word{s.sides[before][:0], s.sides[after][:0]}}
}

// Add takes note of the writer's next line.
func (s *Source) Add(line *Source) {
	for i, mine := range s.sides {
		theirs := line.sides[i]
		common := min(len(mine), len(theirs))
		for n, w := range theirs[:common] {
			w.varied = mine[n].varied || differ(mine[n], w)
			mine[n] = w
		}
		s.sides[i] = append(mine[:common], theirs[common:]...)
	}
	s.lines++
}

func differ(a, b word) bool {
	return a.text != b.text && a.kind != timestamp && b.kind != timestamp
}

// A Distance counts the words that do not show a line to be a writer's.
type Distance struct {
	names, numbers int
	// Sure is set if the line differs in nothing that the writer's lines have had in common.
	Sure bool
}

// Compare orders distances. One name counts for more than any numbers.
func (d Distance) Compare(other Distance) int {
	return cmp.Or(d.names-other.names, d.numbers-other.numbers)
}

// OtherNames reports whether the line differs in more than numbers.
func (d Distance) OtherNames() bool { return d.names > 0 }

// DistanceTo compares a line with the writer's last. It fails if the line has another name
// in a place where the writer has kept to one.
func (s *Source) DistanceTo(line *Source) (d Distance, ok bool) {
	d.Sure = true
	// Of a message of many lines, a log may give only the first a prefix.
	if extra := len(line.sides[before]) - len(s.sides[before]); extra > 0 || extra < 0 && s.lines > 1 {
		if s.lines > 1 {
			return d, false
		}
		d.names, d.Sure = extra, false
	}
	for i, mine := range s.sides {
		theirs := line.sides[i]
		for n := range min(len(mine), len(theirs)) {
			a, b := mine[n], theirs[n]
			if !a.varied && !differ(a, b) {
				continue
			}
			d.Sure = d.Sure && a.varied
			switch {
			case a.kind == number && b.kind == number:
				d.numbers++
			case !a.varied && s.lines > 1:
				return d, false
			default:
				d.names++
			}
		}
	}
	return d, true
}

// DistanceToText is like DistanceTo, for a line in which it is not known where the prefix ends.
func (s *Source) DistanceToText(around Surroundings, line string) (d Distance, ok bool) {
	has := func(w word) bool {
		in := func(text string) bool { return hasWord(text, w.text) }
		return in(line) || slices.ContainsFunc(around.Before, in) || slices.ContainsFunc(around.After, in)
	}
	for _, side := range s.sides {
		for _, w := range side {
			switch {
			case w.kind == timestamp || w.varied || has(w):
			case w.kind == name:
				return d, false
			default:
				d.numbers++
			}
		}
	}
	d.Sure = d.numbers == 0
	return d, true
}
