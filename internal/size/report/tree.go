package report

import (
	"cmp"
	"fmt"
	"strings"
)

// Tree returns the report as one tree of bytes, for the formats that draw one.
func (r *Report) Tree() *Row {
	var files []string
	for i := range r.Images {
		files = append(files, r.Title(i))
	}
	switch {
	case r.Diff != nil:
		return &Row{Kind: string(KindDiff), Name: strings.Join(files, " → "), Bytes: r.Diff.Bytes, Change: &r.Diff.Change, Rows: r.Diff.Rows}
	case r.Why != nil:
		tree := sumRow(string(KindWhy), "retained by "+r.Why.Function.Name, r.Why.Retained)
		tree.Image = r.Images[0].Model
		return tree
	case r.Kind == KindWhy:
		return r.droppedTree()
	case r.Duplicates != nil:
		d := r.Duplicates
		return sumRow(string(KindDuplicates), "duplicates in "+strings.Join(files, ", "),
			[]*Row{d.Identical.tree("identical functions"), d.Similar.tree("similar functions"), d.Data.tree("repeated data")})
	case r.Options != nil:
		var rows []*Row
		for _, o := range r.Options[1:] {
			rows = append(rows, &Row{Kind: "option", Name: o.Flags, Bytes: o.Cost, Detail: o.Gives})
		}
		return sumRow(string(KindOptions), "costs of trace options for "+files[0], rows)
	}
	var rows []*Row
	for i, img := range r.Images {
		rows = append(rows, &Row{
			Kind: "image", Name: files[i], Bytes: img.Bytes, Detail: "build ID " + img.BuildID, Rows: img.Rows, IsLabel: true, Image: img.Model,
		})
	}
	if len(rows) == 1 {
		return rows[0]
	}
	return sumRow("total", fmt.Sprintf("%d images", len(rows)), rows)
}

func sumRow(kind, name string, rows []*Row) *Row {
	return &Row{Kind: kind, Name: name, Bytes: restRow("", rows).Bytes, Rows: rows, IsLabel: true}
}

func (r *Report) droppedTree() *Row {
	var rows []*Row
	for _, d := range r.Images[0].Dropped {
		rows = append(rows, &Row{Kind: string(d.Fate), Name: d.Name, Bytes: d.WasmBytes, Index: &d.Index})
	}
	return sumRow(string(KindWhy), "wasm of the functions dropped from "+r.Images[0].File, rows)
}

// tree has the copies that sharing would remove.
func (l *DuplicateList) tree(name string) *Row {
	var groups []*Row
	for _, g := range l.Groups {
		var copies []*Row
		for _, c := range g.Copies[1:] {
			if c.fn != nil {
				copies = append(copies, ownerRow(&c.fn.Owner, c.Bytes))
			} else {
				copies = append(copies, &Row{Kind: "data", Name: fmt.Sprintf("%s at %#x", c.Name, *c.Address), Bytes: c.Bytes})
			}
			copies[len(copies)-1].Image = c.image
		}
		groups = append(groups, &Row{Kind: "copies", Name: cmp.Or(g.Sample, g.Copies[0].Name), Bytes: g.Saving, Rows: copies})
	}
	if more := l.Count - len(groups); more > 0 {
		groups = append(groups, &Row{Kind: Rest, Name: fmt.Sprintf("[%d more]", more), Bytes: l.Saving - restRow("", groups).Bytes, IsLabel: true})
	}
	return sumRow(string(KindDuplicates), name, groups)
}
