package printable

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON returns encoded JSON with the same meaning, and with escapes for the characters that JSON
// allows in a string but a terminal acts on.
func JSON(encoded []byte) []byte {
	out := make([]byte, 0, len(encoded))
	for {
		i := bytes.IndexFunc(encoded, func(c rune) bool { return c > '~' && !strconv.IsPrint(c) })
		if i < 0 {
			return append(out, encoded...)
		}
		c, n := utf8.DecodeRune(encoded[i:])
		out, encoded = append(out, encoded[:i]...), encoded[i+n:]
		for _, unit := range utf16.AppendRune(nil, c) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
}
