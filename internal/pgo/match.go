package pgo

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/wasm"
)

// A Profile is the sum of some files, for one module.
type Profile struct {
	// Funcs is by index. It has nil for an import, and for a function that no file knows.
	Funcs []*Counts
	// Changed counts the second kind.
	Changed int
}

// IDSize is the number of digits in an ID.
const IDSize = 16

// ID names a set of files, in any order.
func ID(files []*File) string {
	var sums [][]byte
	for _, f := range files {
		sums = append(sums, f.sum[:])
	}
	slices.SortFunc(sums, bytes.Compare)
	sum := sha256.Sum256(bytes.Join(sums, nil))
	return hex.EncodeToString(sum[:IDSize/2])
}

// relatedShare is the fraction of functions that a file must have in common with a module. Two
// unrelated programs have some too, such as those of their C library.
const relatedShare = 4

// Match sums what the files say of a module's functions.
func Match(m *wasm.Module, files []*File, meter *budget.Meter) (*Profile, error) {
	surveys, first := surveyAll(m, meter), int(m.Imported[wasm.ExternFunc])
	byShape := make(map[Shape][]wasm.FuncIndex)
	for i, s := range surveys {
		byShape[s.shape] = append(byShape[s.shape], wasm.FuncIndex(first+i))
	}
	p := &Profile{Funcs: make([]*Counts, len(m.Funcs))}
	for _, file := range files {
		if found, most := p.add(file, byShape, surveys, first), max(len(file.funcs), len(surveys)); found*relatedShare < most {
			return nil, fmt.Errorf("%s is the profile of another program: it has %d functions and the module %d, of which only %d are the same",
				file.Name, len(file.funcs), len(surveys), found)
		}
	}
	for _, c := range p.Funcs[first:] {
		if c == nil {
			p.Changed++
		} else {
			c.mergeCallees()
		}
	}
	return p, nil
}

// add returns how many functions it has found. Several that have one shape are paired in their order. If their number has changed,
// nothing says which is which, and each gets the counts of the busiest.
func (p *Profile) add(file *File, byShape map[Shape][]wasm.FuncIndex, surveys []survey, first int) (found int) {
	inFile := make(map[Shape][]int)
	for i, f := range file.funcs {
		inFile[f.shape] = append(inFile[f.shape], i)
	}
	paired := make(map[wasm.FuncIndex]wasm.FuncIndex)
	for shape, places := range inFile {
		for i := 0; i < len(places) && len(places) == len(byShape[shape]); i++ {
			paired[wasm.FuncIndex(places[i])] = byShape[shape][i]
		}
	}
	for shape, places := range inFile {
		funcs := byShape[shape]
		busiest := slices.MaxFunc(places, func(i, j int) int { return cmp.Compare(file.funcs[i].Calls(), file.funcs[j].Calls()) })
		for i, f := range funcs {
			place := busiest
			if len(places) == len(funcs) {
				place = places[i]
			}
			from := &file.funcs[place].Counts
			if n := len(from.Counters); n == 0 || n == int(surveys[int(f)-first].end.Counter) {
				p.Funcs[f] = cmp.Or(p.Funcs[f], new(Counts))
				p.Funcs[f].add(from, paired)
			}
		}
		found += min(len(funcs), len(places))
	}
	return found
}

func sum(a, b uint64) uint64 { return min(a+b, maxCount) }

func (c *Counts) add(more *Counts, paired map[wasm.FuncIndex]wasm.FuncIndex) {
	if len(c.Counters) == 0 {
		c.Counters = make([]uint64, len(more.Counters))
	}
	for i, n := range more.Counters {
		c.Counters[i] = sum(c.Counters[i], n)
	}
	for _, callee := range more.Callees {
		if f, ok := paired[callee.Func]; ok {
			c.Callees = append(c.Callees, Callee{callee.Site, f, callee.Count})
		}
	}
}

// mergeCallees leaves one entry for each site and function, and each site's most frequent first.
func (c *Counts) mergeCallees() {
	slices.SortFunc(c.Callees, func(a, b Callee) int { return cmp.Or(cmp.Compare(a.Site, b.Site), cmp.Compare(a.Func, b.Func)) })
	merged := c.Callees[:0]
	for _, callee := range c.Callees {
		if n := len(merged) - 1; n >= 0 && merged[n].Site == callee.Site && merged[n].Func == callee.Func {
			merged[n].Count = sum(merged[n].Count, callee.Count)
		} else {
			merged = append(merged, callee)
		}
	}
	slices.SortStableFunc(merged, func(a, b Callee) int { return cmp.Or(cmp.Compare(a.Site, b.Site), cmp.Compare(b.Count, a.Count)) })
	c.Callees = merged
}

// CalleesAt returns those of one call_indirect.
func (c *Counts) CalleesAt(site uint32) []Callee {
	from := func(site uint32) int {
		i, _ := slices.BinarySearchFunc(c.Callees, site, func(callee Callee, site uint32) int { return cmp.Compare(callee.Site, site) })
		return i
	}
	return c.Callees[from(site):from(site+1)]
}
