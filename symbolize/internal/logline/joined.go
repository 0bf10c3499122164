package logline

import (
	"iter"
	"strings"

	"github.com/pithwasm/pith/internal/traces"
)

// joints has the CR and the LF of each way in which a log keeps a message on one line: that of
// syslog, of C and its heirs, of URLs, and of XML.
var joints = [][2]string{{"#015", "#012"}, {`\\r`, `\\n`}, {`\r`, `\n`}, {"%0D", "%0A"}, {"%0d", "%0a"}, {"&#13;", "&#10;"}, {"&#xD;", "&#xA;"}}

// Joints yields the places in a line that may stand for the end of another.
func Joints(line string) iter.Seq[traces.Span] {
	return func(yield func(traces.Span) bool) {
		if !strings.Contains(line, "#0") && !strings.Contains(line, `\`) && !strings.Contains(line, "%0") && !strings.Contains(line, "&#") {
			return
		}
		for at := 0; at < len(line); at++ {
			if c := line[at]; c != '#' && c != '\\' && c != '%' && c != '&' {
				continue
			}
			for _, joint := range joints {
				rest := strings.TrimPrefix(strings.TrimPrefix(line[at:], joint[0]), joint[1])
				if end := len(line) - len(rest); end > at {
					if !yield(traces.Span{Start: at, End: end}) {
						return
					}
					at = end - 1
					break
				}
			}
		}
	}
}
