package trace

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// In the text, Frame.Access is one word in the brackets: "access=struct.get:Point.x".
const accessKey = "access"

func appendAccess(b []byte, access string) []byte {
	op, names, _ := strings.Cut(access, " ")
	b = append(b, " "+accessKey+"="...)
	for _, r := range string(AppendEscaped(nil, op+":"+names)) {
		// Any space would end the word, and a quote could pass for the start of a log's string.
		if unicode.IsSpace(r) || r == ']' || r == '"' {
			for _, c := range []byte(string(r)) {
				b = fmt.Appendf(b, `\x%02x`, c)
			}
		} else {
			b = utf8.AppendRune(b, r)
		}
	}
	return b
}

func parseAccess(word string) string {
	return unescape(strings.Replace(word, ":", " ", 1))
}
