package logline

import (
	"strings"

	"github.com/pithwasm/pith/internal/traces"
)

// markup finds the text of XML and HTML. A log may be a document, a run of elements, or plain lines
// with an element among them, and is read a line at a time, none of which package xml allows.
type markup struct {
	whole bool // the log starts with a tag
	depth int  // of elements that are open
	inTag bool
	// closer ends the attribute, CDATA or comment that is open.
	closer string
	// quiet counts the lines since the last tag.
	quiet int
}

// maxQuiet is after how many lines an element in a plain log is taken never to be closed.
const maxQuiet = 1000

// opensMarkup reports whether a line starts with a tag, and not with a level such as "<info> ".
func opensMarkup(line string) bool {
	line = strings.TrimLeft(line, " \t")
	if !startsTag(line) {
		return false
	}
	inside, after, _ := strings.Cut(line, ">")
	return !strings.HasPrefix(after, " ") || strings.Contains(inside, "=")
}

func startsTag(s string) bool {
	return len(s) > 1 && s[0] == '<' && (isLetter(s[1]) || strings.IndexByte("/!?_", s[1]) >= 0)
}

// appendFields appends the text in a line to an empty list, unless the line is no markup.
func (m *markup) appendFields(fields []Field, line string) []Field {
	m.quiet++
	if m.quiet > maxQuiet && !m.whole {
		*m = markup{}
	}
	if m.depth == 0 && !m.inTag && m.closer == "" && (!strings.Contains(line, "<") || !opensMarkup(line) && !endsElement(line)) {
		return fields
	}
	for at := 0; at < len(line); {
		rest := line[at:]
		if m.inTag && m.closer == "" {
			at += m.readTag(rest)
			continue
		}
		f, end := Field{Quoting: Element}, "<"
		if m.closer != "" {
			f.Quoting, end = Verbatim, m.closer
		}
		if m.inTag {
			f.Quoting = Attribute
		}
		text, _, ended := strings.Cut(rest, end)
		f.Span = traces.Span{Start: at, End: at + len(text)}
		fields, at = append(fields, f), f.End
		switch {
		case !ended:
		case m.closer != "":
			at, m.closer = at+len(m.closer), ""
		case startsTag(line[at:]):
			at += m.openTag(line[at:])
		default:
			*m = markup{}
			return fields[:0]
		}
	}
	return fields
}

// endsElement reports whether a line has a closing tag that is not inside a string of JSON.
func endsElement(line string) bool {
	i := strings.LastIndex(line, "</")
	return i >= 0 && strings.Contains(line[i:], ">") && !strings.Contains(line[i:], `"`)
}

// openTag reads the start of a tag, and returns its length.
func (m *markup) openTag(s string) int {
	m.quiet = 0
	for _, ends := range [...][2]string{{"<![CDATA[", "]]>"}, {"<!--", "-->"}, {"<!", ">"}, {"<?", ">"}} {
		if strings.HasPrefix(s, ends[0]) {
			m.closer = ends[1]
			return len(ends[0])
		}
	}
	m.inTag = true
	if s[1] == '/' {
		m.depth = max(m.depth-1, 0)
	} else {
		m.depth++
	}
	return len("</")
}

// readTag reads up to the end of a tag or the start of a value, and returns how far that is.
func (m *markup) readTag(s string) int {
	i := strings.IndexAny(s, `>"'`)
	switch {
	case i < 0:
		return len(s)
	case s[i] != '>':
		m.closer = strings.Clone(s[i : i+1])
	case strings.HasSuffix(s[:i], "/"):
		m.inTag, m.depth = false, max(m.depth-1, 0)
	default:
		m.inTag = false
	}
	return i + 1
}

// EscapeMarkup returns text as it is written in an Element or an Attribute.
var EscapeMarkup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", `"`, "&quot;", "'", "&#39;").Replace
