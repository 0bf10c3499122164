// Package link makes an image's code from compiled functions. It knows no target but through a [Format],
// and makes no instruction itself.
//
// It follows the relocations from the functions that escape, so what was wholly inlined or called only
// from dead code is left out. A stub is made when it is first needed, once the linker has given it the
// slots in the context that it asks for. The code is then placed in the order of abi.CodeKind, followed
// by constants, jump tables and constant tables, and every relocation is patched. Calls that would not reach
// go through veneers.
package link

import (
	"fmt"
	"math"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/wasm"
)

// Input is what is to be linked.
type Input struct {
	Plan *plan.Plan
	// Funcs has, by index, at least the functions that are [Needed] and not imported.
	Funcs  []Compiled
	Stubs  Stubs
	Format *Format
}

// Compiled is a function that is ready to be linked.
type Compiled struct {
	Code
	Frames frametable.Packed
}

// Output is a linked module.
type Output struct {
	Program *image.Program
	// Funcs and Stubs are in the order of their addresses.
	Funcs []Func
	Stubs []Stub
	// Links is an encoded facts.Links.
	Links []byte
}

// Func is a compiled function, at its offset in the program's code.
type Func struct {
	Index       wasm.FuncIndex
	Start, Size uint32
	Frames      frametable.Packed
}

// Stub is a piece of code that belongs to no function of the module.
type Stub struct {
	Name        string
	Kind        abi.CodeKind
	Start, Size uint32
}

type linker struct {
	Input
	program *image.Program
	meter   *budget.Meter
	slots   Slots

	funcs []*piece // by index; nil for those not needed
	stubs map[Symbol]*piece
	// pieces lists all that is needed, in the order in which it was found.
	pieces []*piece
	// islands is nil unless a call needs a veneer. Each pass over a group's calls is a visit.
	islands []*island
	visit   uint32

	// gap is the padding before the first piece.
	gap uint32

	// These have the offsets of the read-only data.
	tables    []uint32 // by index; unplaced for those not needed
	constants map[Constant]uint32
	size      uint64
}

// piece is a function or a stub.
type piece struct {
	Code
	symbol      Symbol
	kind        abi.CodeKind
	index       wasm.FuncIndex // of a function
	name        string         // of a stub
	start, data uint32
	// island is the one that follows it, if any.
	island *island
	veneer islandMark
}

const unplaced = math.MaxUint32

// The memory of linking, and of then making an image and its debug file, in bytes.
const (
	pieceBytes     = 276
	stubBytes      = 260 // more
	relocBytes     = 20
	safepointBytes = 64
	constantBytes  = 64
	// Each byte of code or data, and of frames, is copied so often.
	codeCopies, frameCopies = 2, 2
)

// Link links a module, and adds to its plan the slots that stubs need. It fills in Output.Links only if asked.
func Link(in Input, withLinks bool, meter *budget.Meter) (*Output, error) {
	p, program := in.Plan, new(image.Program)
	l := &linker{
		Input: in, meter: meter, program: program,
		funcs: make([]*piece, len(in.Funcs)), tables: slices.Repeat([]uint32{unplaced}, len(p.Tables)),
		stubs: make(map[Symbol]*piece), constants: make(map[Constant]uint32),
	}
	l.gather()
	if err := l.checkLengths(); err != nil {
		return nil, err
	}
	l.sortPieces()
	if l.placeCode(); l.size <= math.MaxInt32 {
		l.placeVeneers()
	}
	l.moveGapToFront()
	l.placeData()
	if l.size > math.MaxInt32 {
		return nil, fmt.Errorf("%w: the module's machine code would be larger than 2 GiB, the limit for one image", limit.Err)
	}
	meter.Charge(codeCopies * int(l.size))
	if err := l.write(); err != nil {
		return nil, err
	}
	p.Describe(program)
	program.Services = l.slots.services
	for i := range program.Funcs {
		if f := &program.Funcs[i]; !p.Module.IsImportedFunc(f.Index) {
			f.Entry, f.Target = l.entry(f.Index).start, l.function(f.Index).start
		}
	}
	out := l.output()
	if withLinks {
		out.Links = l.links()
	}
	return out, nil
}

func (l *linker) checkLengths() error {
	most := l.Format.MaxFunc
	for _, p := range l.pieces {
		if p.kind == abi.Function && len(p.Bytes) == 0 {
			return fmt.Errorf("internal error in Pith: function %d is called, but was not compiled", p.index)
		}
		if most != 0 && p.kind == abi.Function && len(p.Bytes) > most {
			return fmt.Errorf("%w: function %d would have %d bytes of machine code, and the limit for this target is %d: split it up",
				limit.Err, p.index, len(p.Bytes), most)
		}
	}
	return nil
}

func (l *linker) output() *Output {
	out := &Output{Program: l.program}
	for _, p := range l.pieces {
		switch size := uint32(len(p.Bytes)); {
		case p.kind == abi.Function:
			out.Funcs = append(out.Funcs, Func{p.index, p.start, size, l.Funcs[p.index].Frames})
		case p.kind == abi.Fragment && len(out.Stubs) > 0 && out.Stubs[len(out.Stubs)-1].Kind == abi.Fragment:
			out.Stubs[len(out.Stubs)-1].Size += size // Fragments come first, and one name does for all.
		default:
			out.Stubs = append(out.Stubs, Stub{p.name, p.kind, p.start, size})
		}
		if p.island != nil {
			out.Stubs = l.appendIsland(out.Stubs, p.island)
		}
	}
	return out
}
