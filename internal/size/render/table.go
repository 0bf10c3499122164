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
	// A column whose heading starts with leftAligned holds words. The others hold numbers.
	headings []string
	rows     [][]string
}

const leftAligned = "<"

func newTable(headings ...string) *table {
	return &table{headings: headings}
}

func (t *table) add(cells ...string) {
	t.rows = append(t.rows, cells)
}

// write leaves out the columns that are empty.
func (t *table) write(w io.Writer) {
	widths, headings := make([]int, len(t.headings)), make([]string, len(t.headings))
	for i, h := range t.headings {
		headings[i] = strings.TrimPrefix(h, leftAligned)
		for _, row := range t.rows {
			if row[i] != "" {
				widths[i] = max(widths[i], utf8.RuneCountInString(row[i]), len(headings[i]))
			}
		}
	}
	var line []byte
	for _, row := range slices.Insert(t.rows, 0, headings) {
		line = line[:0]
		for i, cell := range row {
			switch {
			case i == len(row)-1:
				line = append(append(line, "  "...), cell...)
			case widths[i] == 0:
			case strings.HasPrefix(t.headings[i], leftAligned):
				line = fmt.Appendf(line, "  %-*s", widths[i], cell)
			default:
				line = fmt.Appendf(line, "  %*s", widths[i], cell)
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
