package plan

import "github.com/pithwasm/pith/internal/wasm"

// findReachable marks the functions that can run. An element of a constant table can only if
// some reachable function calls through that table with its type.
func (b *builder) findReachable() {
	b.markRoots()
	unreached := make(map[wasm.IndirectCall][]wasm.FuncIndex)
	for i, t := range b.Tables {
		for _, e := range t.Elements {
			b.meter.Poll()
			key := wasm.IndirectCall{Table: wasm.TableIndex(i), Type: b.TypeOf(e.Func)}
			unreached[key] = append(unreached[key], e.Func)
		}
	}
	for len(b.work) > 0 {
		f := b.work[len(b.work)-1]
		b.work = b.work[:len(b.work)-1]
		s := b.summary(f)
		b.Funcs[f].NoReturn = !s.Returns
		for _, callee := range s.Calls {
			b.Funcs[callee].calls++
			b.reach(callee)
		}
		for _, ref := range s.Refs {
			b.escape(ref)
		}
		for _, call := range s.Indirect {
			call.Type = b.Module.CanonicalType(call.Type)
			for _, callee := range unreached[call] {
				b.reach(callee)
			}
			delete(unreached, call)
		}
	}
}

func (b *builder) markRoots() {
	m := b.Module
	if m.HasStart {
		b.escape(m.Start)
	}
	for _, e := range m.Exports {
		if e.Kind == wasm.ExternFunc {
			b.escape(wasm.FuncIndex(e.Index))
		}
	}
	for _, g := range m.Globals {
		b.escapeFrom(g.Init)
	}
	for _, t := range m.Tables {
		b.escapeFrom(t.Init)
	}
	for i := range m.Elems {
		if e := &m.Elems[i]; b.keepsElem(e) {
			for _, f := range e.Funcs {
				b.escape(f)
			}
			for _, expr := range e.Exprs {
				b.escapeFrom(expr)
			}
		}
	}
}

func (b *builder) escapeFrom(e wasm.ConstExpr) {
	var r wasm.Reader
	for r.ResetExpr(e); r.More(); {
		in, err := r.Next()
		if err != nil {
			return
		}
		if in.Op == wasm.OpRefFunc {
			b.escape(wasm.FuncIndex(in.Index))
		}
	}
}

func (b *builder) escape(f wasm.FuncIndex) {
	b.Funcs[f].Escapes = true
	b.reach(f)
}

func (b *builder) reach(f wasm.FuncIndex) {
	b.meter.Poll()
	if !b.Funcs[f].Reachable && !b.Module.IsImportedFunc(f) {
		b.work = append(b.work, f)
	}
	b.Funcs[f].Reachable = true
}

// TypeOf returns the canonical type of function f.
func (p *Plan) TypeOf(f wasm.FuncIndex) wasm.TypeIndex {
	return p.Module.CanonicalType(p.Module.Funcs[f])
}
