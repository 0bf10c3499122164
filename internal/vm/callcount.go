package vm

import (
	"cmp"
	"slices"
	"sync"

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
		b.spawnedCounts = new(spawnedCounts)
	}
	return nil
}

// CallCounts returns the functions that have been called, by index, or nil if the instance does not
// count. Calls that are in progress count up to now, and spawned threads once they have ended.
func (inst *Instance) CallCounts() []exec.CallCount {
	if inst.counters == nil {
		return nil
	}
	counts := inst.spawnedCounts.plus(inst.counters.Read())
	for i := range counts {
		counts[i].Name = inst.module.funcName(wasm.FuncIndex(counts[i].Func))
	}
	return counts
}

// spawnedCounts sums the counts of the threads that an instance has spawned, and that those have.
type spawnedCounts struct {
	sync.Mutex
	sums []exec.CallCount
}

// reportCallCounts is for the instance of a spawned thread that has ended.
func (inst *Instance) reportCallCounts() {
	if c := inst.spawnedCounts; c != nil {
		c.Lock()
		defer c.Unlock()
		c.sums = addCounts(c.sums, inst.counters.Read())
	}
}

func (c *spawnedCounts) plus(own []exec.CallCount) []exec.CallCount {
	c.Lock()
	defer c.Unlock()
	return addCounts(own, c.sums)
}

// addCounts takes two lists by rising index, and changes the first.
func addCounts(sums, more []exec.CallCount) []exec.CallCount {
	for _, c := range more {
		i, found := slices.BinarySearchFunc(sums, c, func(a, b exec.CallCount) int { return cmp.Compare(a.Func, b.Func) })
		if !found {
			sums = slices.Insert(sums, i, exec.CallCount{Func: c.Func})
		}
		sums[i].Calls += c.Calls
		sums[i].Total += c.Total
		sums[i].Children += c.Children
	}
	return sums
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
