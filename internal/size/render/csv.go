package render

import (
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/size/report"
)

// formula matches where a spreadsheet would start one: at the start of a cell, or after a
// semicolon, which separates cells in many locales.
var formula = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(^|;)([ "]*[-=+@])`)
})

// words returns untrusted text as a cell that stays text.
func words(s string) string {
	s = printable.String(s)
	for i := range len(s) {
		if c := s[i]; c == ';' || i == 0 && c <= '@' {
			return formula().ReplaceAllString(s, "$1'$2")
		}
	}
	return s
}

func numbers(values ...int) []string {
	cells := make([]string, len(values))
	for i, v := range values {
		cells[i] = strconv.Itoa(v)
	}
	return cells
}

// compressedHeading is over a figure of the whole image, which each of its lines repeats.
const compressedHeading = "image_compressed_bytes"

// sheet writes one table. Its Writer keeps the first error.
type sheet struct {
	*csv.Writer
	*report.Report
}

func (s sheet) line(cells ...[]string) {
	_ = s.Write(slices.Concat(cells...)) // Error has it
}

func writeCSV(w io.Writer, r *report.Report) error {
	s := sheet{csv.NewWriter(w), r}
	switch r.Kind {
	case report.KindSize:
		s.size()
	case report.KindDiff:
		s.line(asStrings(s.By), []string{"kind", "status", "old_bytes", "bytes", "delta", "old_" + compressedHeading, compressedHeading})
		s.leaves(r.Diff.Rows, make([]string, len(r.By)), func(path []string, row *report.Row) {
			s.line(path, []string{row.Kind, string(row.Status)}, numbers(row.OldBytes, row.Bytes, row.Delta, r.Diff.OldCompressedBytes, r.Diff.CompressedBytes))
		})
	case report.KindWhy:
		s.why()
	case report.KindDuplicates:
		s.duplicates()
	case report.KindOptions:
		s.line([]string{"flags", "gives", "bytes", "cost"})
		for _, o := range r.Options {
			s.line([]string{words(o.Flags), o.Gives}, numbers(o.Bytes, o.Cost))
		}
	}
	s.Flush()
	return s.Error()
}

// leaves visits the rows that have none under them, so that a column of bytes adds up. The path
// has a cell for each key.
func (s sheet) leaves(rows []*report.Row, path []string, visit func(path []string, row *report.Row)) {
	free := len(path)
	for free > 0 && path[free-1] == "" {
		free--
	}
	for _, row := range rows {
		level := slices.Index(s.By[free:], report.Key(row.Kind))
		if level < 0 && row.Kind != report.Rest {
			level = slices.Index(s.By[free:], report.ByItem)
		}
		level = free + max(level, 0)
		if level == len(path) {
			level-- // a name may be empty
		}
		path := slices.Clone(path)
		path[level] = words(row.Name)
		if len(row.Rows) > 0 {
			s.leaves(row.Rows, path, visit)
		} else {
			visit(path, row)
		}
	}
}

var rowHeadings = []string{
	"kind", "bytes", "functions", "index", "detail", "signature", "flags", "wasm_bytes", "code_bytes", "constant_bytes",
	"patched_sites", "frame_table_bytes", "gc_table_bytes", "unwind_bytes", "retained_bytes",
}

func rowCells(r *report.Row) []string {
	cells := []string{r.Kind, strconv.Itoa(r.Bytes), strconv.Itoa(r.Functions), index(r), words(r.Detail)}
	if f := r.Function; f != nil {
		return append(append(cells, words(f.Signature), strings.Join(asStrings(f.Flags), " ")),
			numbers(f.WasmBytes, f.CodeBytes, f.ConstantBytes, f.PatchedSites, f.FrameTableBytes, f.GCTableBytes, f.UnwindBytes, f.RetainedBytes)...)
	}
	return append(cells, make([]string, len(rowHeadings)-len(cells))...)
}

func (s sheet) size() {
	if len(s.By) == 0 {
		s.line([]string{"image", "part", "bytes", compressedHeading})
		for _, img := range s.Images {
			for _, p := range img.Parts {
				s.line([]string{words(img.File), p.Name}, numbers(p.Bytes, img.CompressedBytes))
			}
		}
		return
	}
	s.line([]string{"image"}, asStrings(s.By), rowHeadings, []string{compressedHeading})
	for _, img := range s.Images {
		s.leaves(img.Rows, make([]string, len(s.By)), func(path []string, row *report.Row) {
			s.line([]string{words(img.File)}, path, rowCells(row), numbers(img.CompressedBytes))
		})
	}
}

func (s sheet) why() {
	s.line([]string{"list", "root", "index", "name", "bytes", "wasm_bytes"})
	if w := s.Why; w != nil {
		for i, c := range w.Chains {
			for _, step := range c.Steps {
				s.line([]string{fmt.Sprint("chain ", i+1), words(c.From()), strconv.Itoa(step.Index), words(step.Name), "", ""})
			}
		}
		for _, r := range w.Retained {
			s.line([]string{"retained", "", index(r), words(r.Name), strconv.Itoa(r.Bytes), ""})
		}
	}
	for _, d := range s.Images[0].Dropped {
		s.line([]string{string(d.Fate), "", strconv.Itoa(d.Index), words(d.Name), "", strconv.Itoa(d.WasmBytes)})
	}
}

func (s sheet) duplicates() {
	s.line([]string{"kind", "group", "image", "name", "index", "address", "bytes", "saving"})
	write := func(kind string, list *report.DuplicateList) {
		for n, g := range list.Groups {
			for i, c := range g.Copies {
				cells := []string{kind, strconv.Itoa(n + 1), words(c.File), words(c.Name), "", ""}
				if c.Index != nil {
					cells[4] = strconv.Itoa(*c.Index)
				} else {
					cells[5] = strconv.FormatUint(*c.Address, 10)
				}
				s.line(cells, numbers(c.Bytes, min(i, 1)*c.Bytes))
			}
		}
	}
	write("identical", &s.Duplicates.Identical)
	write("similar", &s.Duplicates.Similar)
	write("data", &s.Duplicates.Data)
}
