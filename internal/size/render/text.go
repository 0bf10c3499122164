package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/pithwasm/pith/internal/size"
	"github.com/pithwasm/pith/internal/size/report"
)

// text is the wording of a report for people, which is not a stable format.
type text struct {
	*report.Report
	document
}

func describe(r *report.Report, d document) {
	t := text{r, d}
	switch r.Kind {
	case report.KindSize:
		t.size()
	case report.KindDiff:
		t.diff()
	case report.KindWhy:
		t.why()
	case report.KindDuplicates:
		t.duplicates()
	case report.KindOptions:
		t.options()
	}
}

func (t *text) size() {
	for i := range t.Images {
		img := &t.Images[i]
		t.paragraph("%s: %s", untrusted(t.Title(i)), sizes(&img.Contents))
		t.contents(&img.Contents, img.HasDebugFile)
		t.dropped(img)
	}
	if t.Total != nil {
		t.paragraph("Total of %d images: %s", len(t.Images), sizes(t.Total))
		t.contents(t.Total, true)
	}
}

func sizes(c *report.Contents) string {
	return fmt.Sprintf("%s bytes, %s compressed", number(c.Bytes), number(c.CompressedBytes))
}

// contents shows the rows, or the parts if there are none or they may say less.
func (t *text) contents(c *report.Contents, complete bool) {
	hasRows := slices.ContainsFunc(c.Rows, func(r *report.Row) bool { return r.Kind != report.Rest })
	if len(t.By) == 0 || !hasRows && !complete {
		table := newTable("bytes", "share").with(ofWords, "part")
		for _, p := range c.Parts {
			table.add(number(p.Bytes), share(p.Bytes, c.Bytes), p.Name)
		}
		t.table(table)
		return
	}
	t.rows(c.Rows, c.Bytes, t.keys())
}

func (t *text) keys() string {
	return strings.Join(asStrings(t.By), ", ")
}

func walk(rows []*report.Row, depth int, visit func(r *report.Row, depth int)) {
	for _, r := range rows {
		visit(r, depth)
		walk(r.Rows, depth+1, visit)
	}
}

// title names a row. It gives the kind of one that the heading does not.
func (t *text) title(r *report.Row) string {
	name := r.Name
	if kind := size.Kind(r.Kind); !slices.Contains(t.By, report.Key(kind)) && !strings.HasPrefix(name, r.Kind) &&
		slices.Contains([]size.Kind{size.Stub, size.Import, size.Export, size.Type, size.Data}, kind) {
		name = r.Kind + " " + name
	}
	return name
}

func index(r *report.Row) string {
	if r.Index == nil {
		return ""
	}
	return strconv.Itoa(*r.Index)
}

func asStrings[T ~string](list []T) []string {
	names := make([]string, len(list))
	for i, name := range list {
		names[i] = string(name)
	}
	return names
}

func (t *text) rows(rows []*report.Row, whole int, heading string) {
	table := newTable("bytes", "share", "funcs", "index", "wasm", "code", "sites", "frames", "unwind", "retained").with(ofWords, "flags").with(ofNames, heading)
	walk(rows, 0, func(r *report.Row, depth int) {
		cells, name := []string{number(r.Bytes), share(r.Bytes, whole), "", index(r)}, t.title(r)
		if f := r.Function; f != nil {
			table.addAt(depth, append(cells, number(f.WasmBytes), number(f.CodeBytes), number(f.PatchedSites), number(f.FrameTableBytes),
				number(f.UnwindBytes), number(f.RetainedBytes), strings.Join(asStrings(f.Flags), ","), name+"  "+f.Signature)...)
			return
		}
		if r.Functions > 0 {
			cells[2] = number(r.Functions)
		}
		if r.Detail != "" {
			name += "  " + r.Detail
		}
		table.addAt(depth, append(cells, "", "", "", "", "", "", "", name)...)
	})
	t.table(table)
}

func (t *text) dropped(img *report.Image) {
	if !img.HasDebugFile || t.Kind == report.KindSize && len(t.By) > 0 && len(img.Dropped) == 0 {
		return
	}
	t.paragraph("%s compiled, %s wholly inlined, %s dropped as unreachable.",
		english.Plural(img.Fates[size.Compiled], "function", ""), number(img.Fates[size.Inlined]), number(img.Fates[size.Unreachable]))
	if n := img.NeverRan; n.Functions > 0 {
		t.paragraph("%s bytes, in %s, never ran while the profile was recorded.", number(n.Bytes), english.Plural(n.Functions, "function", ""))
	}
	if len(img.Dropped) == 0 {
		return
	}
	table := newTable("wasm", "index").with(ofWords, "fate").with(ofNames, "function")
	for _, d := range img.Dropped {
		fate := string(d.Fate)
		if d.InlinedInto > 0 {
			fate += " into " + number(d.InlinedInto)
		}
		table.add(number(d.WasmBytes), strconv.Itoa(d.Index), fate, d.Name)
	}
	t.table(table)
}

func (t *text) diff() {
	d := t.Diff
	t.paragraph("%s to %s: %s", untrusted(t.Title(0)), untrusted(t.Title(1)), change(d.OldBytes, d.Bytes))
	t.line("Compressed: %s", change(d.OldCompressedBytes, d.CompressedBytes))
	changed := slices.DeleteFunc(slices.Clone(d.Parts), func(r *report.Row) bool { return r.Delta == 0 })
	if len(changed) > 0 && !slices.Contains(t.By, report.BySection) {
		t.changes(changed, "part")
	}
	t.changes(d.Rows, t.keys())
}

func change(before, after int) string {
	delta := after - before
	return fmt.Sprintf("%s to %s bytes, %s (%s)", number(before), number(after), signed(delta), cmp.Or(growth(delta, before), "no change"))
}

func (t *text) changes(rows []*report.Row, heading string) {
	table := newTable("change", "", "old", "new").with(ofWords, "status").with(ofNames, heading)
	walk(rows, 0, func(r *report.Row, depth int) {
		status, name := string(r.Status), t.title(r)
		if r.Kind == report.Rest {
			status = ""
		}
		if r.Kind == string(size.Function) && max(r.Functions, r.OldFunctions) > 1 {
			name += fmt.Sprintf("  (%d of that name, from %d)", r.Functions, r.OldFunctions)
		}
		table.addAt(depth, signed(r.Delta), growth(r.Delta, r.OldBytes), number(r.OldBytes), number(r.Bytes), status, name)
	})
	t.table(table)
}

func (t *text) why() {
	if w := t.Why; w != nil {
		f := w.Function
		t.paragraph("%s  %s", untrusted(f.Name), untrusted(f.Signature))
		t.line("Function %d %s", *f.Index, describeFate(w))
		for _, c := range w.Chains {
			t.chain(c)
		}
		if len(w.Retained) > 0 {
			t.paragraph("Without it, %s bytes would go (%s of the image):", number(f.RetainedBytes), share(f.RetainedBytes, t.Images[0].Bytes))
			table := newTable("bytes", "retained", "index").with(ofNames, "name")
			for _, r := range w.Retained {
				retained := ""
				if r.Function != nil {
					retained = number(r.RetainedBytes)
				}
				table.add(number(r.Bytes), retained, index(r), t.title(r))
			}
			t.table(table)
		}
	}
	t.dropped(&t.Images[0])
}

func describeFate(w *report.Why) string {
	switch w.Fate {
	case size.Imported:
		return fmt.Sprintf("is imported, and has %s.", english.Plural(w.Callers, "direct caller", ""))
	case size.Inlined:
		return fmt.Sprintf("has no code of its own: it was wholly inlined, into %s.", english.Plural(w.Callers, "function", ""))
	case size.Unreachable:
		return "is not in the image: it was dropped as unreachable."
	}
	return fmt.Sprintf("takes %s bytes, and has %s.", number(w.Function.Bytes), english.Plural(w.Callers, "direct caller", ""))
}

func (t *text) chain(c report.Chain) {
	t.paragraph("From %s:", untrusted(c.From()))
	for i, s := range c.Steps {
		if i == 0 {
			t.item("%s", untrusted(s.Name))
			continue
		}
		var notes []string
		if s.Inlined {
			notes = append(notes, "inlined")
		}
		if s.Line > 0 {
			notes = append(notes, fmt.Sprintf("at %s:%d", s.File, s.Line))
		}
		if len(s.Through) > 0 {
			notes = append(notes, "through inlined "+strings.Join(s.Through, ", "))
		}
		if len(notes) > 0 {
			t.item("-> %s  (%s)", untrusted(s.Name), untrusted(strings.Join(notes, ", ")))
		} else {
			t.item("-> %s", untrusted(s.Name))
		}
	}
}

// copiesShown is how many copies of a group the text names.
const copiesShown = 4

func (t *text) duplicates() {
	d := t.Duplicates
	t.groups("Functions that are identical apart from their patched sites", &d.Identical)
	t.groups("Functions that differ only in constants", &d.Similar)
	t.groups("Repeated data", &d.Data)
	saving, whole := d.Identical.Saving+d.Similar.Saving+d.Data.Saving, 0
	for _, img := range t.Images {
		whole += img.Bytes
	}
	t.paragraph("Sharing all of these would save up to %s of %s bytes (%s).", number(saving), number(whole), share(saving, whole))
}

func (t *text) groups(title string, list *report.DuplicateList) {
	if list.Count == 0 {
		t.paragraph("%s: none", title)
		return
	}
	t.paragraph("%s: %s bytes to save, in %s", title, number(list.Saving), english.Plural(list.Count, "group", ""))
	table := newTable("saving", "copies").with(ofWords, "targets").with(ofNumbers, "bytes", "index", "address").with(ofNames, "image", "module", "name")
	for _, g := range list.Groups {
		group := []string{number(g.Saving), number(len(g.Copies)), ""}
		if list == &t.Duplicates.Identical {
			group[2] = map[bool]string{true: "same", false: "differ"}[g.SameTargets]
		}
		for i, c := range g.Copies[:min(len(g.Copies), copiesShown)] {
			cells := []string{number(c.Bytes), "", "", "", c.Module, c.Name}
			if c.Index != nil {
				cells[1] = strconv.Itoa(*c.Index)
			} else {
				cells[2] = fmt.Sprintf("%#x", *c.Address)
				if i == 0 {
					cells[5] += `  "` + g.Sample + `"`
				}
			}
			if len(t.Images) > 1 {
				cells[3] = c.File
			}
			table.add(slices.Concat(group, cells)...)
			clear(group)
		}
		if more := len(g.Copies) - copiesShown; more > 0 {
			table.add("", "", "", "", "", "", "", "", fmt.Sprintf("[%d more]", more))
		}
	}
	t.table(table)
}

func (t *text) options() {
	t.paragraph("%s: what each trace option adds to the image", untrusted(t.Images[0].File))
	table := newTable("bytes", "cost", "").with(ofNames, "flags").with(ofWords, "a trace shows, without the debug file")
	for _, o := range t.Options {
		table.add(number(o.Bytes), signed(o.Cost), growth(o.Cost, t.Options[0].Bytes), cmp.Or(o.Flags, "(none)"), o.Gives)
	}
	t.table(table)
}
