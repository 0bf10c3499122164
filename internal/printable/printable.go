// Package printable makes untrusted text, such as the names in a module, safe to show on a
// terminal or to write to a log.
package printable

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// String returns s as one line that a terminal shows and does not act on. Control characters,
// invisible and direction-changing characters and invalid UTF-8 become Go escapes, such as \x1b.
// Backslashes stay as they are, so escaping twice changes nothing.
func String(s string) string {
	return escape(s, "")
}

// Lines is like String, but keeps line feeds and tabs. It suits a whole message.
func Lines(s string) string {
	return escape(s, "\n\t")
}

func escape(s, keep string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		invalid := r == utf8.RuneError && size == 1
		if invalid || !strconv.IsPrint(r) && !strings.ContainsRune(keep, r) {
			quoted := strconv.Quote(s[i : i+size])
			out.WriteString(s[copied:i])
			out.WriteString(quoted[1 : len(quoted)-1])
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return s
	}
	out.WriteString(s[copied:])
	return out.String()
}
