package size

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pithwasm/pith/internal/debuginfo/facts"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/size/symbol"
	"github.com/pithwasm/pith/internal/wasm"
)

// Func is a function of the module.
type Func struct {
	// Owner has its index, its signature, and its name, which is "$f12" if it is Unnamed.
	Owner
	symbol.Symbol
	Unnamed bool
	// Module names its core module, in a component.
	Module string
	Fate   Fate
	Flags  []Flag
	// InlinedInto lists the functions that Pith copied it into.
	InlinedInto []*Func
	// Shape takes in those of the functions that were inlined.
	Shape facts.Shape

	WasmBytes, CodeBytes int
	// ConstantBytes is for its jump tables, and the constants that no other code reads.
	ConstantBytes int
	// FrameTableBytes is its share of the image's table, and UnwindBytes is in the debug file.
	FrameTableBytes, UnwindBytes int
	// GCTableBytes is its share of the GC and handler tables.
	GCTableBytes int
	PatchedSites int
	// RetainedBytes is its Bytes, and those of all the code that only it leads to.
	RetainedBytes int

	// node stands for its code, or for the stub that calls an import. It is rootNode if there is none.
	node node
	// frames is its place in the full frame table.
	frames int
}

// Fate says what became of a function. Reports print it.
type Fate string

// The fates.
const (
	Compiled Fate = "compiled"
	Imported Fate = "imported"
	// Inlined is for a function that has no code but its copies in others.
	Inlined Fate = "inlined"
	// Unreachable is for one that nothing can call, or only code that optimising removed.
	Unreachable Fate = "unreachable"
)

// Flag is a property of a function. Reports print it.
type Flag string

// The flags, other than the kinds of the roots that lead straight to a function.
const (
	Leaf        Flag = "leaf" // it makes no call
	NoReturn    Flag = "noreturn"
	Recursive   Flag = "recursive" // it calls itself
	AlsoInlined Flag = "inlined"
	NeverRan    Flag = "never-ran" // by the profile that guided the build
)

// Bytes returns all the bytes of the image that are charged to f.
func (f *Func) Bytes() int {
	return f.CodeBytes + f.ConstantBytes + f.FrameTableBytes + f.GCTableBytes
}

func (img *Image) describeFuncs() {
	img.Funcs = make([]Func, len(img.outline.Funcs))
	for i, fact := range img.outline.Funcs {
		f := &img.Funcs[i]
		f.Owner = Owner{Function, fact.Name, i, img.outline.Types[fact.Type], f}
		f.Fate, f.Shape, f.WasmBytes = Unreachable, fact.Shape, int(fact.Size)
	}
	for _, im := range img.File.Program.Imports {
		if im.Kind == wasm.ExternFunc {
			img.Funcs[im.Index].Fate = Imported
		}
	}
	for i, p := range img.links.Pieces {
		if p.Role == facts.Function || p.Role == facts.ImportCall {
			img.Funcs[p.Index].node = pieceNode(i)
		}
		if p.Role == facts.Function {
			f := &img.Funcs[p.Index]
			f.Fate, f.Name = Compiled, img.Debug.Source.FuncName(wasm.FuncIndex(p.Index))
			f.CodeBytes, f.ConstantBytes, f.PatchedSites = int(p.Size), int(p.JumpTables.Size), len(p.Sites)
		}
	}
	for i := range img.Funcs {
		f := &img.Funcs[i]
		own := wasm.FuncIndex(i)
		if m := img.Debug.Modules.OfFunc(own); m != nil {
			f.Module, own = m.Name, own-m.FirstFunc+m.OwnFirstFunc
		}
		f.Unnamed = f.Name == ""
		if f.Unnamed {
			f.Name = f.Module + "$f" + strconv.Itoa(int(own))
		}
		f.Symbol = symbol.Parse(f.Name)
	}
	img.readFrames()
	img.readSafepoints()
}

func (img *Image) readSafepoints() {
	pieces := img.links.Pieces
	for ret, bytes := range frametable.Safepoints(img.File.Program.Safepoints).Shares() {
		for len(pieces) > 0 && pieces[0].Start+pieces[0].Size < ret {
			pieces = pieces[1:]
		}
		if len(pieces) > 0 && pieces[0].Role == facts.Function {
			img.Funcs[pieces[0].Index].GCTableBytes += bytes
		}
	}
}

// readFrames finds what the frame tables say of each function.
func (img *Image) readFrames() {
	compact, _ := frametable.ReadCompact(img.File.Frames) // the checksum has vouched for it
	shares := compact.Shares(img.Debug.Frames)
	var bits uint64
	i := -1
	for _, frames := range img.Debug.Frames.All() {
		i++
		if int(frames.Index) >= len(img.Funcs) {
			continue
		}
		// A byte that two functions share goes to the one that ends it.
		f := &img.Funcs[frames.Index]
		f.FrameTableBytes, bits = int((bits+shares[i])/8-bits/8), bits+shares[i]
		f.frames, f.UnwindBytes = i, img.Debug.UnwindBytes(frames)
		for _, in := range frames.Inlines {
			if int(in.Callee) >= len(img.Funcs) {
				continue
			}
			callee := &img.Funcs[in.Callee]
			f.Shape = f.Shape.With(uint64(img.outline.Funcs[in.Callee].Shape))
			if n := len(callee.InlinedInto); n == 0 || callee.InlinedInto[n-1] != f {
				callee.InlinedInto = append(callee.InlinedInto, f)
			}
			if callee.Fate == Unreachable {
				callee.Fate = Inlined
			}
		}
	}
}

func (img *Image) flagFuncs() {
	for i := range img.Funcs {
		f := &img.Funcs[i]
		if f.Fate != Compiled {
			continue
		}
		flag := func(set bool, flag Flag) {
			if set && !slices.Contains(f.Flags, flag) {
				f.Flags = append(f.Flags, flag)
			}
		}
		for _, root := range img.graph.roots[f.node] {
			flag(true, Flag(root.Kind))
		}
		flag(len(img.graph.calls[f.node]) == 0, Leaf)
		flag(img.links.Funcs[i]&facts.NoReturn != 0, NoReturn)
		flag(slices.Contains(img.graph.calls[f.node], f.node), Recursive)
		flag(img.links.Funcs[i]&facts.NeverRan != 0, NeverRan)
		flag(len(f.InlinedInto) > 0, AlsoInlined)
	}
}

// Fingerprint is equal for functions whose code is identical apart from its patched sites.
type Fingerprint [sha256.Size]byte

// Fingerprints returns that of each compiled function, by index. It takes in the function's jump
// tables, the values of the constants that it reads, and the fragments that it calls.
func (img *Image) Fingerprints() []Fingerprint {
	code, unlink := img.File.Program.Code, img.File.Target.Processor().Unlink
	prints := make([]Fingerprint, len(img.Funcs))
	var b []byte
	for _, p := range img.links.Pieces {
		if p.Role != facts.Function {
			continue
		}
		b = append(append(b[:0], code[p.Start:][:p.Size]...), code[p.JumpTables.Start:][:p.JumpTables.Size]...)
		for _, s := range p.Sites {
			unlink(b[s.At:p.Size])
			// This keeps a site apart from a constant of zero.
			b = append(binary.LittleEndian.AppendUint32(b, s.At), byte(s.Kind))
			if i, ok := img.constantAt(s); ok {
				b = append(b, code[s.Target:][:img.links.Constants[i].Size]...)
			} else if shared := img.fragmentAt(s); shared != nil {
				b = append(b, code[shared.Start:][:int(shared.Size)-facts.SiteSize*len(shared.Sites)]...)
			}
		}
		prints[p.Index] = sha256.Sum256(b)
	}
	return prints
}

// constantAt returns the number of the constant that a site reads, if it reads one.
func (img *Image) constantAt(s facts.Site) (int, bool) {
	if s.Kind != facts.ToConstant {
		return 0, false
	}
	return slices.BinarySearchFunc(img.links.Constants, s.Target, func(c facts.Extent, at uint32) int { return cmp.Compare(c.Start, at) })
}

// Callees returns the name of what a compiled function calls at each of its calls, or "" for itself.
func (img *Image) Callees(f *Func) []string {
	var names []string
	for _, s := range img.links.Pieces[f.node.piece()].Sites {
		if n, ok := img.calleeAt(s); ok && n == f.node {
			names = append(names, "")
		} else if ok {
			names = append(names, img.pieces[n.piece()].Name)
		}
	}
	return names
}

// maxCandidates is how many functions an error offers.
const maxCandidates = 10

// FindFunc returns the function that a user means by an index, a name, the name of an export or
// an import, or a part of a name.
func (img *Image) FindFunc(text string) (*Func, error) {
	index, err := strconv.Atoi(strings.TrimPrefix(text, "$f"))
	isIndex := err == nil
	linked := map[int]bool{}
	for _, e := range img.File.Program.Exports {
		if e.Kind == wasm.ExternFunc && e.Name == text {
			linked[int(e.Index)] = true
		}
	}
	for _, im := range img.File.Program.Imports {
		if im.Kind == wasm.ExternFunc && (im.Name == text || im.Module+"."+im.Name == text) {
			linked[int(im.Index)] = true
		}
	}
	for _, matches := range []func(*Func) bool{
		func(f *Func) bool { return isIndex && f.Index == index },
		func(f *Func) bool { return f.Name == text },
		func(f *Func) bool { return linked[f.Index] },
		func(f *Func) bool { return f.Stable == text || f.Generic == text },
		func(f *Func) bool { return !isIndex && strings.Contains(f.Name, text) },
	} {
		var found []*Func
		for i := range img.Funcs {
			if matches(&img.Funcs[i]) {
				found = append(found, &img.Funcs[i])
			}
		}
		if len(found) == 1 {
			return found[0], nil
		} else if len(found) > 1 {
			return nil, ambiguous(text, found)
		}
	}
	return nil, fmt.Errorf("%s has no function %q among its %d; \"pith size --by function --filter REGEXP\" lists them", img.Path, text, len(img.Funcs))
}

func ambiguous(text string, found []*Func) error {
	slices.SortStableFunc(found, func(f, g *Func) int { return cmp.Compare(g.Bytes(), f.Bytes()) })
	var list strings.Builder
	for _, f := range found[:min(len(found), maxCandidates)] {
		fmt.Fprintf(&list, "\n  %d: %q, %d bytes", f.Index, f.Name, f.Bytes())
	}
	return fmt.Errorf("%d functions match %q; give the index of one, such as:%s", len(found), text, &list)
}
