package printable

import "testing"

func TestEscaping(t *testing.T) {
	for _, test := range []struct{ in, line, lines string }{
		{"", "", ""},
		{`operator"" <é, 世界>\`, `operator"" <é, 世界>\`, `operator"" <é, 世界>\`},
		{"\x1b[2Jmain", `\x1b[2Jmain`, `\x1b[2Jmain`},
		{"a\r\n\tb", `a\r\n\tb`, "a\\r\n\tb"},
		{"\u009b\u202e\u2028", `\u009b\u202e\u2028`, `\u009b\u202e\u2028`},
		{"\x9b\xff\ufffd", `\x9b\xff` + "\ufffd", `\x9b\xff` + "\ufffd"},
	} {
		if got := String(test.in); got != test.line {
			t.Errorf("String(%q) = %q, want %q", test.in, got, test.line)
		}
		if got := Lines(test.in); got != test.lines {
			t.Errorf("Lines(%q) = %q, want %q", test.in, got, test.lines)
		}
		if got := String(test.line); got != test.line {
			t.Errorf("escaping %q again gives %q", test.line, got)
		}
	}
}
