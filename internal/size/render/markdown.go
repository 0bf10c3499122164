package render

import (
	"fmt"
	"io"
	"slices"
	"sort"
	"strings"

	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/size/report"
)

const (
	// commentBytes leaves room for a job's own words within GitHub's 65,536 characters for a comment.
	commentBytes = 60_000
	// longestName is in characters. A name of C++ or Rust can have thousands.
	longestName = 200
)

// markdown is a document in GitHub's Markdown. Untrusted text goes in code spans, where there is
// no markup and no HTML, and nothing becomes a link, a mention or an emoji.
type markdown struct {
	blocks []block
	inList bool
}

// block is a paragraph, a table or a list. Its rows are the lines that a long report can lose.
type block struct {
	head string
	rows []string
}

func writeMarkdown(w io.Writer, r *report.Report) error {
	var d markdown
	describe(r, &d)
	_, err := io.WriteString(w, d.within(commentBytes))
	return err
}

func (d *markdown) paragraph(format string, args ...any) {
	d.blocks, d.inList = append(d.blocks, block{head: sentence(format, args)}), false
}

func (d *markdown) line(format string, args ...any) {
	d.paragraph(format, args...)
}

func (d *markdown) item(format string, args ...any) {
	if !d.inList {
		d.blocks, d.inList = append(d.blocks, block{}), true
	}
	list := &d.blocks[len(d.blocks)-1]
	list.rows = append(list.rows, "- "+sentence(format, args))
}

func sentence(format string, args []any) string {
	for i, arg := range args {
		if text, ok := arg.(untrusted); ok {
			args[i] = codeSpan(string(text))
		}
	}
	return fmt.Sprintf(format, args...) + "\n"
}

func (d *markdown) table(t *table) {
	if len(t.rows) == 0 {
		return
	}
	columns := t.usedColumns()
	var headings, rules []string
	for _, c := range columns {
		rule := ":--"
		if c.content == ofNumbers {
			rule = "--:"
		}
		headings, rules = append(headings, c.heading), append(rules, rule)
	}
	b := block{head: tableLine(headings) + tableLine(rules)}
	for _, row := range t.rows {
		var cells []string
		for _, c := range columns {
			cell := row.cells[c.index]
			if c.content == ofNames {
				cell = inCell(codeSpan(cell))
			}
			cells = append(cells, cell)
		}
		cells[len(cells)-1] = strings.Repeat("&emsp;", row.depth) + cells[len(cells)-1]
		b.rows = append(b.rows, tableLine(cells))
	}
	d.blocks, d.inList = append(d.blocks, b), false
}

func tableLine(cells []string) string {
	return "| " + strings.Join(cells, " | ") + " |\n"
}

// codeSpan returns text as one line of code, between runs of backticks that it does not have.
func codeSpan(text string) string {
	text = printable.String(text)
	if strings.Trim(text, " ") == "" {
		return ""
	}
	if runes := []rune(text); len(runes) > longestName {
		text = string(runes[:longestName/2]) + "…" + string(runes[len(runes)-longestName/2:])
	}
	runs := strings.FieldsFunc(text, func(r rune) bool { return r != '`' })
	fence := "`"
	for slices.Contains(runs, fence) {
		fence += "`"
	}
	if strings.Trim(text, "` ") != text {
		text = " " + text + " " // which a parser takes off again
	}
	return fence + text + fence
}

// inCell escapes the pipes that would end a cell, even in a code span. Parsers differ on whether a
// backslash can escape the backslash that does so, so none is left before one.
func inCell(span string) string {
	return strings.ReplaceAll(strings.ReplaceAll(span, `\|`, `\x5c|`), "|", `\|`)
}

// within returns the document in at most limit bytes. If it is longer, all tables and lists are cut to
// the same number of rows, and if one row each is too much, the last blocks go.
func (d *markdown) within(limit int) string {
	const cutOff = "*The rest of this report does not fit in a comment.*\n"
	mostRows := 0
	for _, b := range d.blocks {
		mostRows = max(mostRows, len(b.rows))
	}
	if whole, fits := d.join(mostRows, limit); fits {
		return whole
	}
	rows := sort.Search(mostRows, func(rows int) bool {
		_, fits := d.join(rows+1, limit-len(cutOff))
		return !fits
	})
	text, fits := d.join(max(rows, 1), limit-len(cutOff))
	if !fits {
		text += cutOff
	}
	return text
}

// join returns as many blocks as fit in limit bytes, with at most so many rows of each.
func (d *markdown) join(rows, limit int) (text string, fits bool) {
	var out strings.Builder
	for _, b := range d.blocks {
		shown := min(rows, len(b.rows))
		next := b.head + strings.Join(b.rows[:shown], "") + "\n"
		if shown < len(b.rows) {
			next += fmt.Sprintf("*Left out to fit in a comment: %s more.*\n\n", number(len(b.rows)-shown))
		}
		if out.Len()+len(next) > limit {
			return out.String(), false
		}
		out.WriteString(next)
	}
	return out.String(), true
}
