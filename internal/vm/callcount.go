package vm

import (
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/wasm"
)

// addRecording provides what recorded frames use.
func (b *builder) addRecording() (err error) {
	t, r := &b.store.thread, &b.program.Recording
	if r.CountersSlot != image.NoSlot {
		if b.counters, err = t.AddCounters(r.CountedFuncs); err != nil {
			return err
		}
		b.set(r.CountersSlot, b.counters.Address())
	}
	return nil
}

// CallCounts returns the functions that have been called, by index, or nil if the instance does not
// count. Calls that are in progress count up to now.
func (inst *Instance) CallCounts() []exec.CallCount {
	if inst.counters == nil {
		return nil
	}
	counts := inst.counters.Read()
	for i := range counts {
		counts[i].Name = inst.module.funcName(wasm.FuncIndex(counts[i].Func))
	}
	return counts
}

// funcName names an import as a trace does.
func (m *Module) funcName(f wasm.FuncIndex) string {
	for _, im := range m.program.Imports {
		if im.Kind == wasm.ExternFunc && im.Index == uint32(f) {
			return im.Module + "." + im.Name
		}
	}
	return m.code.Symbolizer().FuncName(f)
}
