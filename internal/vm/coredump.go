package vm

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/coredump"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/wasm"
)

// CoreDump returns the store's instances, with a stack that ran in them. It refers to their memories, and so
// is valid only while the store is locked.
func (s *Store) CoreDump(stack callstack.Segments) *coredump.Dump {
	var d coredump.Dump
	var modules numbering[*Module]
	var memories numbering[*Memory]
	var globals numbering[*Global]
	// A frame knows only its module, and is taken to be of that one's last instance.
	owners := map[*callstack.Code]*coreOwner{}
	for i, inst := range s.instances {
		owners[inst.module.code] = &coreOwner{instance: uint32(i)}
		d.Instances = append(d.Instances, coredump.Instance{
			Module: modules.number(inst.module), Memories: memories.numbers(inst.memories), Globals: globals.numbers(inst.globals),
		})
	}
	for _, m := range modules.list {
		d.Modules = append(d.Modules, m.image.BuildID.String())
		owners[m.code].bodyStarts = m.code.Symbolizer().BodyStarts()
	}
	for _, m := range memories.list {
		d.Memories = append(d.Memories, coredump.Memory{Limits: m.limits, Bytes: m.bytes()})
	}
	for _, g := range globals.list {
		v, bits := coredump.Value{Kind: g.typ.Type.Kind}, g.Get()
		binary.LittleEndian.PutUint64(v.Bytes[:], bits[0])
		binary.LittleEndian.PutUint64(v.Bytes[8:], bits[1])
		d.Globals = append(d.Globals, v)
	}
	d.Frames = func(yield func(coredump.Frame) bool) {
		for f := range stack.All() {
			if owner, ok := owners[f.Code]; ok && !owner.yieldCalls(f, yield) {
				return
			}
		}
	}
	return &d
}

// A coreOwner is what a core dump needs to know of a module for its frames.
type coreOwner struct {
	instance   uint32
	bodyStarts []wasm.CodeOffset
	calls      []frametable.Frame // scratch
}

// yieldCalls yields the calls in a native frame whose functions are known.
func (o *coreOwner) yieldCalls(f callstack.Frame, yield func(coredump.Frame) bool) bool {
	o.calls = f.AppendCalls(o.calls[:0])
	for i, call := range o.calls {
		frame := coredump.Frame{Instance: o.instance, Func: call.Func}
		if call.HasOffset && int(call.Func) < len(o.bodyStarts) && o.bodyStarts[call.Func] != 0 {
			frame.Offset = uint32(call.Offset - o.bodyStarts[call.Func])
		}
		if i == len(o.calls)-1 {
			for _, v := range f.Values() {
				frame.Locals = append(frame.Locals, coredump.Value(v))
			}
		}
		if call.HasFunc && !yield(frame) {
			return false
		}
	}
	return true
}

// A numbering lists things in the order in which they first came.
type numbering[T comparable] struct {
	list  []T
	index map[T]uint32
}

func (n *numbering[T]) number(item T) uint32 {
	if _, ok := n.index[item]; !ok {
		if n.index == nil {
			n.index = map[T]uint32{}
		}
		n.index[item], n.list = uint32(len(n.list)), append(n.list, item)
	}
	return n.index[item]
}

func (n *numbering[T]) numbers(items []T) (numbers []uint32) {
	for _, item := range items {
		numbers = append(numbers, n.number(item))
	}
	return numbers
}
