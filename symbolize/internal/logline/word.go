package logline

import "strings"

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
