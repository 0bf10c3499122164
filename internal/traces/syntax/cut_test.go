package syntax

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestCutCountsAllThatItLeavesOut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.IntRange(60, 200).Draw(t, "size")
		var whole, cut string
		for _, prefix := range rapid.SliceOf(rapid.StringMatching(`[aé😀]{1,90}`)).Draw(t, "prefixes") {
			whole, cut = prefix+whole, Cut(prefix+cut, size)
		}
		start, end, count, ok := findCut(cut)
		if !ok {
			start, end = len(cut), len(cut)
		}
		head, tail := cut[:start], cut[end:]
		if len(cut) > size || !utf8.ValidString(cut) || !strings.HasPrefix(whole, head) || !strings.HasSuffix(whole, tail) || len(head)+count+len(tail) != len(whole) {
			t.Fatalf("%q is cut to %q", whole, cut)
		}
	})
}

func TestCutValues(t *testing.T) {
	for size, want := range map[int]string{
		2:  "(…=25_bytes_omitted)",
		8:  "(1, …=22_bytes_omitted)",
		20: "(1, 2345) {$2=6, …=9_bytes_omitted}",
		26: "(1, 2345) {$2=6, $3=78901}",
	} {
		if got := CutValues("(1, 2345) {$2=6, $3=78901}", size); got != want {
			t.Errorf("%d bytes give %q", size, got)
		}
	}
}
