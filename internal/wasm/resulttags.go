package wasm

import "slices"

// checkResultTags settles a conflict: WebAssembly 3.0 forbids a tag with results, and stack
// switching needs them. A module is read by the proposal's rule only if it can take part in a switch:
// it has a continuation type, it suspends, or it offers a tag to others.
func (d *decoder) checkResultTags() {
	m := d.m
	if d.err != nil || d.resultTag == 0 ||
		slices.ContainsFunc(m.Types, func(t SubType) bool { return t.Form == FormCont }) ||
		slices.ContainsFunc(m.Exports, func(e Export) bool { return e.Kind == ExternTag }) || d.suspends() {
		return
	}
	d.failAt(d.resultTag, "non-empty tag result type, in a module that does not switch stacks")
}

// suspends reports whether any function has a suspend instruction. Validation reports bad bodies.
func (d *decoder) suspends() bool {
	m := d.m
	var r Reader
	for f := FuncIndex(m.Imported[ExternFunc]); int(f) < len(m.Funcs); f++ {
		d.meter.Poll()
		for err := r.ResetBody(m, f); err == nil && r.More(); {
			var in *Instr
			if in, err = r.Next(); err == nil && in.Op == OpSuspend {
				return true
			}
		}
	}
	return false
}
