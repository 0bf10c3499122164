package size

import (
	"slices"

	"github.com/pithwasm/pith/internal/debuginfo/facts"
	"github.com/pithwasm/pith/internal/wasm"
)

// node is the outside world, a piece of code, or after those a constant table.
type node int32

const rootNode node = 0

func pieceNode(i int) node { return node(i + 1) }
func (n node) piece() int  { return int(n - 1) }

// graph says what keeps each piece of code in the image.
type graph struct {
	// calls has the direct calls of each piece, without repeats.
	calls [][]node
	// roots has the ways in which a piece is reached other than by a direct call.
	roots     [][]*Root
	dominator []node
	// order has each node after its dominator.
	order []node

	pieceAt map[uint32]node // by offset in the code
}

// Root is a way to reach a function other than a direct call.
type Root struct {
	Kind RootKind
	// Name is that of the export or the table.
	Name string
}

// RootKind tells roots apart. Reports print it.
type RootKind string

// The kinds of root.
const (
	FromExport RootKind = "export"
	FromStart  RootKind = "start"
	FromTable  RootKind = "table"
	// FromReference is for a ref.func, in code or in an initialiser.
	FromReference RootKind = "ref"
	// FromSnapshot is for any root that an image with a snapshot no longer tells from the others.
	FromSnapshot RootKind = "snapshot"
)

func (r Root) String() string {
	switch r.Kind {
	case FromExport:
		return "export " + r.Name
	case FromStart:
		return "the start function"
	case FromReference:
		return "a ref.func"
	case FromSnapshot:
		return "the snapshot, or what ran before it"
	}
	return r.Name
}

func (img *Image) calleeAt(s facts.Site) (node, bool) {
	if s.Kind != facts.ToPiece {
		return rootNode, false
	}
	n, ok := img.graph.pieceAt[s.Target]
	if p := img.fragmentAt(s); p != nil {
		ok = len(p.Sites) > 0
		if ok {
			n, ok = img.graph.pieceAt[p.Sites[0].Target]
		}
	}
	return n, ok
}

// fragmentAt returns the fragment or the entrance that a site leads to, or nil.
func (img *Image) fragmentAt(s facts.Site) *facts.Piece {
	if n, ok := img.graph.pieceAt[s.Target]; ok && s.Kind == facts.ToPiece {
		if p := &img.links.Pieces[n.piece()]; p.Role == facts.Fragment || p.Role == facts.Entrance {
			return p
		}
	}
	return nil
}

func (img *Image) buildGraph() {
	g, pieces := &img.graph, img.links.Pieces
	count := 1 + len(pieces) + len(img.links.Tables)
	g.calls, g.roots, g.pieceAt = make([][]node, count), make([][]*Root, count), make(map[uint32]node, len(pieces))
	for i, p := range pieces {
		g.pieceAt[p.Start] = pieceNode(i)
	}
	lastCaller := make([]node, count)
	for i, p := range pieces {
		from := pieceNode(i)
		for _, s := range p.Sites {
			if to, ok := img.calleeAt(s); ok && lastCaller[to] != from {
				g.calls[from], lastCaller[to] = append(g.calls[from], to), from
			}
		}
	}

	edges := slices.Clone(g.calls)
	edges[rootNode] = img.addOutsideRoots()
	img.addConstantTables(edges)
	g.dominator, g.order = dominatorsOf(edges)
	img.sumRetained()
}

func (img *Image) addRoot(f wasm.FuncIndex, root *Root) {
	g, n := &img.graph, img.Funcs[f].node
	if roots := g.roots[n]; n != rootNode && (len(roots) == 0 || roots[len(roots)-1] != root) {
		g.roots[n] = append(roots, root)
	}
}

// addOutsideRoots returns the code that the runtime can call, which stays whatever else goes.
func (img *Image) addOutsideRoots() []node {
	p := img.File.Program
	for _, e := range p.Exports {
		if e.Kind == wasm.ExternFunc {
			img.addRoot(wasm.FuncIndex(e.Index), &Root{FromExport, e.Name})
		}
	}
	if p.HasStart {
		img.addRoot(p.Start, &Root{Kind: FromStart})
	}
	for i, e := range p.Elems {
		root := &Root{FromTable, elemName(i)}
		if e.Mode == wasm.Active {
			root.Name = tableName(e.Table)
		}
		for _, f := range e.Funcs {
			img.addRoot(f, root)
		}
	}
	other := FromReference
	if p.Snapshot != nil {
		other = FromSnapshot
	}
	var outside []node
	for _, ref := range p.Funcs {
		if f := &img.Funcs[ref.Index]; f.Fate == Compiled {
			if len(img.graph.roots[f.node]) == 0 {
				img.addRoot(ref.Index, &Root{Kind: other})
			}
			outside = append(outside, f.node, img.graph.pieceAt[ref.Entry])
		}
	}
	return outside
}

// addConstantTables adds edges as the compiler sees them: an element of a constant table is kept
// by the calls through that table with its type, which all go through one stub.
func (img *Image) addConstantTables(edges [][]node) {
	pieces := img.links.Pieces
	for i, t := range img.links.Tables {
		table, stubs := pieceNode(len(pieces)+i), map[wasm.TypeIndex]node{}
		for k, p := range pieces {
			if p.Role == facts.IndirectCall && p.Index == uint32(t.Index) {
				n := pieceNode(k)
				stubs[p.Type], edges[n] = n, append(slices.Clip(edges[n]), table)
			}
		}
		root := &Root{FromTable, tableName(t.Index)}
		for _, f := range t.Funcs {
			from, called := stubs[img.outline.Funcs[f].Type]
			if !called {
				from = table // the linker still gives it an address
			}
			edges[from] = append(edges[from], img.Funcs[f].node)
			img.addRoot(f, root)
		}
	}
}

// Kept is a function, a stub or a table, with its bytes.
type Kept struct {
	Owner *Owner
	Bytes int
}

func (img *Image) kept(n node) Kept {
	if i := n.piece() - len(img.pieces); i >= 0 {
		t := img.links.Tables[i]
		return Kept{&Owner{Kind: Table, Name: tableName(t.Index), Index: int(t.Index)}, int(t.Size)}
	}
	o := img.pieces[n.piece()]
	if o.Func != nil {
		return Kept{o, o.Func.Bytes()}
	}
	return Kept{o, int(img.links.Pieces[n.piece()].Size)}
}

func (img *Image) sumRetained() {
	g := &img.graph
	retained := make([]int, len(g.calls))
	for _, n := range slices.Backward(g.order[1:]) {
		retained[n] += img.kept(n).Bytes
		retained[g.dominator[n]] += retained[n]
	}
	for i := range img.Funcs {
		if f := &img.Funcs[i]; f.node != rootNode {
			f.RetainedBytes = retained[f.node]
		}
	}
}

// Retained returns what would go if f went: itself, and all that it dominates.
func (img *Image) Retained(f *Func) []Kept {
	g := &img.graph
	var kept []Kept
	goes := make([]bool, len(g.calls))
	for _, n := range g.order[1:] {
		goes[n] = n == f.node || goes[g.dominator[n]]
		if goes[n] {
			kept = append(kept, img.kept(n))
		}
	}
	return kept
}
