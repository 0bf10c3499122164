package syntax

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxSize bounds every form of a trace, in bytes.
const MaxSize = 64 << 10

// The words around the count in a text that was cut.
const (
	cutStart = "…("
	cutEnd   = " bytes omitted)…"
	// cutSize is room for them and any count.
	cutSize = len(cutStart+cutEnd) + 10
)

// Cut returns s, or if that has more than size bytes, its two ends and the count of the bytes between.
// The count includes what an earlier Cut has left out there.
func Cut(s string, size int) string {
	if len(s) <= max(size, cutSize) {
		return s
	}
	from := max(size-cutSize, 0) / 2
	to := len(s) - from
	for i := 1; i < utf8.UTFMax && from > 0 && !utf8.RuneStart(s[from]); i++ {
		from--
	}
	for i := 1; i < utf8.UTFMax && to < len(s) && !utf8.RuneStart(s[to]); i++ {
		to++
	}
	var earlier int
	if start, end, count, ok := findCut(s); ok && start < to && end > from {
		from, to, earlier = min(from, start), max(to, end), count-(end-start)
	}
	return s[:from] + cutStart + strconv.Itoa(to-from+earlier) + cutEnd + s[to:]
}

func findCut(s string) (start, end, count int, ok bool) {
	before, rest, _ := strings.Cut(s, cutStart)
	digits, after, found := strings.Cut(rest, cutEnd)
	n, err := strconv.ParseUint(digits, 10, 30)
	return len(before), len(s) - len(after), int(n), found && err == nil
}

// CutValues is Cut for Frame.Values, which it cuts after a whole value, and leaves well formed.
func CutValues(s string, size int) string {
	if len(s) <= size {
		return s
	}
	kept, end := "(", ")"
	if i := strings.LastIndex(s[:size], ", "); i >= 0 {
		kept = s[:i+len(", ")]
	}
	if strings.Contains(kept, "{") {
		end = "}"
	}
	// With "=", it is not taken for a value that lacks its name.
	return kept + "…=" + strconv.Itoa(len(s)-len(kept)) + "_bytes_omitted" + end
}
