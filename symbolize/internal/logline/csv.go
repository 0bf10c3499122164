package logline

import (
	"encoding/csv"
	"encoding/json"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/traces"
)

// table finds the cells of CSV. No log says that it is CSV, so a line is taken for a row only as
// long as all its quotes are where RFC 4180 allows them. Package csv cannot do this: it gives no
// ends of cells, and waits for the last line of a row.
type table struct {
	inCell bool // a quoted cell goes on in the next line
	// The header's, if the log starts with one.
	delimiter byte
	columns   int
}

const delimiters = ",;\t"

func isDelimiter(c byte) bool { return strings.IndexByte(delimiters, c) >= 0 }

func cells(line string, delimiter byte) []string {
	r := csv.NewReader(strings.NewReader(line))
	r.Comma = rune(delimiter)
	row, _ := r.Read() // what is no row has no cells
	return row
}

// readHeader takes a line for a header if its cells look like names, and not like data or prose.
func (t *table) readHeader(line string) {
	i := strings.IndexAny(line, delimiters)
	if i < 0 {
		return
	}
	row := cells(line, line[i])
	if !slices.ContainsFunc(row, func(cell string) bool { return cell == "" || cell[0] == ' ' || isDigit(cell[0]) }) {
		t.delimiter, t.columns = line[i], len(row)
	}
}

// appendQuoted appends the quoted cells of a line to an empty list.
func (t *table) appendQuoted(fields []Field, line string) []Field {
	inCell := t.inCell
	if !inCell && (!strings.Contains(line, `"`) || t.columns == 0 && looksLikeJSON(line)) {
		return fields
	}
	t.inCell = false
	for from := 0; ; inCell = false {
		if !inCell {
			i := strings.IndexByte(line[from:], '"')
			if i < 0 {
				return fields
			}
			before := strings.TrimRight(line[:from+i], " ")
			if from+i > 0 && (before == "" || !isDelimiter(before[len(before)-1])) {
				return fields[:0]
			}
			from += i + 1
		}
		end := closingQuote(line, from)
		fields = append(fields, Field{Span: traces.Span{Start: from, End: end}, Quoting: QuotedCell})
		t.inCell = end == len(line)
		if t.inCell {
			return fields
		}
		from = end + 1
		if from < len(line) && !isDelimiter(line[from]) {
			return fields[:0]
		}
	}
}

// looksLikeJSON reports whether a line with a quote is more likely an object, an array or one string.
func looksLikeJSON(line string) bool {
	if line[0] == '"' {
		return json.Valid([]byte(strings.TrimSuffix(line, ",")))
	}
	return line[0] == '{' || line[0] == '[' && strings.HasSuffix(line, "]")
}

// closingQuote returns where the next quote that is not doubled is, or the line's length.
func closingQuote(line string, from int) int {
	for {
		i := strings.IndexByte(line[from:], '"')
		if i < 0 {
			return len(line)
		}
		from += i
		if !strings.HasPrefix(line[from:], `""`) {
			return from
		}
		from += 2
	}
}

// BareCell returns the cell without quotes in which something starts at a place in a line, if the
// line is a row: it fits the log's header, or a delimiter comes just before or after that thing.
func (d *Document) BareCell(line string, thing traces.Span) (Field, bool) {
	before, after := strings.TrimRight(line[:thing.Start], " "), line[thing.End:]
	f := Field{Quoting: BareCell}
	switch t := &d.table; {
	case t.columns > 1 && len(cells(line, t.delimiter)) == t.columns:
		f.delimiter = t.delimiter
	case before != "" && isDelimiter(before[len(before)-1]):
		f.delimiter = before[len(before)-1]
	case len(after) > 1 && isDelimiter(after[0]) && after[1] != ' ':
		f.delimiter = after[0]
	default:
		return f, false
	}
	f.Start, f.End = strings.LastIndexByte(before, f.delimiter)+1, len(line)
	if i := strings.IndexByte(line[thing.Start:], f.delimiter); i >= 0 {
		f.End = thing.Start + i
	}
	inProse := f.End < thing.End && strings.HasPrefix(line[f.End+1:], " ")
	return f, !inProse && !strings.Contains(line[f.Start:f.End], `"`)
}
