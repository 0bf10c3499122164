package vm

import (
	"math"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/vm/exec"
)

// services holds the function behind each abi.Service. All stores share them.
var services = func() (funcs [abi.NumServices]exec.Func) {
	for i, serve := range [abi.NumServices]func(*Instance, *exec.Slots) error{
		abi.ServiceMemoryGrow: (*Instance).memoryGrow,
		abi.ServiceMemoryInit: (*Instance).memoryInit,
		abi.ServiceDataDrop:   (*Instance).dataDrop,
		abi.ServiceTableGrow:  (*Instance).tableGrow,
		abi.ServiceTableFill:  (*Instance).tableFill,
		abi.ServiceTableCopy:  (*Instance).tableCopy,
		abi.ServiceTableInit:  (*Instance).tableInit,
		abi.ServiceElemDrop:   (*Instance).elemDrop,

		abi.ServiceThrow:         sampled((*Instance).throw),
		abi.ServiceThrowRef:      (*Instance).throwRef,
		abi.ServiceReserve:       sampled((*Instance).reserve),
		abi.ServiceAllocate:      sampled((*Instance).allocate),
		abi.ServiceRemember:      (*Instance).remember,
		abi.ServiceArrayFill:     (*Instance).arrayFill,
		abi.ServiceArrayCopy:     (*Instance).arrayCopy,
		abi.ServiceArrayNewData:  sampled((*Instance).arrayNewData),
		abi.ServiceArrayNewElem:  sampled((*Instance).arrayNewElem),
		abi.ServiceArrayInitData: (*Instance).arrayInitData,
		abi.ServiceArrayInitElem: (*Instance).arrayInitElem,

		abi.ServiceContNew:      (*Instance).contNew,
		abi.ServiceContBind:     (*Instance).contBind,
		abi.ServiceContThrow:    sampled((*Instance).contThrow),
		abi.ServiceContThrowRef: (*Instance).contThrowRef,
		abi.ServiceArrive:       (*Instance).arrive,
		abi.ServiceGrowStack:    (*Instance).growStack,

		abi.ServicePoll:       (*Instance).poll,
		abi.ServiceTrap:       (*Instance).trap,
		abi.ServiceMemoryCopy: (*Instance).memoryCopy,
		abi.ServiceMemoryFill: (*Instance).memoryFill,

		abi.ServiceWait32: (*Instance).wait32,
		abi.ServiceWait64: (*Instance).wait64,
		abi.ServiceNotify: (*Instance).notify,
	} {
		funcs[i] = exec.Service(func(t *exec.Thread) error { return serve(instanceAt(t.CallerContext()), t.Slots()) })
	}
	for _, s := range [...]abi.Service{abi.ServiceThrow, abi.ServiceThrowRef} {
		funcs[s] = exec.ThrowService(funcs[s], s)
	}
	return funcs
}()

// growResult is what a grow instruction gives: the old size, or -1.
func growResult(old uint64, err error) uint64 {
	if err != nil {
		return math.MaxUint64
	}
	return old
}

func (inst *Instance) memoryGrow(v *exec.Slots) error {
	pages, memory := v[0], v[1]
	old, err := inst.memories[memory].Grow(pages)
	inst.store.thread.NoteGrowth(exec.MemoryGrowth, pages, err)
	v[0] = growResult(old, err)
	if err == nil {
		inst.store.recordGrowth(inst.memories[memory].limits.Bytes(pages))
	}
	return nil
}

func (inst *Instance) memoryInit(v *exec.Slots) error {
	to, from, count, data, memory := v[0], v[1], v[2], v[3], v[4]
	return copySpan(inst.store, inst.memories[memory].bytes(), inst.data(data), to, from, count, abi.TrapMemoryBounds)
}

func (inst *Instance) memoryCopy(v *exec.Slots) error {
	to, from, count, target, source := v[0], v[1], v[2], v[3], v[4]
	return copySpan(inst.store, inst.memories[target].bytes(), inst.memories[source].bytes(), to, from, count, abi.TrapMemoryBounds)
}

func (inst *Instance) memoryFill(v *exec.Slots) error {
	to, value, count, memory := v[0], v[1], v[2], v[3]
	bytes, ok := span(inst.memories[memory].bytes(), to, count)
	if !ok {
		return exec.TrapError(abi.TrapMemoryBounds)
	}
	exec.Fill(&inst.store.thread, bytes, byte(value))
	return nil
}

func (inst *Instance) poll(*exec.Slots) error {
	if inst.module.CountsFuel() {
		return inst.store.thread.Refuel()
	}
	return inst.store.thread.Poll()
}

func (inst *Instance) trap(v *exec.Slots) error {
	return inst.store.thread.Raise(abi.Raised(v[0]), v[1])
}

func (inst *Instance) dataDrop(v *exec.Slots) error {
	if inst.droppedData == nil {
		inst.droppedData = make([]bool, len(inst.module.program.Datas))
	}
	inst.droppedData[v[0]] = true
	if inst.segments != nil {
		inst.segments[v[0]].Bytes = 0
	}
	return nil
}

func (inst *Instance) tableGrow(v *exec.Slots) error {
	ref, count, table := v[0], v[1], v[2]
	old, err := inst.tables[table].Grow(count, ref)
	inst.store.thread.NoteGrowth(exec.TableGrowth, count, err)
	v[0] = growResult(old, err)
	return nil
}

func (inst *Instance) tableFill(v *exec.Slots) error {
	to, ref, count, table := v[0], v[1], v[2], v[3]
	elems, ok := span(inst.tables[table].elems, to, count)
	if !ok {
		return exec.TrapError(abi.TrapTableBounds)
	}
	inst.store.fill(elems, ref)
	return nil
}

func (inst *Instance) tableCopy(v *exec.Slots) error {
	to, from, count, target, source := v[0], v[1], v[2], v[3], v[4]
	return copySpan(inst.store, inst.tables[target].elems, inst.tables[source].elems, to, from, count, abi.TrapTableBounds)
}

func (inst *Instance) tableInit(v *exec.Slots) error {
	to, from, count, elem, table := v[0], v[1], v[2], v[3], v[4]
	return copySpan(inst.store, inst.tables[table].elems, inst.elems[elem], to, from, count, abi.TrapTableBounds)
}

func (inst *Instance) elemDrop(v *exec.Slots) error {
	inst.elems[v[0]] = nil
	return nil
}
