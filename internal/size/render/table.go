package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/pithwasm/pith/internal/printable"
)

// table is text in columns. A name may be of any length, so it comes last and is not padded.
type table struct {
	columns []column
	rows    []tableRow
}

type column struct {
	heading string
	content content
	index   int
}

// content is what a column holds. Only names are untrusted.
type content uint8

const (
	ofNumbers content = iota
	ofWords
	ofNames
)

type tableRow struct {
	cells []string
	// depth is how far the last cell is indented.
	depth int
}

// newTable returns a table that starts with columns of numbers.
func newTable(headings ...string) *table {
	return new(table).with(ofNumbers, headings...)
}

// with adds columns.
func (t *table) with(c content, headings ...string) *table {
	for _, heading := range headings {
		t.columns = append(t.columns, column{heading, c, len(t.columns)})
	}
	return t
}

func (t *table) add(cells ...string) {
	t.addAt(0, cells...)
}

func (t *table) addAt(depth int, cells ...string) {
	t.rows = append(t.rows, tableRow{cells, depth})
}

// usedColumns leaves out those that are empty, but never the last.
func (t *table) usedColumns() []column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c column) bool {
		return c.index < len(t.columns)-1 && !slices.ContainsFunc(t.rows, func(r tableRow) bool { return r.cells[c.index] != "" })
	})
}

func (t *table) write(w io.Writer) {
	columns := t.usedColumns()
	widths, headings := make([]int, len(t.columns)), make([]string, len(t.columns))
	for _, c := range columns {
		headings[c.index], widths[c.index] = c.heading, len(c.heading)
		for _, row := range t.rows {
			widths[c.index] = max(widths[c.index], utf8.RuneCountInString(row.cells[c.index]))
		}
	}
	var line []byte
	for _, row := range slices.Insert(t.rows, 0, tableRow{cells: headings}) {
		line = line[:0]
		for _, c := range columns {
			switch cell := row.cells[c.index]; {
			case c.index == len(t.columns)-1:
				line = append(append(line, strings.Repeat("  ", 1+row.depth)...), cell...)
			case c.content == ofNumbers:
				line = fmt.Appendf(line, "  %*s", widths[c.index], cell)
			default:
				line = fmt.Appendf(line, "  %-*s", widths[c.index], cell)
			}
		}
		fmt.Fprintln(w, printable.String(string(line)))
	}
}

func number(n int) string {
	return humanize.Comma(int64(n))
}

func signed(n int) string {
	if n > 0 {
		return "+" + number(n)
	}
	return number(n)
}

func share(part, whole int) string {
	if whole == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}

func growth(delta, base int) string {
	if base == 0 || delta == 0 {
		return ""
	}
	return fmt.Sprintf("%+.2f%%", 100*float64(delta)/float64(base))
}
