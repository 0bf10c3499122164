package link

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/wasm"
)

// compiledFunc returns the function of the module that s names, if it names one and not a stub.
func compiledFunc(p *plan.Plan, s Symbol) (f wasm.FuncIndex, ok bool) {
	f = wasm.FuncIndex(s.Index())
	isFunc := s.Kind() == Callee && s.Callee().Kind() == ir.CallFunc
	return f, isFunc && !p.Module.IsImportedFunc(f)
}

// resolve returns the function itself for the entrance of one that needs none.
func resolve(p *plan.Plan, s Symbol) Symbol {
	if s.Kind() == Entrance && p.Funcs[s.Index()].Record == nil {
		return FuncSymbol(wasm.FuncIndex(s.Index()))
	}
	return s
}

// roots returns the compiled functions that can be called from outside the image.
func roots(p *plan.Plan) (funcs []wasm.FuncIndex) {
	for f := range wasm.FuncIndex(len(p.Funcs)) {
		if p.Funcs[f].Escapes && !p.Module.IsImportedFunc(f) {
			funcs = append(funcs, f)
		}
	}
	return funcs
}

// callable returns the elements of a constant table that a call can reach.
func callable(p *plan.Plan, table wasm.TableIndex) (funcs []wasm.FuncIndex) {
	for _, e := range p.Tables[table].Elements {
		if p.Funcs[e.Func].Reachable {
			funcs = append(funcs, e.Func)
		}
	}
	return funcs
}

// Needed marks, by index, the functions that [Link] may ask for, as far as the code that has been added shows.
type Needed []bool

// NewNeeded starts with those that a reference or a table can lead to.
func NewNeeded(p *plan.Plan) Needed {
	n := make(Needed, len(p.Funcs))
	for _, f := range roots(p) {
		n[f] = true
	}
	for table := range wasm.TableIndex(len(p.Tables)) {
		for _, f := range callable(p, table) {
			n[f] = true
		}
	}
	return n
}

// Add marks those that a function's code names.
func (n Needed) Add(relocs []Reloc) {
	for _, r := range relocs {
		if r.To.Kind() == Entrance || r.To.Kind() == Callee && r.To.Callee().Kind() == ir.CallFunc {
			n[r.To.Index()] = true
		}
	}
}

// Kept reports, by index, which functions [Link] would keep. It goes by what stubs declare, so it makes
// none, and leaves the plan alone.
func Kept(p *plan.Plan, funcs []Compiled, maker Stubs, meter *budget.Meter) []bool {
	kept, seen := make([]bool, len(funcs)), make(map[Symbol]bool)
	var work []Symbol
	reach := func(s Symbol) {
		s = resolve(p, s)
		if s.Kind() != OwnConstant && s.Kind() != OwnData && !seen[s] {
			meter.Charge(seenBytes)
			seen[s], work = true, append(work, s)
		}
	}
	for _, f := range roots(p) {
		reach(EntranceSymbol(f))
	}
	for i := 0; i < len(work); i++ {
		switch f, isFunc := compiledFunc(p, work[i]); {
		case isFunc:
			kept[f] = true
			for _, r := range funcs[f].Relocs {
				reach(r.To)
			}
		case work[i].Kind() == Table:
			for _, f := range callable(p, wasm.TableIndex(work[i].Index())) {
				reach(EntranceSymbol(f))
			}
		default:
			for _, s := range maker.Needs(work[i]).Symbols {
				reach(s)
			}
		}
	}
	return kept
}

// seenBytes is the memory that Kept takes for a symbol.
const seenBytes = 56

func (l *linker) gather() {
	for _, f := range roots(l.Plan) {
		l.function(f)
		l.entry(f)
	}
	for i := 0; i < len(l.pieces); i++ {
		for _, r := range l.pieces[i].Relocs {
			switch r.To.Kind() {
			case OwnConstant, OwnData:
			case Table:
				l.gatherTable(wasm.TableIndex(r.To.Index()))
			default:
				l.piece(r.To)
			}
		}
	}
}

func (l *linker) gatherTable(index wasm.TableIndex) {
	if l.tables[index] != unplaced {
		return
	}
	l.tables[index] = 0
	for _, f := range callable(l.Plan, index) {
		l.meter.Poll()
		l.function(f)
	}
}

// function returns where a table or a reference points.
func (l *linker) function(f wasm.FuncIndex) *piece { return l.piece(EntranceSymbol(f)) }

func (l *linker) entry(f wasm.FuncIndex) *piece { return l.piece(l.Stubs.Entry(f)) }

// piece returns the code for a symbol, and notes that it is needed.
func (l *linker) piece(s Symbol) *piece {
	s = resolve(l.Plan, s)
	if f, ok := compiledFunc(l.Plan, s); ok {
		if l.funcs[f] == nil {
			l.meter.Charge(pieceBytes + frameCopies*len(l.Funcs[f].Frames))
			l.funcs[f] = l.add(&piece{Code: l.Funcs[f].Code, symbol: s, kind: abi.Function, index: f})
		}
		return l.funcs[f]
	}
	if l.stubs[s] == nil {
		l.slots.assign(l.Plan, l.Stubs.Needs(s))
		code, kind, name := l.Stubs.Make(s, &l.slots)
		l.meter.Charge(pieceBytes + stubBytes + 4*len(name) + code.Footprint())
		l.stubs[s] = l.add(&piece{Code: code, symbol: s, kind: kind, name: name})
	}
	return l.stubs[s]
}

func (l *linker) add(p *piece) *piece {
	l.meter.Charge(relocBytes*len(p.Relocs) + safepointBytes*len(p.Safepoints))
	l.pieces = append(l.pieces, p)
	return p
}
