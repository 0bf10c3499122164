package page

import (
	"slices"

	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/size"
	"github.com/pithwasm/pith/internal/size/report"
	"github.com/pithwasm/pith/internal/size/symbol"
)

// data is what the scripts read. Most keys are short because a large program has 100,000 of each.
type data struct {
	Kind   report.Kind  `json:"kind"`
	Sort   report.Order `json:"sort"`
	Chains int          `json:"chains"`
	Images []image      `json:"images"`
	// Nodes has the rows of the tree, each after its parent, and then the functions that have none.
	Nodes []node `json:"nodes"`
	// Subject is the function that "pith size why" was asked about.
	Subject ref `json:"subject"`
	// Funcs has every function of every image, unless the report is not about functions.
	Funcs []function `json:"funcs"`
	Texts []string   `json:"texts"`
}

// ref is a place in one of the lists of data. It counts from one, so zero is none.
type ref int

type image struct {
	Name  string        `json:"name"`
	Bytes int           `json:"bytes"`
	Parts []report.Part `json:"parts"`
}

type node struct {
	Parent   ref  `json:"p,omitempty"`
	Kind     ref  `json:"k"`
	Name     ref  `json:"n"`
	Detail   ref  `json:"d,omitempty"`
	IsLabel  bool `json:"l,omitempty"`
	Bytes    int  `json:"b,omitempty"`
	OldBytes int  `json:"o,omitempty"`
	Count    int  `json:"c,omitempty"`
	OldCount int  `json:"e,omitempty"`
	Image    ref  `json:"m,omitempty"`
	Func     ref  `json:"f,omitempty"`
	// First is an earlier node of the same function, if the keys divide it.
	First ref `json:"w,omitempty"`
	// Absence says why a function is not in the tree: its fate, or leftOut.
	Absence ref `json:"a,omitempty"`
	// Into has the functions that it was wholly inlined into.
	Into []ref `json:"t,omitempty"`
}

// leftOut is for a function that has code, but that the report does not list.
const leftOut = "left out"

type function struct {
	Name      ref         `json:"n"`
	Index     int         `json:"i"`
	Signature ref         `json:"s"`
	Flags     []size.Flag `json:"g,omitempty"`
	// Sizes are all its bytes, wasm, code, constants, patched sites, frame table, GC table, unwind and retained.
	Sizes   [9]int `json:"z"`
	Node    ref    `json:"o,omitempty"`
	Callers []ref  `json:"v,omitempty"`
	// Roots has the kind and the description of each.
	Roots [][2]ref `json:"r,omitempty"`
}

// identity is equal for the rows of one function. A diff matches functions by name.
type identity struct {
	fn   *size.Func
	name string
}

// builder fills in data.
type builder struct {
	*data
	models []*size.Image
	texts  map[string]ref
	funcs  map[*size.Func]ref
	// firsts has the first node of each function.
	firsts map[identity]ref
}

func newData(r *report.Report, tree *report.Row) *data {
	b := builder{
		data:  &data{Kind: r.Kind, Sort: r.Query.Sort, Chains: r.Query.Chains, Funcs: []function{}},
		texts: map[string]ref{}, funcs: map[*size.Func]ref{}, firsts: map[identity]ref{},
	}
	for n, img := range r.Images {
		b.Images = append(b.Images, image{printable.String(r.Title(n)), img.Bytes, img.Parts})
		b.models = append(b.models, img.Model)
		for i := range img.Model.Funcs {
			b.funcs[&img.Model.Funcs[i]] = ref(len(b.funcs) + 1)
		}
	}
	b.addRow(tree, 0)
	if len(b.firsts) == 0 && r.Why == nil {
		return b.data
	}
	// A diff describes a function as it is in the later image, if it can.
	for _, img := range slices.Backward(b.models) {
		b.addAbsentFuncs(img)
		b.addInlinees(img)
	}
	for _, img := range b.models {
		b.addFuncs(img)
	}
	if r.Why != nil {
		b.Subject = b.funcs[r.Why.Function.Func]
	}
	return b.data
}

func (b *builder) text(s string) ref {
	if b.texts[s] == 0 && s != "" {
		b.Texts = append(b.Texts, printable.String(s))
		b.texts[s] = ref(len(b.Texts))
	}
	return b.texts[s]
}

func (b *builder) image(img *size.Image) ref {
	return ref(slices.Index(b.models, img) + 1)
}

func (b *builder) refs(funcs []*size.Func) []ref {
	var refs []ref
	for _, f := range funcs {
		refs = append(refs, b.funcs[f])
	}
	return refs
}

func (b *builder) add(n node) ref {
	b.Nodes = append(b.Nodes, n)
	return ref(len(b.Nodes))
}

func (b *builder) addRow(row *report.Row, parent ref) {
	n := node{
		Parent: parent, Kind: b.text(row.Kind), Name: b.text(row.Name), Detail: b.text(row.Detail), IsLabel: row.IsLabel,
		Bytes: row.Bytes, Count: row.Functions, Image: b.image(row.Image), Func: b.funcs[row.Func],
	}
	if row.Change != nil {
		n.OldBytes, n.OldCount = row.OldBytes, row.OldFunctions
	}
	if row.Kind == string(size.Function) {
		id := identity{fn: row.Func}
		if b.Kind == report.KindDiff {
			id = identity{name: row.Name}
		}
		n.First = b.firsts[id]
		if n.First == 0 {
			b.firsts[id] = ref(len(b.Nodes) + 1)
		}
	}
	self, children := b.add(n), row.Rows
	// All of a C program is in "(no package)", which then says nothing.
	if len(children) == 1 && children[0].IsLabel && children[0].Kind == string(report.ByPackage) && len(children[0].Rows) > 0 {
		children = children[0].Rows
	}
	for _, child := range children {
		b.addRow(child, self)
	}
}

// identify returns the identity of a function's rows. Only the rows of a diff know which function of
// the later image an unnamed one became, so for that it returns false.
func (b *builder) identify(img *size.Image, f *size.Func) (identity, bool) {
	if b.Kind != report.KindDiff {
		return identity{fn: f}, true
	}
	return identity{name: f.Stable}, !f.Unnamed || img == b.models[1]
}

// addAbsentFuncs gives a node to each function that has no row, so that a search can say why.
func (b *builder) addAbsentFuncs(img *size.Image) {
	for i := range img.Funcs {
		f := &img.Funcs[i]
		id, ok := b.identify(img, f)
		if !ok || b.firsts[id] != 0 {
			continue
		}
		n := node{Kind: b.text(string(size.Function)), Name: b.text(f.Name), Image: b.image(img), Func: b.funcs[f], Absence: b.text(string(f.Fate))}
		if f.Fate == size.Compiled {
			n.Absence = b.text(leftOut)
		} else {
			n.Into = b.refs(f.InlinedInto)
		}
		b.firsts[id] = b.add(n)
	}
}

// addInlinees does the same for the source's functions that the module does not have.
func (b *builder) addInlinees(img *size.Image) {
	if b.Kind == report.KindDiff && img != b.models[1] {
		return
	}
	inModule := map[string]bool{}
	for i := range img.Funcs {
		if f := &img.Funcs[i]; f.Fate != size.Unreachable {
			inModule[f.Stable] = true
		}
	}
	for _, in := range img.Inlinees() {
		if !inModule[symbol.Parse(in.Name).Stable] {
			b.add(node{Kind: b.text(string(size.Function)), Name: b.text(in.Name), Image: b.image(img), Absence: b.text(string(size.Inlined)), Into: b.refs(in.Into)})
		}
	}
}

func (b *builder) addFuncs(img *size.Image) {
	for i, callers := range img.Callers() {
		f := &img.Funcs[i]
		out := function{
			Name: b.text(f.Name), Index: f.Index, Signature: b.text(f.Detail), Flags: f.Flags, Callers: b.refs(callers),
			Sizes: [...]int{f.Bytes(), f.WasmBytes, f.CodeBytes, f.ConstantBytes, f.PatchedSites, f.FrameTableBytes, f.GCTableBytes, f.UnwindBytes, f.RetainedBytes},
		}
		if id, ok := b.identify(img, f); ok {
			out.Node = b.firsts[id]
		}
		for _, root := range img.Roots(f) {
			out.Roots = append(out.Roots, [2]ref{b.text(string(root.Kind)), b.text(root.String())})
		}
		b.Funcs = append(b.Funcs, out)
	}
}
