package logline

import (
	"cmp"
	"slices"
	"strings"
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

const maxWords = 256

type word struct {
	text string
	kind wordKind
	// varied is set if the word in this place has changed between lines of one writer.
	varied bool
}

type wordKind uint8

const (
	name wordKind = iota
	number
	timestamp
)

// Surroundings is the text around a line's own, outermost first.
type Surroundings struct {
	Before, After []string
}

// maxSurrounding is how much of each piece of Surroundings is read.
const maxSurrounding = 4096

// With returns the surroundings of text that lies further in. They last until the next call.
func (s Surroundings) With(before, after string) Surroundings {
	before, after = before[:min(len(before), maxSurrounding)], after[max(len(after)-maxSurrounding, 0):]
	return Surroundings{append(s.Before, before), append(s.After, after)}
}

// SortMembers rearranges what is before and after a string, if that is in an object of JSON, so that
// the members are in the order of their keys. journalctl writes them in another order on each line.
func SortMembers(before, after string) (string, string) {
	prefix, members, ok := strings.Cut(before, "{")
	if !ok || !strings.HasPrefix(strings.TrimLeft(members, " "), `"`) || len(before)+len(after) > maxSurrounding {
		return before, after
	}
	list := strings.Split(strings.ReplaceAll(members+after, `, "`, `,"`), `,"`)
	key := func(member string) string {
		key, _, _ := strings.Cut(strings.TrimLeft(member, ` "`), `"`)
		return key
	}
	slices.SortStableFunc(list, func(a, b string) int { return strings.Compare(key(a), key(b)) })
	return prefix + " " + strings.Join(list, " "), ""
}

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

func hasWord(line, text string) bool {
	for from := 0; ; {
		i := strings.Index(line[from:], text)
		if i < 0 {
			return false
		}
		from += i + len(text)
		start := from - len(text)
		// The "m" is the end of a colour code.
		if (start == 0 || separates[line[start-1]] || line[start-1] == 'm') && (from == len(line) || separates[line[from]]) {
			return true
		}
	}
}

var separates = func() (is [256]bool) {
	for _, c := range []byte(" \t\x1b\"',;|=:()<>[]{}\\") {
		is[c] = true
	}
	return is
}()

func appendWords(words []word, text string) []word {
	for at := 0; at < len(text); {
		if separates[text[at]] {
			at += max(controlLength(text[at:]), 1)
			continue
		}
		if n := timeLength(text[at:]); n > 0 {
			words, at = append(words, word{kind: timestamp}), at+n
			continue
		}
		start := at
		for at < len(text) && !separates[text[at]] {
			at++
		}
		w := word{text: text[start:at]}
		if isNumber(w.text) {
			if key, ok := keyOfID(text[:start]); ok {
				w.text = text[key:at]
			} else {
				w.kind = number
			}
		}
		words = append(words, w)
	}
	return words
}

// timeLength returns the length of the date, the time of day or the seconds with a fraction that s
// starts with, or 0. The addresses of networks have more dots or colons.
func timeLength(s string) int {
	if !isDigit(s[0]) {
		return 0
	}
	var n, colons, dots, dashes int
scan:
	for ; n < len(s); n++ {
		switch c := s[n]; {
		case isDigit(c), c == 'Z' && colons > 0:
		case n+1 == len(s) || !isDigit(s[n+1]):
			break scan
		case c == ':':
			colons++
		case c == '.', c == ',' && colons == 2 && dots == 0 && len(s) > n+4 && strings.IndexByte(" ]", s[n+4]) >= 0:
			dots++
		case c == '-' || c == '/':
			dashes++
		case c != 'T' && c != '+':
			break scan
		}
	}
	isClock := dots <= 1 && (colons == 2 || colons == 3)
	isDateOrSeconds := colons == 0 && (dots == 1 && dashes == 0 || dots == 0 && dashes == 2) && (n == len(s) || separates[s[n]])
	if isClock || isDateOrSeconds {
		return n
	}
	return 0
}

// isNumber reports whether a word is a count, or a duration such as "+1.5ms".
func isNumber(s string) bool {
	s = strings.TrimPrefix(s, "+")
	if s == "" || !isDigit(s[0]) {
		return false
	}
	if s[len(s)-1] == 's' {
		s = strings.TrimRight(s, "mnuµs")
	}
	for i := range len(s) {
		if !isDigit(s[i]) && s[i] != '.' {
			return false
		}
	}
	return strings.Count(s, ".") <= 1
}

// keyOfID returns where the last word of some text starts, if that makes a name of the number
// after it, as in "app[12]" and "pid=12".
func keyOfID(text string) (start int, ok bool) {
	key, indexed := strings.CutSuffix(text, "[")
	if !indexed {
		key = strings.TrimRight(text, ` "=:`)
	}
	for start = len(key); start > 0 && !separates[key[start-1]]; {
		start--
	}
	return start, indexed && start < len(key) || len(key) >= 2 && strings.EqualFold(key[len(key)-2:], "id")
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
