package syntax

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AppendEscaped appends text that a module chose. Each byte that could control a terminal, or
// pass for part of a trace's structure, is written as \xNN.
func AppendEscaped(b []byte, s string) []byte {
	for {
		n := harmlessPrefix(s)
		b, s = append(b, s[:n]...), s[n:]
		if s == "" {
			return b
		}
		r, size := utf8.DecodeRuneInString(s)
		structural := r == '#' && isNumber(s[1:]) || strings.HasPrefix(s, "[pith") || isEscape(s)
		if structural || !strconv.IsGraphic(r) || r == utf8.RuneError && size == 1 {
			for _, c := range []byte(s[:size]) {
				b = fmt.Appendf(b, `\x%02x`, c)
			}
		} else {
			b = append(b, s[:size]...)
		}
		s = s[size:]
	}
}

// harmlessPrefix counts the bytes at the start of s that never need an escape. Names and paths are
// most of what the symbolizer writes, so it tests eight bytes at a time.
func harmlessPrefix(s string) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(s); n += 8 {
		// While all bytes are printable ASCII, none of these sums carries from one to the next.
		w := binary.LittleEndian.Uint64([]byte(s[n : n+8]))
		unprintable := w | (w + ones) | (w - ' '*ones)
		special := ((w ^ '#'*ones) - ones) | ((w ^ '['*ones) - ones) | ((w ^ '\\'*ones) - ones)
		if (unprintable|special)&tops != 0 {
			break
		}
	}
	for n < len(s) && ' ' <= s[n] && s[n] <= '~' && s[n] != '#' && s[n] != '[' && s[n] != '\\' {
		n++
	}
	return n
}

// isNumber reports whether s starts with a word of digits.
func isNumber(s string) bool {
	rest := strings.TrimLeft(s, "0123456789")
	return len(rest) < len(s) && (rest == "" || rest[0] == ' ')
}

func isEscape(s string) bool {
	return len(s) >= 4 && s[:2] == `\x` && IsHex(s[2]) && IsHex(s[3])
}

// IsHex reports whether c is a hexadecimal digit in lower case.
func IsHex(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'f'
}

// Unescape undoes AppendEscaped.
func Unescape(s string) string {
	if !strings.Contains(s, `\x`) {
		return s
	}
	var b []byte
	for len(s) > 0 {
		if !isEscape(s) {
			b, s = append(b, s[0]), s[1:]
			continue
		}
		c, _ := strconv.ParseUint(s[2:4], 16, 8) // isEscape has checked the digits
		b, s = append(b, byte(c)), s[4:]
	}
	return string(b)
}

// Word escapes a value for a place in brackets.
func Word(s string) string {
	var b []byte
	for _, r := range string(AppendEscaped(nil, s)) {
		// Any space would end the word, and a quote could pass for the start of a log's string.
		if unicode.IsSpace(r) || r == ']' || r == '"' {
			for _, c := range []byte(string(r)) {
				b = fmt.Appendf(b, `\x%02x`, c)
			}
		} else {
			b = utf8.AppendRune(b, r)
		}
	}
	return string(b)
}
