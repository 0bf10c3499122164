package launch

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestATailKeepsTheLastLines(t *testing.T) {
	long := strings.Repeat("x", tailBytes-1)
	for written, want := range map[string][]string{
		"":                                    nil,
		"a\r\n\nb":                            {"a", "", "b"},
		"first\n" + strings.Repeat("a\n", 50): slices.Repeat([]string{"a"}, 50),
		"first\n" + long + "\n":               {long},
		long + long + long + "end":            {"…" + long[2:] + "end"},
	} {
		rapid.Check(t, func(t *rapid.T) {
			var passed strings.Builder
			tail := tail{to: &passed}
			for piece := range slices.Chunk([]byte(written), rapid.IntRange(1, 4*tailBytes).Draw(t, "size")) {
				if n, err := tail.Write(piece); n != len(piece) || err != nil {
					t.Fatalf("wrote %d of %d bytes: %v", n, len(piece), err)
				}
			}
			if got := tail.lines(); !slices.Equal(got, want) || passed.String() != written {
				t.Fatalf("got %.40q, want %.40q", got, want)
			}
		})
	}
}
