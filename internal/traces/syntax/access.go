package syntax

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AccessKey starts the one word in the brackets that holds Frame.Access: "access=struct.get:Point.x".
const AccessKey = "access"

// AppendAccess appends a space and that word.
func AppendAccess(b []byte, access string) []byte {
	op, names, _ := strings.Cut(access, " ")
	return append(b, " "+AccessKey+"="+Word(op+":"+names)...)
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

// ParseAccess returns the Frame.Access that follows AccessKey and "=".
func ParseAccess(word string) string {
	return Unescape(strings.Replace(word, ":", " ", 1))
}
