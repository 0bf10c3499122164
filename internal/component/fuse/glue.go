package fuse

import (
	"cmp"

	"github.com/pithwasm/pith/internal/component/decode"
	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/wasm"
)

// gluing is the state of writing the glue. Each function is written when it is first needed.
type gluing struct {
	glueStart int
	names     wasm.NameMap
	// throws is set if any module has a tag.
	throws      bool
	branchTable uint32

	// flags has the global of each, from firstFlag on.
	flags     map[flag]uint32
	firstFlag uint32

	funcs     map[coreItem]wasm.FuncIndex
	lifts     map[*function]manifest.Lift
	sides     map[side]uint32
	confined  map[confinement]wasm.FuncIndex
	checkers  map[uint32]wasm.FuncIndex
	transfers map[transferKey]wasm.FuncIndex
}

// A flag is a global that is set while an instance is in a call, or while it may not make one.
type flag struct {
	instance *instance
	entered  bool
}

func (f *fuser) flag(which flag) uint32 {
	return cached(&f.flags, which, func() uint32 { return f.firstFlag + uint32(len(f.flags)) })
}

// funcIndex returns the function by which the trunk calls a core function.
func (f *fuser) funcIndex(it coreItem) wasm.FuncIndex {
	if it.canon == nil && !it.owner.isBranch {
		return wasm.FuncIndex(it.owner.Spaces[wasm.ExternFunc][it.index])
	}
	return cached(&f.funcs, it, func() wasm.FuncIndex {
		switch c := it.canon; {
		case c == nil:
			return f.forward(it)
		case c.op != decode.OpLower:
			return f.builtin(c)
		case c.callee.isHost():
			return f.lowerHost(c)
		default:
			return f.lowerGuest(c)
		}
	})
}

func (f *fuser) checkMayLeave(w *code, inst *instance) {
	w.op(wasm.OpGlobalGet, f.flag(flag{instance: inst}))
	w.failIf(manifest.CannotLeave)
}

// entering returns the flags of the instances that a call enters: the callee and those around it, up to one
// that is around the caller too. The runtime keeps that of the outermost, so from the host, caller is nil.
func (f *fuser) entering(caller, callee *instance) (flags []uint32) {
	around := map[*instance]bool{}
	for ; caller != nil; caller = caller.parent {
		f.work(1)
		around[caller] = true
	}
	for ; callee.parent != nil && !around[callee]; callee = callee.parent {
		f.work(1)
		flags = append(flags, f.flag(flag{callee, true}))
	}
	return flags
}

// within writes what happens between entering instances and leaving them. No exception gets out of it.
func (f *fuser) within(w *code, flags []uint32, inside func()) {
	const catchAll = 2
	for _, g := range flags {
		w.op(wasm.OpGlobalGet, g)
		w.failIf(manifest.CannotEnter)
		w.setGlobal(g, 1)
	}
	if f.throws {
		w.op(wasm.OpBlock, emptyBlock)
		w.op(wasm.OpBlock, emptyBlock)
		w.op(wasm.OpTryTable, emptyBlock, 1, catchAll, 0)
	}
	inside()
	if f.throws {
		w.op(wasm.OpBr, 2)
		w.ops(wasm.OpEnd, wasm.OpEnd)
		w.fail(manifest.Exception)
		w.op(wasm.OpEnd)
	}
	for _, g := range flags {
		w.setGlobal(g, 0)
	}
}

type confinement struct {
	instance *instance
	callee   coreItem
}

// confine returns a function that calls a realloc or a post-return, during which its instance may not call out.
func (f *fuser) confine(name string, inst *instance, callee coreItem) wasm.FuncIndex {
	return cached(&f.confined, confinement{inst, callee}, func() wasm.FuncIndex {
		target, blocked := f.funcIndex(callee), f.flag(flag{instance: inst})
		return f.write(name, f.file.CoreTypes.Type(f.out.Funcs[target]).Func, func(w *code) {
			w.setGlobal(blocked, 1)
			w.getParams()
			w.call(target)
			w.setGlobal(blocked, 0)
		})
	})
}

func (f *fuser) realloc(s side) wasm.FuncIndex { return f.confine("realloc", s.instance, s.realloc) }

func (f *fuser) postReturn(fn *function) wasm.FuncIndex {
	return f.confine("post-return", fn.side.instance, fn.postReturn)
}

// sideIndex returns the place of s in the manifest.
func (f *fuser) sideIndex(s side) uint32 {
	return cached(&f.sides, s, func() uint32 {
		described := manifest.Side{Instance: s.instance.number, Encoding: s.encoding}
		if s.memory.owner != nil {
			described.Memory = f.export(wasm.ExternMemory, f.memories[s.memory])
		}
		if s.realloc != (coreItem{}) {
			described.Realloc = f.exportFunc(f.realloc(s))
		}
		f.manifest.Sides = append(f.manifest.Sides, described)
		return uint32(len(f.manifest.Sides) - 1)
	})
}

// lowerHost leaves the values to the runtime, which makes Go's of them.
func (f *fuser) lowerHost(c *canon) wasm.FuncIndex {
	return f.write("lower "+c.callee.name, c.typ.Lowered(), func(w *code) {
		f.checkMayLeave(w, c.side.instance)
		w.getParams()
		w.call(c.hostCall)
	})
}

// lowerGuest writes a call from one component instance to another: a lower and a lift in one.
func (f *fuser) lowerGuest(c *canon) wasm.FuncIndex {
	callee, core := c.callee, c.typ.Lowered()
	return f.write("lower "+cmp.Or(callee.name, "func"), core, func(w *code) {
		var result []local
		for _, t := range core.Results {
			result = append(result, w.newLocal(t))
		}
		f.checkMayLeave(w, c.side.instance)
		f.within(w, f.entering(c.side.instance, callee.side.instance), func() {
			lends := c.typ.Traits&wit.HasBorrow != 0
			if lends {
				w.intrinsic(manifest.BeginLoans)
			}
			f.passArguments(w, c.typ, route{c.side, callee.side})
			w.call(f.funcIndex(callee.core))
			var returned []local
			for _, t := range c.typ.Lifted().Results {
				returned = append(returned, w.keep(t))
			}
			if lends {
				w.intrinsic(manifest.EndLoans)
			}
			f.passResult(w, c.typ, route{callee.side, c.side}, returned, result)
			if callee.postReturn != (coreItem{}) {
				w.get(returned...)
				w.call(f.postReturn(callee))
			}
		})
		w.get(result...)
	})
}

// passArguments pushes the callee's arguments.
func (f *fuser) passArguments(w *code, t *wit.Type, r route) {
	if !t.ParamsInMemory() {
		f.passFields(w, t, r)
		return
	}
	size := func() { w.constants(t.Size) }
	f.checkRange(w, r.from, 0, size, t.Align, manifest.Unaligned)
	to := f.allocate(w, r.to, size, t.Align)
	f.copyFields(w, t, r, 0, to)
	w.get(to)
}

// passResult puts what the callee has returned in result, or where the last parameter points.
func (f *fuser) passResult(w *code, t *wit.Type, r route, returned, result []local) {
	switch size := func() { w.constants(t.Elem.Size) }; {
	case t.ResultInMemory():
		f.checkRange(w, r.from, returned[0], size, t.Elem.Align, manifest.Unaligned)
		f.checkRange(w, r.to, w.params-1, size, t.Elem.Align, manifest.Unaligned)
		f.copy(w, t.Elem, r, returned[0], w.params-1, 0)
	case t.Elem != nil:
		w.get(returned...)
		f.pass(w, t.Elem, r)
		w.op(wasm.OpLocalSet, result[0])
	}
}

func (f *fuser) builtin(c *canon) wasm.FuncIndex {
	inst, id := c.side.instance, c.typ.Identity
	intrinsic, t := manifest.ResourceNew, wasm.FuncType{Params: words(1), Results: words(1)}
	switch c.op {
	case decode.OpResourceRep:
		intrinsic = manifest.ResourceRep
	case decode.OpResourceDrop:
		intrinsic, t.Results = manifest.ResourceDrop, nil
	}
	return f.write(intrinsic.String()+" "+cmp.Or(id.Name, "resource"), t, func(w *code) {
		if intrinsic != manifest.ResourceRep {
			f.checkMayLeave(w, inst)
		}
		w.get(0)
		w.constants(inst.number, id.Index)
		w.intrinsic(intrinsic)
		if intrinsic != manifest.ResourceDrop {
			return
		}
		due, representation := w.keep(wasm.I32), w.keep(wasm.I32)
		if r := f.resources[id.Index]; r.implementer != nil {
			w.get(due)
			w.ifThen(func() { f.destroy(w, r, inst, representation) })
		}
	})
}

func (f *fuser) destroy(w *code, r resource, caller *instance, representation local) {
	f.within(w, f.entering(caller, r.implementer), func() {
		if r.destructor != (coreItem{}) {
			w.get(representation)
			w.call(f.funcIndex(r.destructor))
		}
	})
}

// describeHostCalls completes the manifest's lowers and resources.
func (f *fuser) describeHostCalls() {
	for _, c := range f.hostCalls {
		f.manifest.Lowers = append(f.manifest.Lowers, manifest.Lower{Path: c.callee.name, Type: c.typ, Side: f.sideIndex(c.side)})
	}
	for i, r := range f.resources {
		described := &f.manifest.Resources[i]
		if r.implementer != nil {
			described.Instance = r.implementer.number
		}
		if r.destructor != (coreItem{}) && described.Identity.Name != "" { // The host can hold only those with a name.
			described.Destructor = f.exportFunc(f.write("drop "+described.Identity.Name, wasm.FuncType{Params: words(1)}, func(w *code) {
				f.destroy(w, r, nil, 0)
			}))
		}
	}
}

// liftAll describes the functions among the exports of an instance.
func (f *fuser) liftAll(prefix string, exports []wit.Extern, items map[string]item) {
	for _, e := range exports {
		f.work(1 + len(prefix)/stepBytes)
		switch path, it := prefix+e.Name, items[e.Name]; e.Type.Kind {
		case wit.Instance:
			f.liftAll(path+manifest.Separator, e.Type.Exports, it.exports)
		case wit.Func:
			lift := cached(&f.lifts, it.function, func() manifest.Lift { return f.lift(it.function) })
			lift.Path, lift.Type = path, e.Type
			f.manifest.Lifts = append(f.manifest.Lifts, lift)
		}
	}
}

func (f *fuser) lift(fn *function) (lift manifest.Lift) {
	if fn.isHost() {
		return manifest.Lift{Side: f.sideIndex(side{instance: f.root})}
	}
	entry := f.funcIndex(fn.core)
	if flags := f.entering(nil, fn.side.instance); len(flags) > 0 {
		target := entry
		entry = f.write("lift "+cmp.Or(fn.name, "func"), fn.typ.Lifted(), func(w *code) {
			for _, g := range flags {
				w.setGlobal(g, 1)
			}
			w.getParams()
			w.call(target)
			for _, g := range flags {
				w.setGlobal(g, 0)
			}
		})
	}
	lift.Side, lift.Func = f.sideIndex(fn.side), f.exportFunc(entry)
	if fn.postReturn != (coreItem{}) {
		lift.PostReturn = f.exportFunc(f.postReturn(fn))
	}
	return lift
}
