package report

import (
	"slices"

	"github.com/pithwasm/pith/internal/debuginfo/facts"
	"github.com/pithwasm/pith/internal/size"
)

// Diff is what changed from the first image of a report to the second.
type Diff struct {
	Bytes int `json:"bytes"`
	Change
	OldCompressedBytes int    `json:"old_compressed_bytes"`
	CompressedBytes    int    `json:"compressed_bytes"`
	CompressedDelta    int    `json:"compressed_delta"`
	Parts              []*Row `json:"parts"`
	Rows               []*Row `json:"rows"`
}

// Change goes with a number of bytes in the later image.
type Change struct {
	OldBytes     int    `json:"old_bytes"`
	Delta        int    `json:"delta"`
	Status       Status `json:"status"`
	OldFunctions int    `json:"old_functions,omitempty"`
}

// Status says how a size changed.
type Status string

// The statuses.
const (
	New    Status = "new"
	Gone   Status = "gone"
	Grown  Status = "grown"
	Shrunk Status = "shrunk"
	Same   Status = "same"
)

// settle works out the rest of a Change from the two sizes.
func (r *Row) settle() {
	if r.Change == nil {
		return
	}
	r.Delta = r.delta()
	switch {
	case r.Delta == 0:
		r.Status = Same
	case r.OldBytes == 0 && r.Kind != Rest:
		r.Status = New
	case r.Bytes == 0 && r.Kind != Rest:
		r.Status = Gone
	case r.Delta > 0:
		r.Status = Grown
	default:
		r.Status = Shrunk
	}
}

func (r *Row) hasChanged() bool {
	return r.Delta != 0 || slices.ContainsFunc(r.Rows, (*Row).hasChanged)
}

func changeRow(kind Key, name string, before, after int) *Row {
	r := &Row{Kind: string(kind), Name: name, Bytes: after, Change: &Change{OldBytes: before}}
	r.settle()
	return r
}

// Compare reports what changed between two images. Rows are matched by name, so functions that
// share one are a single row. If only one image has its debug file, neither's is used.
func Compare(before, after *size.Image, q *Query) *Report {
	r := newReport(KindDiff, q, before, after)
	images := []*size.Image{before, after}
	if (before.Debug == nil) != (after.Debug == nil) {
		for i, img := range images {
			images[i] = img.WithoutDebugFile()
			r.Images[i].Model = images[i]
		}
	}
	g := newGrouping(q, images, byName)
	g.isDiff, g.aliases = true, pairUnnamed(images[0], images[1])
	g.add(images[0], chargesFor(q, images[0]), earlier)
	g.add(images[1], chargesFor(q, images[1]), current)

	whole := changeRow("", "", before.Bytes(), after.Bytes())
	r.By, r.Diff = q.By, &Diff{
		Bytes: whole.Bytes, Change: *whole.Change, Rows: g.finish(),
		OldCompressedBytes: before.CompressedBytes, CompressedBytes: after.CompressedBytes, CompressedDelta: after.CompressedBytes - before.CompressedBytes,
	}
	for i, p := range r.Images[1].Parts {
		r.Diff.Parts = append(r.Diff.Parts, changeRow(BySection, p.Name, r.Images[0].Parts[i].Bytes, p.Bytes))
	}
	return r
}

// pairing matches the functions of two images that have no names, and so only indexes that shift.
type pairing struct {
	before, after []*size.Func
	partners      map[*size.Func]*size.Func // both ways
}

// pairUnnamed returns a name for each unnamed function of the earlier image: that of its partner in
// the later one, if it has any. Partners have the same code, or else the same shape, or else the
// same signature and a pair of partners for neighbours.
func pairUnnamed(before, after *size.Image) map[*size.Func]string {
	p := pairing{unnamed(before), unnamed(after), map[*size.Func]*size.Func{}}
	if len(p.before) == 0 {
		return nil
	}
	if len(p.after) > 0 {
		beforePrints, afterPrints := before.Fingerprints(), after.Fingerprints()
		pairBy(&p, func(f *size.Func) size.Fingerprint { return beforePrints[f.Index] }, func(f *size.Func) size.Fingerprint { return afterPrints[f.Index] })
		shape := func(f *size.Func) facts.Shape { return f.Shape }
		pairBy(&p, shape, shape)
		p.pairNeighbours()
		slices.Reverse(p.before)
		slices.Reverse(p.after)
		p.pairNeighbours()
	}
	aliases := map[*size.Func]string{}
	for _, f := range p.before {
		aliases[f] = f.Name + " (old)"
		if p.partners[f] != nil {
			aliases[f] = p.partners[f].Name
		}
	}
	return aliases
}

// unnamed lists the unnamed functions that have code, if only in others.
func unnamed(img *size.Image) []*size.Func {
	var funcs []*size.Func
	for i := range img.Funcs {
		if f := &img.Funcs[i]; f.Unnamed && (f.Fate == size.Compiled || f.Fate == size.Inlined) {
			funcs = append(funcs, f)
		}
	}
	return funcs
}

// pairBy pairs functions with equal keys, in order. A key of zero says nothing.
func pairBy[K comparable](p *pairing, beforeKey, afterKey func(*size.Func) K) {
	var zero K
	waiting := map[K][]*size.Func{}
	for _, g := range p.after {
		if key := afterKey(g); p.partners[g] == nil && key != zero {
			waiting[key] = append(waiting[key], g)
		}
	}
	for _, f := range p.before {
		if key := beforeKey(f); p.partners[f] == nil && len(waiting[key]) > 0 {
			g := waiting[key][0]
			p.partners[f], p.partners[g], waiting[key] = g, f, waiting[key][1:]
		}
	}
}

// pairNeighbours pairs the functions that follow partners, or that come first.
func (p *pairing) pairNeighbours() {
	places := map[*size.Func]int{}
	for i, g := range p.after {
		places[g] = i
	}
	next := 0
	for _, f := range p.before {
		if p.partners[f] == nil && next < len(p.after) {
			if g := p.after[next]; p.partners[g] == nil && g.Detail == f.Detail {
				p.partners[f], p.partners[g] = g, f
			}
		}
		if g := p.partners[f]; g != nil {
			next = places[g] + 1
		}
	}
}
