package render

import (
	"bufio"
	"fmt"
	"io"

	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/size/report"
)

// document lays out a report for people. Whatever a module or a user wrote reaches it as [untrusted],
// or in a column of names.
type document interface {
	// paragraph starts a topic, line goes on with it, and item is an entry of a list in it.
	paragraph(format string, args ...any)
	line(format string, args ...any)
	item(format string, args ...any)
	table(t *table)
}

// untrusted is the name of a file, or text from a module.
type untrusted string

// terminal is a document in plain text.
type terminal struct {
	out                 *bufio.Writer
	started, afterTable bool
}

func writeText(w io.Writer, r *report.Report) error {
	d := &terminal{out: bufio.NewWriter(w)}
	describe(r, d)
	if r.Kind == report.KindSize && len(r.By) == 0 && r.Images[0].HasDebugFile {
		d.paragraph("To look closer, add --by package, --by function or -o size.html.")
	}
	return d.out.Flush()
}

func (d *terminal) paragraph(format string, args ...any) {
	if d.started {
		fmt.Fprintln(d.out)
	}
	d.line(format, args...)
}

func (d *terminal) line(format string, args ...any) {
	d.started, d.afterTable = true, false
	fmt.Fprintln(d.out, printable.String(fmt.Sprintf(format, args...)))
}

func (d *terminal) item(format string, args ...any) {
	d.line("  "+format, args...)
}

func (d *terminal) table(t *table) {
	if d.afterTable {
		fmt.Fprintln(d.out)
	}
	d.afterTable = true
	t.write(d.out)
}
