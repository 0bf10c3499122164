package logline

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/pithwasm/pith/internal/traces"
)

// A Field is a part of a line that has text of its own. What surrounds it must stay as it is, and
// appear once, for the log to stay well-formed.
type Field struct {
	traces.Span
	Quoting Quoting
	// delimiter is what ends a BareCell.
	delimiter byte
}

// Quoting is how a Field's text is written.
type Quoting uint8

// The kinds of Field. Only the span of a JSONString takes in its quotes.
const (
	JSONString Quoting = iota
	QuotedCell         // of CSV, or the part of one that is on this line
	BareCell           // of CSV
	Element            // text of XML or HTML. Its entities are left to Plain, so that they stay as they are.
	Attribute          // a value of XML or HTML, likewise
	Verbatim           // CDATA, or a comment
)

// Text returns the field's text, given its line. It fails for a string that is not JSON's.
func (f Field) Text(line string) (text string, ok bool) {
	text = line[f.Start:f.End]
	switch f.Quoting {
	case JSONString:
		if !strings.Contains(text, `\`) {
			return text[1 : len(text)-1], true
		}
		var decoded string
		err := json.Unmarshal([]byte(text), &decoded)
		return decoded, err == nil
	case QuotedCell:
		return strings.ReplaceAll(text, `""`, `"`), true
	default:
		return text, true
	}
}

// Append appends what takes the field's place if it is to have another text.
func (f Field) Append(b []byte, text string) []byte {
	switch {
	case f.Quoting == JSONString:
		buffer := bytes.NewBuffer(b)
		encoder := json.NewEncoder(buffer)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(text) // neither a string nor a buffer can fail
		return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
	case f.Quoting == QuotedCell:
		return append(b, strings.ReplaceAll(text, `"`, `""`)...)
	case f.Quoting == BareCell && strings.ContainsAny(text, `"`+string(f.delimiter)):
		return append(b, `"`+strings.ReplaceAll(text, `"`, `""`)+`"`...)
	}
	return append(b, text...)
}

// Newline returns what ends a line in the field's text, given what does around the field.
func (f Field) Newline(outer string) string {
	switch f.Quoting {
	case JSONString:
		return "\n"
	case Attribute:
		return "&#10;"
	default:
		return outer
	}
}

// AppendStrings appends what may be the JSON strings in a line.
func AppendStrings(fields []Field, line string) []Field {
	first := strings.IndexByte(line, '"')
	if first < 0 {
		return fields
	}
	start := -1
	for i := len(strings.TrimRight(line[:first], `\`)); i < len(line); i++ {
		switch {
		case line[i] == '\\':
			i++
		case line[i] != '"':
		case start < 0:
			start = i
		default:
			fields, start = append(fields, Field{Span: traces.Span{Start: start, End: i + 1}}), -1
		}
	}
	return fields
}

// A Document follows the cells and elements of a log, which may go on for many lines.
type Document struct {
	table  table
	markup markup
	begun  bool
	fields []Field
}

// Fields returns the quoted cells of CSV, or the text of XML or HTML, in the log's next line. It
// must be given every line. Its next call overwrites the result.
func (d *Document) Fields(line string) []Field {
	if !d.begun && line != "" {
		d.begun, d.markup.whole = true, opensMarkup(line)
		d.table.readHeader(line)
	}
	d.fields = d.fields[:0]
	if !d.table.inCell {
		d.fields = d.markup.appendFields(d.fields, line)
	}
	if len(d.fields) == 0 {
		d.fields = d.table.appendQuoted(d.fields, line)
	}
	return d.fields
}
