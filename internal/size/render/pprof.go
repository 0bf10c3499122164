package render

import (
	"io"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/size/report"
)

// writeProfile makes a sample of each leaf of the report's tree, whose stack is the rows above it.
// A diff has three values, of which pprof shows the change unless told otherwise.
func writeProfile(w io.Writer, r *report.Report) error {
	// A mapping that claims to have its functions keeps pprof from looking for a program.
	mapping := &profile.Mapping{ID: 1, HasFunctions: true, File: printable.String(r.Images[len(r.Images)-1].File)}
	p := &profile.Profile{Mapping: []*profile.Mapping{mapping}, SampleType: []*profile.ValueType{{Type: "size", Unit: "bytes"}}}
	if r.Diff != nil {
		p.SampleType = append(p.SampleType, &profile.ValueType{Type: "old_size", Unit: "bytes"}, &profile.ValueType{Type: "change", Unit: "bytes"})
	}
	for i, img := range r.Images {
		p.Comments = append(p.Comments, printable.String(r.Title(i)+": "+sizes(&img.Contents)))
	}
	locations := map[string]*profile.Location{}
	var stack []*profile.Location // outermost first
	walk([]*report.Row{r.Tree()}, 0, func(row *report.Row, depth int) {
		if locations[row.Name] == nil {
			id := uint64(len(locations) + 1)
			f := &profile.Function{ID: id, Name: printable.String(row.Name)}
			locations[row.Name] = &profile.Location{ID: id, Mapping: mapping, Line: []profile.Line{{Function: f}}}
			p.Function, p.Location = append(p.Function, f), append(p.Location, locations[row.Name])
		}
		stack = append(stack[:depth], locations[row.Name])
		if len(row.Rows) > 0 {
			return
		}
		s := &profile.Sample{Location: slices.Clone(stack), Value: []int64{int64(row.Bytes)}}
		slices.Reverse(s.Location)
		if r.Diff != nil {
			s.Value = append(s.Value, int64(row.OldBytes), int64(row.Delta))
		}
		p.Sample = append(p.Sample, s)
	})
	return p.Write(w)
}
