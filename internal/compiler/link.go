package compiler

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/outline"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/compiler/target/amd64"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/wasm"
)

// linker lays out the code. It follows the references from the functions that escape, so what was
// wholly inlined or called only from dead code is left out, and stubs are made as they are needed.
type linker struct {
	plan    *plan.Plan
	program *image.Program
	maker   *amd64.Stubs
	meter   *budget.Meter

	compiled  []compiled
	fragments []outline.Fragment
	funcs     []*piece // by index; nil for those not needed
	stubs     map[amd64.Target]*piece
	entries   map[amd64.SignatureID]*piece
	// pieces lists all that is needed, in the order in which it was found.
	pieces []*piece

	// These have the offsets of the read-only data.
	tables    []uint32 // by index; unplaced for those not needed
	constants map[amd64.Constant]uint32
	size      uint64
}

// piece is a function or a stub.
type piece struct {
	amd64.Code
	kind        abi.CodeKind
	index       wasm.FuncIndex // of a function
	name        string         // of a stub
	start, data uint32
}

const unplaced = math.MaxUint32

// The memory of linking, and of then making an image and its debug file, in bytes.
const (
	pieceBytes     = 260
	stubBytes      = 260 // more
	refBytes       = 20
	safepointBytes = 64
	constantBytes  = 64
	// Each byte of code or data, and of frames, is copied so often.
	codeCopies, frameCopies = 2, 2
)

// newLinker finds all that is needed.
func newLinker(p *plan.Plan, funcs []compiled, fragments []outline.Fragment, meter *budget.Meter) *linker {
	program := &image.Program{ContextScratch: amd64.ContextScratch(p.Module)}
	l := &linker{
		meter: meter, plan: p, program: program, maker: amd64.NewStubs(p, program), compiled: funcs, fragments: fragments,
		funcs: make([]*piece, len(funcs)), tables: slices.Repeat([]uint32{unplaced}, len(p.Tables)),
		stubs: make(map[amd64.Target]*piece), entries: make(map[amd64.SignatureID]*piece),
		constants: make(map[amd64.Constant]uint32),
	}
	l.gather()
	return l
}

// linkedFuncs returns the functions that an image would have.
func linkedFuncs(p *plan.Plan, funcs []compiled, meter *budget.Meter) (linked []wasm.FuncIndex) {
	// Making stubs adds slots to a plan.
	for _, piece := range newLinker(p.Clone(), funcs, nil, meter).pieces {
		if piece.kind == abi.Function {
			linked = append(linked, piece.index)
		}
	}
	return linked
}

func link(p *plan.Plan, funcs []compiled, fragments []outline.Fragment, opts Options, meter *budget.Meter) (*Result, error) {
	l := newLinker(p, funcs, fragments, meter)
	program := l.program
	l.placeCode()
	l.placeData()
	if l.size > math.MaxInt32 {
		return nil, fmt.Errorf("%w: the module's machine code would be larger than 2 GiB, the limit for one image", limit.Err)
	}
	meter.Charge(codeCopies * int(l.size))
	l.write()
	p.Describe(program)
	for i := range program.Funcs {
		if f := &program.Funcs[i]; !p.Module.IsImportedFunc(f.Index) {
			f.Entry, f.Target = l.entry(f.Index).start, l.function(f.Index).start
		}
	}
	result := l.result()
	if opts.Links {
		result.Links = l.links()
	}
	return result, nil
}

func (l *linker) add(p *piece) *piece {
	if p.kind == abi.Function {
		l.meter.Charge(pieceBytes + frameCopies*len(l.compiled[p.index].frames))
	} else {
		l.meter.Charge(pieceBytes + stubBytes + 4*len(p.name) + p.Footprint())
	}
	l.meter.Charge(refBytes*len(p.Refs) + safepointBytes*len(p.Safepoints))
	l.pieces = append(l.pieces, p)
	return p
}

// piece returns the code for a target, and notes that it is needed.
func (l *linker) piece(t amd64.Target) *piece {
	if t.Kind == amd64.ToEntrance && l.plan.Funcs[t.Index()].Record == nil {
		t = amd64.CalleeTarget(ir.FuncCallee(wasm.FuncIndex(t.Index())))
	}
	if c := t.Callee(); t.Kind == amd64.ToCallee && c.Kind() == ir.CallFunc && !l.plan.Module.IsImportedFunc(c.Func()) {
		f := c.Func()
		if l.funcs[f] == nil {
			l.funcs[f] = l.add(&piece{Code: l.compiled[f].Code, kind: abi.Function, index: f})
		}
		return l.funcs[f]
	}
	if l.stubs[t] == nil && t.Kind == amd64.ToFragment {
		l.stubs[t] = l.add(&piece{Code: l.maker.Fragment(l.fragments[t.Index()]), kind: abi.Fragment, name: "outlined"})
	} else if l.stubs[t] == nil {
		code, kind, name := l.maker.Make(t)
		l.stubs[t] = l.add(&piece{Code: code, kind: kind, name: name})
	}
	return l.stubs[t]
}

// function returns where a table or a reference points.
func (l *linker) function(f wasm.FuncIndex) *piece {
	return l.piece(amd64.EntranceTarget(f))
}

func (l *linker) entry(f wasm.FuncIndex) *piece {
	id := l.maker.Signature(l.plan.Module.FuncType(f))
	if l.entries[id] == nil {
		l.entries[id] = l.add(&piece{Code: l.maker.Entry(id), kind: abi.Adapter, name: "entry" + l.maker.SignatureName(id)})
	}
	return l.entries[id]
}

func (l *linker) gather() {
	for i, f := range l.plan.Funcs {
		if index := wasm.FuncIndex(i); f.Escapes && !l.plan.Module.IsImportedFunc(index) {
			l.function(index)
			l.entry(index)
		}
	}
	for i := 0; i < len(l.pieces); i++ {
		for _, ref := range l.pieces[i].Refs {
			switch ref.Target.Kind {
			case amd64.ToConstant, amd64.ToData:
			case amd64.ToTable:
				l.gatherTable(wasm.TableIndex(ref.Target.Index()))
			default:
				l.piece(ref.Target)
			}
		}
	}
}

func (l *linker) gatherTable(index wasm.TableIndex) {
	if l.tables[index] != unplaced {
		return
	}
	l.tables[index] = 0
	for _, e := range l.plan.Tables[index].Elements {
		l.meter.Poll()
		if l.plan.Funcs[e.Func].Reachable {
			l.function(e.Func)
		}
	}
}

// reserve returns the offset of the next size bytes at the given alignment.
func (l *linker) reserve(size, align int) uint32 {
	start := (l.size + uint64(align) - 1) &^ uint64(align-1)
	l.size = start + uint64(size)
	return uint32(start)
}

func (l *linker) placeCode() {
	slices.SortStableFunc(l.pieces, func(p, q *piece) int {
		return cmp.Or(cmp.Compare(p.kind, q.kind), cmp.Compare(p.index, q.index))
	})
	for _, p := range l.pieces {
		p.start = l.reserve(len(p.Bytes), 1)
		if p.kind < abi.LeafStub {
			l.program.StubsStart = uint32(l.size)
		}
		if p.kind < abi.Adapter {
			l.program.AdaptersStart = uint32(l.size)
		}
		if p.kind < abi.Function {
			l.program.FunctionsStart = uint32(l.size)
		}
	}
	l.program.ConstantsStart = uint32(l.size)
}

// placeData puts the constants first, widest first, so that only the first needs padding.
func (l *linker) placeData() {
	for size := uint8(16); size >= 4; size /= 2 {
		for _, p := range l.pieces {
			for _, c := range p.Constants {
				if _, placed := l.constants[c]; c.Size == size && !placed {
					l.meter.Charge(constantBytes)
					l.constants[c] = l.reserve(int(size), int(size))
				}
			}
		}
	}
	for _, p := range l.pieces {
		p.data = l.reserve(len(p.Data), 1)
	}
	for i, offset := range l.tables {
		if offset != unplaced {
			l.tables[i] = l.reserve(int(l.maker.TableSize(wasm.TableIndex(i))), 1)
		}
	}
}

func (l *linker) write() {
	code := bytes.Repeat([]byte{amd64.Padding}, int(l.size))
	for _, p := range l.pieces {
		l.meter.Poll()
		copy(code[p.start:], p.Bytes)
		copy(code[p.data:], p.Data)
		for _, ref := range p.Refs {
			ref.Patch(code[p.start:], p.start, l.offsetOf(p, ref.Target))
		}
	}
	l.program.Safepoints = l.safepoints()
	for c, offset := range l.constants {
		copy(code[offset:], c.Bytes[:c.Size])
	}
	for i, offset := range l.tables {
		if offset == unplaced {
			continue
		}
		// No call has the type of an element that cannot be reached, so its offset is never read.
		l.maker.WriteTable(code[offset:], wasm.TableIndex(i), func(f wasm.FuncIndex) uint32 {
			l.meter.Poll()
			if !l.plan.Funcs[f].Reachable {
				return 0
			}
			return l.function(f).start
		})
	}
	l.program.Code = code
}

func (l *linker) safepoints() []byte {
	var all []frametable.Safepoint
	for _, p := range l.pieces {
		for _, s := range p.Safepoints {
			if s.Return += p.start; s.Pad != 0 {
				s.Pad += p.start
			}
			all = append(all, s)
		}
	}
	return frametable.EncodeSafepoints(all)
}

func (l *linker) offsetOf(from *piece, t amd64.Target) uint32 {
	switch t.Kind {
	case amd64.ToConstant:
		return l.constants[from.Constants[t.Index()]]
	case amd64.ToData:
		return from.data
	case amd64.ToTable:
		return l.tables[t.Index()]
	}
	return l.piece(t).start
}

func (l *linker) result() *Result {
	r := &Result{Program: l.program}
	for _, p := range l.pieces {
		if size := uint32(len(p.Bytes)); p.kind == abi.Function {
			r.Funcs = append(r.Funcs, Func{p.index, p.start, size, l.compiled[p.index].frames})
		} else if p.kind == abi.Fragment && len(r.Stubs) > 0 {
			r.Stubs[0].Size += size // Fragments come first, and one name does for all.
		} else {
			r.Stubs = append(r.Stubs, Stub{p.name, p.kind, p.start, size})
		}
	}
	return r
}
