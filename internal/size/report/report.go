// Package report arranges the model of package size into the reports of "pith size".
//
// A [Report] is also the JSON schema, which docs/size-json.md describes. Fields may be added, but
// any other change needs a new [Version].
package report

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/pithwasm/pith/internal/size"
)

// Version is that of the schema.
const Version = 1

// Kind says which report it is.
type Kind string

// The reports.
const (
	KindSize       Kind = "size"
	KindDiff       Kind = "diff"
	KindWhy        Kind = "why"
	KindDuplicates Kind = "duplicates"
	KindOptions    Kind = "options"
)

// Report is any report. All have Images, and most have the field that is named for their Kind.
type Report struct {
	Version int     `json:"version"`
	Kind    Kind    `json:"report"`
	By      []Key   `json:"by,omitempty"`
	Images  []Image `json:"images"`
	// Total is there if a size report has several images.
	Total      *Contents   `json:"total,omitempty"`
	Diff       *Diff       `json:"diff,omitempty"`
	Why        *Why        `json:"why,omitempty"`
	Duplicates *Duplicates `json:"duplicates,omitempty"`
	Options    []Option    `json:"options,omitempty"`

	Query *Query `json:"-"`
}

// Image is one file.
type Image struct {
	File         string `json:"file"`
	BuildID      string `json:"build_id"`
	Target       string `json:"target"`
	BuildOptions string `json:"build_options"`
	HasDebugFile bool   `json:"has_debug_file"`
	Contents
	// Fates counts the module's functions.
	Fates map[size.Fate]int `json:"function_counts,omitempty"`
	// NeverRan is there if a profile guided the build, and has no call of some functions.
	NeverRan NeverRan `json:"never_ran,omitzero"`
	// Dropped has the largest functions with no code of their own.
	Dropped []Dropped `json:"dropped,omitempty"`

	// Model is what the rows were made from. In a diff it has a debug file only if both images do.
	Model *size.Image `json:"-"`
}

// Contents is a number of bytes, divided in two ways.
type Contents struct {
	Bytes int `json:"bytes"`
	// CompressedBytes is that of each file by itself, so it is not divided.
	CompressedBytes int    `json:"compressed_bytes"`
	Parts           []Part `json:"parts"`
	Rows            []*Row `json:"rows,omitempty"`
}

// Part is one of the parts of an image.
type Part struct {
	Name  string `json:"name"`
	Bytes int    `json:"bytes"`
}

// NeverRan counts compiled functions, and all that is charged to them.
type NeverRan struct {
	Functions int `json:"functions"`
	Bytes     int `json:"bytes"`
}

// Dropped is a function that is unreachable or wholly inlined.
type Dropped struct {
	Index     int       `json:"index"`
	Name      string    `json:"name"`
	Fate      size.Fate `json:"fate"`
	WasmBytes int       `json:"wasm_bytes"`
	// InlinedInto counts the functions that have a copy.
	InlinedInto int `json:"inlined_into"`
}

// Query says what a report shows.
type Query struct {
	By []Key
	// Top is the most that any list has, or zero for no limit.
	Top int
	// Filter, if set, keeps only the bytes with a name that it matches, at any level.
	Filter *regexp.Regexp
	Sort   Order
	// Unchanged keeps the rows of a diff that are the same size.
	Unchanged bool
	// Chains is the limit of [size.Image.Chains].
	Chains int
}

func (q *Query) matches(name string) bool {
	return q.Filter == nil || q.Filter.MatchString(name)
}

// first returns as much of a list as the query allows.
func first[T any](q *Query, list []T) []T {
	if q.Top > 0 && len(list) > q.Top {
		return list[:q.Top]
	}
	return list
}

func newReport(kind Kind, q *Query, images ...*size.Image) *Report {
	r := &Report{Version: Version, Kind: kind, Query: q}
	for _, img := range images {
		out := Image{
			File: img.Path, BuildID: img.File.BuildID.String(), Target: img.File.Target.String(), BuildOptions: img.File.Options,
			HasDebugFile: img.Debug != nil, Contents: Contents{Bytes: img.Bytes(), CompressedBytes: img.CompressedBytes}, Fates: map[size.Fate]int{}, Model: img,
		}
		for _, p := range img.File.Parts() {
			out.Parts = append(out.Parts, Part{string(p.Name), p.Bytes})
		}
		out.Parts = append(out.Parts, bundleParts(img, images)...)
		for i := range img.Funcs {
			f := &img.Funcs[i]
			if out.Fates[f.Fate]++; slices.Contains(f.Flags, size.NeverRan) {
				out.NeverRan.Functions++
				out.NeverRan.Bytes += f.Bytes()
			}
		}
		r.Images = append(r.Images, out)
	}
	return r
}

// bundleParts gives all the images of a report the parts of a bundle, if any is one, so that their parts line up.
func bundleParts(img *size.Image, all []*size.Image) (parts []Part) {
	i := slices.IndexFunc(all, func(other *size.Image) bool { return other.BundleParts != nil })
	if i < 0 {
		return nil
	}
	for n, p := range all[i].BundleParts {
		parts = append(parts, Part{Name: string(p.Name)})
		if img.BundleParts != nil {
			parts[n].Bytes = img.BundleParts[n].Bytes
		}
	}
	return parts
}

// Title names image i: by its file, and by its target too unless all have the same.
func (r *Report) Title(i int) string {
	img := &r.Images[i]
	if slices.ContainsFunc(r.Images, func(other Image) bool { return other.Target != img.Target }) {
		return img.File + " (" + img.Target + ")"
	}
	return img.File
}

// Size reports what takes the room in each image, and in all together.
func Size(images []*size.Image, q *Query) *Report {
	r := newReport(KindSize, q, images...)
	r.By = q.By
	total := newGrouping(q, images, byName)
	for i, img := range images {
		if len(q.By) == 0 {
			break
		}
		g, charges := newGrouping(q, images, byOwner), chargesFor(q, img)
		g.add(img, charges, current)
		r.Images[i].Rows = g.finish()
		if len(images) > 1 {
			total.add(img, charges, current)
		}
		if slices.Contains(q.By, ByFunction) {
			r.Images[i].Dropped = dropped(img, q)
		}
	}
	if len(images) > 1 {
		r.Total = &Contents{Parts: slices.Clone(r.Images[0].Parts), Bytes: r.Images[0].Bytes, CompressedBytes: r.Images[0].CompressedBytes, Rows: total.finish()}
		for _, img := range r.Images[1:] {
			r.Total.Bytes += img.Bytes
			r.Total.CompressedBytes += img.CompressedBytes
			for i, p := range img.Parts {
				r.Total.Parts[i].Bytes += p.Bytes
			}
		}
	}
	return r
}

func dropped(img *size.Image, q *Query) []Dropped {
	var all []Dropped
	for _, fate := range []size.Fate{size.Unreachable, size.Inlined} {
		var list []Dropped
		for i := range img.Funcs {
			if f := &img.Funcs[i]; f.Fate == fate && q.matches(f.Name) {
				list = append(list, Dropped{f.Index, f.Name, fate, f.WasmBytes, len(f.InlinedInto)})
			}
		}
		slices.SortStableFunc(list, func(a, b Dropped) int { return cmp.Compare(b.WasmBytes, a.WasmBytes) })
		all = append(all, first(q, list)...)
	}
	return all
}
