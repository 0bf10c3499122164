package vm

import (
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/wasm"
)

// addSegments shows the passive data segments to code that reads them by itself.
func (b *builder) addSegments() {
	if b.program.SegmentsSlot == image.NoSlot {
		return
	}
	b.segments = make([]abi.Segment, len(b.program.Datas))
	for i := range b.segments {
		data := b.data(uint64(i))
		b.segments[i] = abi.Segment{Base: sys.AddressOf(unsafe.SliceData(data)), Bytes: uint64(len(data))}
	}
	b.set(b.program.SegmentsSlot, sys.AddressOf(unsafe.SliceData(b.segments)))
}

// addElems evaluates the passive element segments.
func (b *builder) addElems() error {
	b.elems = make([][]uint64, len(b.program.Elems))
	for i := range b.program.Elems {
		if b.program.Elems[i].Mode == wasm.Passive {
			if err := b.addElem(i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *builder) addElem(i int) error {
	e := &b.program.Elems[i]
	b.elems[i] = make([]uint64, elemLen(e))
	if isTraced(e.Type.Canonical(b.module.typeIDs)) {
		b.store.roots.lists = append(b.store.roots.lists, &b.elems[i])
	}
	return b.evaluateElem(b.elems[i], e)
}

func elemLen(e *wasm.Elem) uint64 {
	return uint64(len(e.Funcs) + len(e.Exprs))
}

func (b *builder) evaluateElem(refs []uint64, e *wasm.Elem) error {
	for start, end := range b.store.thread.Steps(len(e.Funcs)) {
		for i := start; i < end; i++ {
			refs[i] = sys.AddressOf(b.function(e.Funcs[i]))
		}
	}
	for i, expr := range e.Exprs {
		ref, err := b.evaluate(expr)
		if err != nil {
			return err
		}
		refs[i] = ref[0]
	}
	return nil
}

// initialize copies the active segments in order, up to the first that is out of bounds, or else the snapshot.
func (b *builder) initialize() error {
	for i := range b.program.Elems {
		if e := &b.program.Elems[i]; e.Mode == wasm.Active {
			if err := b.applyElem(e); err != nil {
				b.clearTemplates()
				return err
			}
		}
	}
	for i := range b.module.preloaders {
		p := &b.module.preloaders[i]
		p.apply(b.memories[p.Memory])
	}
	for i := range b.program.Datas {
		if d := &b.program.Datas[i]; d.Mode == wasm.Active {
			if err := b.applyData(d); err != nil {
				return err
			}
		}
	}
	return b.restore()
}

// clearTemplates is for an instance that has failed before its data's turn. Functions that it has put
// in an imported table can still see its memories.
func (b *builder) clearTemplates() {
	for i := range b.module.preloaders {
		m := b.memories[b.module.preloaders[i].Memory]
		if t := m.space.template; t != nil {
			clear(m.space.bytes()[t.start:t.end])
		}
	}
}

func (b *builder) applyElem(e *wasm.Elem) error {
	offset, err := b.evaluate(e.Offset)
	if err != nil {
		return err
	}
	refs, ok := span(b.tables[e.Table].elems, offset[0], elemLen(e))
	if !ok {
		return exec.TrapError(abi.TrapTableBounds)
	}
	return b.evaluateElem(refs, e)
}

func (b *builder) applyData(d *wasm.Data) error {
	offset, err := b.evaluate(d.Offset)
	if err != nil {
		return err
	}
	return copySpan(b.store, b.memories[d.Memory].bytes(), d.Bytes, offset[0], 0, uint64(len(d.Bytes)), abi.TrapMemoryBounds)
}

// span returns count items from start, if they are all there.
func span[T any](items []T, start, count uint64) ([]T, bool) {
	if start > uint64(len(items)) || count > uint64(len(items))-start {
		return nil, false
	}
	return items[start : start+count], true
}

// copySpan copies count items, or nothing if either end is out of bounds.
func copySpan[T any](s *Store, dst, src []T, to, from, count uint64, outOfBounds abi.Trap) error {
	dst, dstOK := span(dst, to, count)
	src, srcOK := span(src, from, count)
	if !dstOK || !srcOK {
		return exec.TrapError(outOfBounds)
	}
	exec.Copy(&s.thread, dst, src, to > from)
	return nil
}
