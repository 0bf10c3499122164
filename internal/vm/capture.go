package vm

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Only a host that takes snapshots links this file.

// A wasiState is the value among an instance's State that ties it to a WASI system.
type wasiState interface {
	// SaveWASI returns what SavedWASI is to give in the snapshot's instances.
	SaveWASI(*Instance) ([]byte, error)
}

// Capture calls use with the instance's state, while the store is locked and its image open. It takes the lock itself.
func (inst *Instance) Capture(use func(*image.State) error) error {
	s, p := inst.store, inst.module.program
	if err := s.thread.Begin(context.Background()); err != nil {
		return err
	}
	defer s.thread.End()
	if s.thread.Nested() {
		return fmt.Errorf("cannot take a snapshot in the midst of a call: %w", exec.ErrBusy)
	}
	if err := p.CheckSnapshot(); err != nil {
		return err
	}
	if err := inst.module.image.CheckFile(); err != nil {
		return err
	}
	state := &image.State{Snapshot: image.Snapshot{DataEnd: p.DataEnd()}}
	for _, step := range [...]func(*image.State) error{inst.captureWASI, inst.captureValues, inst.captureStorage} {
		if err := step(state); err != nil {
			return err
		}
	}
	return use(state)
}

func (inst *Instance) captureWASI(state *image.State) (err error) {
	for _, v := range slices.Backward(inst.state) {
		if wrapped, ok := v.(interface{ Unwrap() any }); ok {
			if system, ok := wrapped.Unwrap().(wasiState); ok {
				state.WASI, err = system.SaveWASI(inst)
				return err
			}
		}
	}
	state.WASI = inst.SavedWASI()
	return nil
}

func (inst *Instance) captureStorage(state *image.State) error {
	for i, t := range inst.tables {
		length := inst.module.program.Tables[i].Min
		if t != nil {
			length = t.Len()
		}
		state.TableLens = append(state.TableLens, length)
	}
	for i, dropped := range inst.droppedData {
		if dropped {
			state.DroppedData = append(state.DroppedData, i)
		}
	}
	for i, refs := range inst.elems {
		if refs == nil {
			state.DroppedElems = append(state.DroppedElems, i)
		}
	}
	for _, m := range inst.memories {
		if err := state.AddMemory(m.ExternType().Limits.Min, m.bytes()); err != nil {
			return err
		}
	}
	return nil
}

// A capturer writes the Values of an image.Snapshot. It numbers objects in the order in which it reaches them, so
// the result does not depend on when the collector has run.
type capturer struct {
	*Instance
	// funcCodes, refCodes and typeCodes have what stands for each of those.
	funcCodes map[uint64]uint64
	refCodes  map[abi.Ref]uint64
	typeCodes map[*heap.Type]uint64
	// refs has the references by their numbers. Those from done on have not had their members written.
	refs []abi.Ref
	done int

	headers, members, roots []byte
	// unkeepable describes the first thing that has been reached and cannot be kept.
	unkeepable string
}

func newCapturer(inst *Instance) *capturer {
	c := &capturer{
		Instance: inst, refs: inst.importedRefs(),
		funcCodes: map[uint64]uint64{}, refCodes: map[abi.Ref]uint64{}, typeCodes: map[*heap.Type]uint64{},
	}
	for i, f := range slices.Backward(inst.module.program.Funcs) {
		c.funcCodes[sys.AddressOf(inst.function(f.Index))] = uint64(i) + 1
	}
	for i, ref := range slices.Backward(c.refs) {
		c.refCodes[ref] = 2 * uint64(i)
	}
	for i, t := range slices.Backward(inst.module.types) {
		c.typeCodes[t] = uint64(i) + 1
	}
	c.done = len(c.refs)
	return c
}

func (inst *Instance) captureValues(state *image.State) error {
	if inst.store.heap != nil {
		inst.store.heap.Settle()
	}
	c, p := newCapturer(inst), inst.module.program
	imports, first := len(inst.module.importedGlobals()), len(c.refs)
	for i, g := range inst.globals {
		if g.inSnapshot(i < imports) && !c.addRoots(c.appendValue(c.roots, g.typ.Type, g.Get())) {
			return c.refusal(p.Describe(wasm.ExternGlobal, i))
		}
	}
	for i, t := range inst.tables {
		if t != nil && !c.addRoots(c.appendSlots(c.roots, t.typ.Elem, t.elems)) {
			return c.refusal(p.Describe(wasm.ExternTable, i))
		}
	}
	for i, e := range p.Elems {
		if len(e.Exprs) > 0 && !c.addRoots(c.appendSlots(c.roots, e.Type.Canonical(inst.module.typeIDs), inst.elems[i])) {
			return c.refusal(fmt.Sprint("element segment ", i))
		}
	}
	state.Objects, state.Values = len(c.refs)-first, slices.Concat(c.headers, c.members, c.roots)
	return nil
}

func (c *capturer) refusal(root string) error {
	return image.CannotKeep("%s leads to %s", root, c.unkeepable)
}

// addRoots takes the roots with some appended, writes all that those lead to, and reports whether it can be kept.
func (c *capturer) addRoots(roots []byte) bool {
	c.roots = roots
	for ; c.done < len(c.refs) && c.unkeepable == ""; c.done++ {
		c.members = c.appendMembers(c.members, c.refs[c.done])
	}
	return c.unkeepable == ""
}

func (c *capturer) appendMembers(b []byte, object abi.Ref) []byte {
	h := c.store.heap
	switch t := h.TypeOf(object); {
	case t.Form == heap.FormStruct:
		for i := range t.Fields {
			b = c.appendValue(b, t.Fields[i].Type, h.Field(object, i))
		}
		return b
	case t.Form != heap.FormArray:
		return b
	case t.Fields[0].Type.Kind == wasm.KindRef:
		return c.appendRefs(b, t.Fields[0].Traced, int(h.Len(object)), func(i int) uint64 { return h.Elem(object, uint32(i))[0] })
	default:
		data, size := h.Data(object), int(t.Fields[0].Size)
		used := len(bytes.TrimRight(data, "\x00"))
		return wire.AppendBytes(b, data[:(used+size-1)/size*size])
	}
}

func (c *capturer) appendSlots(b []byte, t wasm.ValType, slots []uint64) []byte {
	return c.appendRefs(b, isTraced(t), len(slots), func(i int) uint64 { return slots[i] })
}

func (c *capturer) appendRefs(b []byte, traced bool, count int, at func(int) uint64) []byte {
	for i := 0; i < count; i++ {
		ref, repeats := at(i), 0
		for ; i+1 < count && at(i+1) == ref; i++ {
			repeats++
		}
		if head := c.code(traced, ref) << 1; repeats == 0 {
			b = wire.Append(b, head)
		} else {
			b = wire.AppendCount(wire.Append(b, head|1), repeats)
		}
	}
	return b
}

func (c *capturer) appendValue(b []byte, t wasm.ValType, v Bits) []byte {
	switch t.Kind {
	case wasm.KindRef:
		return wire.Append(b, c.code(isTraced(t), v[0]))
	case wasm.KindV128:
		return wire.Append(wire.Append(b, v[0]), v[1])
	default:
		return wire.Append(b, v[0])
	}
}

// code returns what stands for a reference.
func (c *capturer) code(traced bool, bits uint64) uint64 {
	if !traced {
		code, ok := c.funcCodes[bits]
		if !ok && bits != 0 {
			c.refuse("a function that the module neither defines nor imports")
		}
		return code
	}
	ref := abi.Ref(bits)
	if !heap.IsObject(ref) {
		return uint64(ref)
	}
	if _, ok := c.refCodes[ref]; !ok {
		c.addObject(ref)
	}
	return c.refCodes[ref]
}

func (c *capturer) addObject(ref abi.Ref) {
	h := c.store.heap
	t := h.TypeOf(ref)
	switch {
	case t.Form == heap.FormBox:
		c.refuse(fmt.Sprintf("a Go value of type %T", c.store.unbox(uint64(ref))))
	case t.Form == heap.FormException:
		c.refuse("an exception, which holds a stack")
	case t.Form == heap.FormCont && *h.Fiber(ref) != 0:
		c.refuse("a live fiber")
	case t.Form != heap.FormCont && c.typeCodes[t] == 0:
		c.refuse("an object of a type that the module does not define")
	}
	c.headers = wire.Append(c.headers, c.typeCodes[t])
	if t.Form == heap.FormArray {
		c.headers = wire.Append(c.headers, h.Len(ref))
	}
	c.refCodes[ref], c.refs = 2*uint64(len(c.refs)), append(c.refs, ref)
}

func (c *capturer) refuse(what string) {
	if c.unkeepable == "" {
		c.unkeepable = what
	}
}
