package vm

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/vm/heap"
)

// The services of the heap. Only those that allocate collect, and they take no references.

func (inst *Instance) allocate(v *exec.Slots) error {
	length, id := v[0], v[1]
	ref, err := inst.store.heap.Allocate(abi.TypeID(id), uint32(length))
	v[0] = uint64(ref)
	return heapError(err)
}

func (inst *Instance) reserve(v *exec.Slots) error {
	before, total, id := v[0], v[1], v[2]
	return heapError(inst.store.heap.Reserve(abi.TypeID(id), uint32(before), uint32(total)))
}

func (inst *Instance) remember(v *exec.Slots) error {
	inst.store.heap.Remember(uint32(v[0]))
	return nil
}

// arrayBounds is the outcome of an operation that fitted in its arrays, or did not.
func arrayBounds(ok bool) error {
	if !ok {
		return exec.TrapError(abi.TrapArrayBounds)
	}
	return nil
}

// checkSpan checks that an array has count elements from start.
func (s *Store) checkSpan(array abi.Ref, start, count uint64) error {
	if array == 0 {
		return exec.TrapError(abi.TrapNullReference)
	}
	return arrayBounds(start+count <= uint64(s.heap.Len(array)))
}

func (inst *Instance) arrayFill(v *exec.Slots) error {
	array, to, count, value := abi.Ref(v[0]), uint32(v[1]), uint32(v[2]), Bits{v[3], v[4]}
	if array == 0 {
		return exec.TrapError(abi.TrapNullReference)
	}
	return arrayBounds(inst.store.heap.Fill(array, to, count, value))
}

func (inst *Instance) arrayCopy(v *exec.Slots) error {
	target, to, source, from, count := abi.Ref(v[0]), uint32(v[1]), abi.Ref(v[2]), uint32(v[3]), uint32(v[4])
	if target == 0 || source == 0 {
		return exec.TrapError(abi.TrapNullReference)
	}
	return arrayBounds(inst.store.heap.Copy(target, to, source, from, count))
}

// dataSpan returns the bytes of a data segment for count elements of an array of type t.
func (inst *Instance) dataSpan(data, from, count uint64, t *heap.Type) ([]byte, error) {
	bytes, ok := span(inst.data(data), from, count*uint64(t.Fields[0].Size))
	if !ok {
		return nil, exec.TrapError(abi.TrapMemoryBounds)
	}
	return bytes, nil
}

func (inst *Instance) elemSpan(elem, from, count uint64) ([]uint64, error) {
	refs, ok := span(inst.elems[elem], from, count)
	if !ok {
		return nil, exec.TrapError(abi.TrapTableBounds)
	}
	return refs, nil
}

func (inst *Instance) arrayNewData(v *exec.Slots) error {
	from, count, data, id := v[0], v[1], v[2], v[3]
	bytes, err := inst.dataSpan(data, from, count, heap.TypeAt(abi.TypeID(id)))
	if err != nil {
		return err
	}
	v[0], v[1] = count, id
	if err := inst.allocate(v); err != nil {
		return err
	}
	return arrayBounds(inst.store.heap.InitData(abi.Ref(v[0]), 0, bytes))
}

func (inst *Instance) arrayNewElem(v *exec.Slots) error {
	from, count, elem, id := v[0], v[1], v[2], v[3]
	refs, err := inst.elemSpan(elem, from, count) // A collection updates them in place.
	if err != nil {
		return err
	}
	v[0], v[1] = count, id
	if err := inst.allocate(v); err != nil {
		return err
	}
	return arrayBounds(inst.store.heap.InitElems(abi.Ref(v[0]), 0, refs))
}

func (inst *Instance) arrayInitData(v *exec.Slots) error {
	s, array, to, from, count, data := inst.store, abi.Ref(v[0]), v[1], v[2], v[3], v[4]
	if err := s.checkSpan(array, to, count); err != nil {
		return err
	}
	bytes, err := inst.dataSpan(data, from, count, s.heap.TypeOf(array))
	if err != nil {
		return err
	}
	return arrayBounds(s.heap.InitData(array, uint32(to), bytes))
}

func (inst *Instance) arrayInitElem(v *exec.Slots) error {
	s, array, to, from, count, elem := inst.store, abi.Ref(v[0]), v[1], v[2], v[3], v[4]
	if err := s.checkSpan(array, to, count); err != nil {
		return err
	}
	refs, err := inst.elemSpan(elem, from, count)
	if err != nil {
		return err
	}
	return arrayBounds(s.heap.InitElems(array, uint32(to), refs))
}
