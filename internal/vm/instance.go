package vm

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/wasm"
)

// Instance is a module's state in a store. Its exported methods need no lock.
type Instance struct {
	store     *Store
	module    *Module
	state     []any
	ownsStore bool

	// context is the context pointer, which points into contextWords.
	context      uint64
	contextWords []uint64

	imports       []Extern
	importedFuncs []*Func
	funcs         []Func // parallel to Program.Funcs; of the imports, only host functions use theirs
	tables        []*Table
	memories      []*Memory
	globals       []*Global
	tags          []*Tag

	// adopted has the results of Adopt.
	adopted map[*Func]*Func

	// elems holds the passive element segments that have not been dropped.
	elems [][]uint64
	// droppedData is nil until a data segment is dropped.
	droppedData []bool
	// segments is nil unless the code reads them by itself.
	segments []abi.Segment
	// These are nil unless the code counts its calls.
	counters      *exec.Counters
	spawnedCounts *spawnedCounts
}

// Store returns the store that holds the instance.
func (inst *Instance) Store() *Store { return inst.store }

// Module returns what it is an instance of.
func (inst *Instance) Module() *Module { return inst.module }

// State returns InstanceConfig.State.
func (inst *Instance) State() []any { return inst.state }

// Close closes the store if the instance owns it.
func (inst *Instance) Close() {
	if inst.ownsStore {
		inst.store.Close()
	}
}

// Memory returns the first memory, or nil.
func (inst *Instance) Memory() *Memory {
	if len(inst.memories) == 0 {
		return nil
	}
	return inst.memories[0]
}

// ExportNames lists the names of the exports in order.
func (inst *Instance) ExportNames() []string {
	names := make([]string, len(inst.module.program.Exports))
	for i, e := range inst.module.program.Exports {
		names[i] = e.Name
	}
	return names
}

// Export returns the export with that name, or nil.
func (inst *Instance) Export(name string) Extern {
	i, ok := inst.module.exports[name]
	if !ok {
		return nil
	}
	return inst.export(&inst.module.program.Exports[i])
}

func (inst *Instance) export(e *wasm.Export) Extern {
	switch e.Kind {
	case wasm.ExternFunc:
		return inst.function(wasm.FuncIndex(e.Index))
	case wasm.ExternTable:
		return inst.tables[e.Index]
	case wasm.ExternMemory:
		return inst.memories[e.Index]
	case wasm.ExternGlobal:
		return inst.globals[e.Index]
	default:
		return inst.tags[e.Index]
	}
}

// function returns a function that Program.Funcs lists.
func (inst *Instance) function(index wasm.FuncIndex) *Func {
	if int(index) < len(inst.importedFuncs) {
		return inst.importedFuncs[index]
	}
	return &inst.funcs[inst.module.funcs[index]]
}

// data returns what memory.init can read of a data segment.
func (inst *Instance) data(index uint64) []byte {
	d := &inst.module.program.Datas[index]
	if d.Mode != wasm.Passive || inst.droppedData != nil && inst.droppedData[index] {
		return nil
	}
	return d.Bytes
}
