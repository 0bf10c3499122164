// Package filekind recognises files that are given by mistake in place of a module, an image or a
// debug file, so that every error about one names the same cause.
package filekind

import (
	"bytes"
	"fmt"
)

var compressions = []struct{ magic, name, command string }{
	{"\x1f\x8b", "gzip", "gunzip"},
	{"\x28\xb5\x2f\xfd", "zstd", "unzstd"},
	{"\x50\x2a\x4d\x18", "zstd", "unzstd"}, // the skippable frame that pzstd starts with
	{"\xfd7zXZ\x00", "xz", "unxz"},
	{"BZh", "bzip2", "bunzip2"},
	{"\x04\x22\x4d\x18", "lz4", "unlz4"},
	{"PK\x03\x04", "zip", "unzip"},
}

// Compressed says how the file that begins with b is compressed and what to do, or returns "".
func Compressed(b []byte) string {
	for _, c := range compressions {
		if bytes.HasPrefix(b, []byte(c.magic)) {
			return fmt.Sprintf("compressed with %s; unpack it first, with `%s`", c.name, c.command)
		}
	}
	return ""
}

// IsWasmText reports whether b begins as WebAssembly's text format does.
func IsWasmText(b []byte) bool {
	text := bytes.TrimLeft(b, "\ufeff \t\r\n")
	return Compressed(b) == "" && (bytes.HasPrefix(text, []byte("(")) || bytes.HasPrefix(text, []byte(";;")))
}
