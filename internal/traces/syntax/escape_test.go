package syntax

import (
	"fmt"
	"strings"
	"testing"
)

func TestEveryByteIsEscapedWhereverItIs(t *testing.T) {
	for c := range 256 {
		for at := range 17 {
			before, after := strings.Repeat("a", at), strings.Repeat("~", 16-at)
			want := string(rune(c))
			if c < ' ' || c > '~' {
				want = fmt.Sprintf(`\x%02x`, c)
			}
			if got := string(AppendEscaped(nil, before+string([]byte{byte(c)})+after)); got != before+want+after {
				t.Fatalf("byte %#x at %d gives %q", c, at, got)
			}
		}
	}
}
