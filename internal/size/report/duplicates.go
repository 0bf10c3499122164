package report

import (
	"cmp"
	"slices"

	"github.com/pithwasm/pith/internal/debuginfo/facts"
	"github.com/pithwasm/pith/internal/size"
)

// Duplicates is what is repeated within and across images. No byte is in two savings.
type Duplicates struct {
	// Identical has functions that are the same apart from their patched sites.
	Identical DuplicateList `json:"identical"`
	// Similar has functions that also differ in constants, with one for each set of identical ones.
	Similar DuplicateList `json:"similar"`
	Data    DuplicateList `json:"data"`
}

// DuplicateList has the groups of one kind that save most, and the totals of all.
type DuplicateList struct {
	Saving int     `json:"saving"`
	Count  int     `json:"count"`
	Groups []Group `json:"groups"`
}

// Group is copies of one thing, largest first. Sharing the first would save the bytes of the others.
type Group struct {
	Saving int `json:"saving"`
	// SameTargets is set for identical functions that also call functions of the same names.
	SameTargets bool `json:"same_targets,omitempty"`
	// Sample is the start of repeated data, with a dot for each byte that is not printable ASCII.
	Sample string `json:"sample,omitempty"`
	Copies []Copy `json:"copies"`
}

// Copy is a function, or a run of data.
type Copy struct {
	File    string  `json:"file"`
	Module  string  `json:"module,omitempty"`
	Name    string  `json:"name"`
	Bytes   int     `json:"bytes"`
	Index   *int    `json:"index,omitempty"`
	Address *uint64 `json:"address,omitempty"`

	image *size.Image
	fn    *size.Func
}

// classes sorts copies by a key, and keeps the order in which keys were first seen.
type classes[K comparable] struct {
	numbers map[K]int
	lists   [][]Copy
}

func (c *classes[K]) add(key K, item Copy) {
	n, ok := c.numbers[key]
	if !ok {
		if c.numbers == nil {
			c.numbers = map[K]int{}
		}
		n, c.numbers[key], c.lists = len(c.lists), len(c.lists), append(c.lists, nil)
	}
	c.lists[n] = append(c.lists[n], item)
}

// FindDuplicates reports what the images repeat. Of one with no debug file it sees only the data.
func FindDuplicates(images []*size.Image, q *Query) *Report {
	var identical classes[size.Fingerprint]
	for _, img := range images {
		prints := img.Fingerprints()
		for i := range img.Funcs {
			if f := &img.Funcs[i]; f.Fate == size.Compiled {
				identical.add(prints[i], Copy{File: img.Path, Module: f.Module, Name: f.Name, Bytes: f.CodeBytes + f.ConstantBytes, Index: &f.Index, image: img, fn: f})
			}
		}
	}
	var similar classes[facts.Shape]
	d := &Duplicates{Identical: newList(identical.lists, q)}
	for _, copies := range identical.lists {
		similar.add(copies[0].fn.Shape, copies[0])
	}
	data, samples := repeatedData(images)
	d.Similar, d.Data = newList(similar.lists, q), newList(data, q)
	for i := range d.Identical.Groups {
		d.Identical.Groups[i].SameTargets = sameTargets(d.Identical.Groups[i].Copies)
	}
	for i := range d.Data.Groups {
		d.Data.Groups[i].Sample = samples[d.Data.Groups[i].Copies[0].Address]
	}
	r := newReport(KindDuplicates, q, images...)
	r.Duplicates = d
	return r
}

func newList(classes [][]Copy, q *Query) DuplicateList {
	list := DuplicateList{Groups: []Group{}}
	for _, copies := range classes {
		slices.SortStableFunc(copies, func(a, b Copy) int { return cmp.Compare(b.Bytes, a.Bytes) })
		if len(copies) < 2 || !slices.ContainsFunc(copies, func(c Copy) bool { return q.matches(c.Name) }) {
			continue
		}
		g := Group{Copies: copies}
		for _, c := range copies[1:] {
			g.Saving += c.Bytes
		}
		list.Saving, list.Groups = list.Saving+g.Saving, append(list.Groups, g)
	}
	slices.SortStableFunc(list.Groups, func(a, b Group) int { return cmp.Compare(b.Saving, a.Saving) })
	list.Count, list.Groups = len(list.Groups), first(q, list.Groups)
	return list
}

func sameTargets(copies []Copy) bool {
	callees := copies[0].image.Callees(copies[0].fn)
	return !slices.ContainsFunc(copies[1:], func(c Copy) bool { return !slices.Equal(c.image.Callees(c.fn), callees) })
}
