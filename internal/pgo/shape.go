package pgo

import (
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/wasm"
)

// A Shape is a hash of a function's body, less what a linker changes when something else in the program has: the
// indexes of functions, types and globals, and numbers that may be addresses. So a profile outlives small changes.
type Shape uint64

// leastAddress is where linkers start to put data.
const leastAddress = 1024

// A survey is what a function needs in order to be counted, or to be found in a profile.
type survey struct {
	shape Shape
	// end is the place after its last instruction, and tables has that of each call_indirect.
	end    Place
	tables []wasm.TableIndex
}

func (s *Shape) add(n uint64) {
	const golden = 0x9e3779b97f4a7c15
	mixed := (uint64(*s) ^ n) * golden
	*s = Shape(mixed ^ mixed>>29 + 1)
}

// surveyAll takes the bodies as they come. What is wrong with one is for the validator to find.
func surveyAll(m *wasm.Module, meter *budget.Meter) []survey {
	all := make([]survey, len(m.Bodies))
	var r wasm.Reader
	for i := range all {
		s, f := &all[i], wasm.FuncIndex(m.Imported[wasm.ExternFunc])+wasm.FuncIndex(i)
		s.end = Start()
		s.shape.add(uint64(len(m.FuncType(f).Params)))
		for err := r.ResetBody(m, f); err == nil && r.More(); {
			meter.Poll()
			var in *wasm.Instr
			if in, err = r.Next(); err == nil {
				s.add(in)
			}
		}
	}
	return all
}

func (s *survey) add(in *wasm.Instr) {
	s.end.Pass(in)
	s.shape.add(uint64(in.Op))
	switch op := in.Op; {
	case op == wasm.OpCallIndirect:
		s.tables = append(s.tables, wasm.TableIndex(in.Index2))
	case op == wasm.OpBrTable:
		for _, depth := range in.Targets {
			s.shape.add(uint64(depth))
		}
		fallthrough
	case op == wasm.OpBr, Forks(op), op >= wasm.OpLocalGet && op <= wasm.OpLocalTee:
		s.shape.add(uint64(in.Index))
	case op == wasm.OpF32Const, op == wasm.OpF64Const, in.Imm < leastAddress:
		s.shape.add(in.Imm)
	}
}

// staticElements returns what the active segments put in a table, as far as that is known before it runs.
func staticElements(m *wasm.Module, table wasm.TableIndex) map[uint32]wasm.FuncIndex {
	elements := make(map[uint32]wasm.FuncIndex)
	for i := range m.Elems {
		e := &m.Elems[i]
		if e.Mode != wasm.Active || e.Table != table {
			continue
		}
		var r wasm.Reader
		r.ResetExpr(e.Offset)
		if in, err := r.Next(); err == nil && in.Op == wasm.OpI32Const {
			for j, f := range e.Funcs {
				elements[uint32(in.Imm)+uint32(j)] = f
			}
		}
	}
	return elements
}
