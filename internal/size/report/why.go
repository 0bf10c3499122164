package report

import (
	"fmt"

	"github.com/pithwasm/pith/internal/size"
)

// Why says what keeps a function in the image, and what it keeps there.
type Why struct {
	Function *Row      `json:"function"`
	Fate     size.Fate `json:"fate"`
	// Callers counts the functions that call it directly, or have it inlined.
	Callers int     `json:"callers"`
	Chains  []Chain `json:"chains"`
	// Retained is what would go with it, itself included. The rows add up to its retained bytes.
	Retained []*Row `json:"retained"`
}

// Chain is a way to a function by direct calls.
type Chain struct {
	RootKind size.RootKind `json:"root_kind"`
	Root     string        `json:"root,omitempty"`
	Steps    []Step        `json:"steps"`
}

// Step is a function of a chain. The other fields describe its call from the step before.
type Step struct {
	Index   int      `json:"index"`
	Name    string   `json:"name"`
	Inlined bool     `json:"inlined,omitempty"`
	Through []string `json:"through,omitempty"`
	File    string   `json:"file,omitempty"`
	Line    uint32   `json:"line,omitempty"`
}

// Explain reports the functions that were dropped from an image and, unless name is empty, the
// chains to the function with that name.
func Explain(img *size.Image, name string, q *Query) (*Report, error) {
	if img.Debug == nil {
		return nil, fmt.Errorf("the calls between the functions of %s are in its debug file", img.Path)
	}
	r := newReport(KindWhy, q, img)
	r.Images[0].Dropped = dropped(img, q)
	if name == "" {
		return r, nil
	}
	f, err := img.FindFunc(name)
	if err != nil {
		return nil, err
	}
	w := &Why{Function: ownerRow(&f.Owner, f.Bytes()), Fate: f.Fate, Callers: len(img.Callers()[f.Index]), Chains: []Chain{}, Retained: []*Row{}}
	for _, chain := range img.Chains(f, q.Chains) {
		out := Chain{RootKind: chain.Root.Kind, Root: chain.Root.Name}
		for i, g := range chain.Funcs {
			var call size.Call
			if i > 0 {
				call = img.FirstCall(chain.Funcs[i-1], g)
			}
			out.Steps = append(out.Steps, Step{g.Index, g.Name, call.Inlined, call.Through, call.Position.File, call.Position.Line})
		}
		w.Chains = append(w.Chains, out)
	}
	var filtered []*Row
	for _, kept := range img.Retained(f) {
		if row := ownerRow(kept.Owner, kept.Bytes); q.matches(row.Name) {
			w.Retained = append(w.Retained, row)
		} else {
			filtered = append(filtered, row)
		}
	}
	w.Retained = q.arrange(w.Retained)
	if len(filtered) > 0 {
		w.Retained = append(w.Retained, restRow(filteredName, filtered))
	}
	r.Why = w
	return r, nil
}

// From says where the chain starts.
func (c *Chain) From() string {
	return size.Root{Kind: c.RootKind, Name: c.Root}.String()
}
