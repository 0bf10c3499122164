package vm

import (
	"slices"
	"time"
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
)

// counters is the table in which an instance counts and times its calls.
type counters struct {
	table *abi.CounterTable
	rows  []abi.Counters
	// The two clocks were read together, which gives the length of a tick at any later time.
	startTicks uint64
	start      time.Time
}

func newCounters(funcs uint32) *counters {
	words := make([]uint64, (abi.CounterTableSize+abi.CountersSize*uint64(funcs+1))/8)
	base := addressOf(&words[0])
	c := &counters{table: at[abi.CounterTable](base), rows: unsafe.Slice(at[abi.Counters](base+abi.CounterTableSize), funcs)}
	c.start, c.startTicks = time.Now(), ticks()
	c.table.Last = c.startTicks
	return c
}

// chargeCurrent brings the innermost function's own time up to now.
func (c *counters) chargeCurrent(now uint64) {
	at[abi.Counters](addressOf(c.table) + c.table.Current).Self += now - c.table.Last
	c.table.Last = now
}

// runCounted is runAt in a store that counts calls. If the guest does not return, because of a trap,
// an exit or a panic, it ends the activations that have begun since.
func (s *Store) runCounted(f *Func, top uint64) error {
	var room [4]uint64
	outer, began := room[:0], ticks()
	for _, c := range s.counters {
		outer = append(outer, c.table.Current)
	}
	returned := false
	defer func() {
		for i := 0; !returned && i < len(s.counters); i++ {
			var current uint64
			if i < len(outer) {
				current = outer[i]
			}
			s.counters[i].abandon(began, current)
		}
	}()
	s.m.aim(f, top)
	enter(s, s.m)
	err := s.finish()
	returned = err == nil
	return err
}

// abandon ends the activations that began at or after the given time.
func (c *counters) abandon(began, current uint64) {
	now := ticks()
	c.chargeCurrent(now)
	c.table.Current = current
	for i := range c.rows {
		if row := &c.rows[i]; row.Since >= began {
			row.Total, row.Since = row.Total+now-row.Since, 0
		}
	}
}

// CallCount is what an instance has counted of one function.
type CallCount struct {
	Func            uint32
	Name            string
	Calls           uint64
	Total, Children time.Duration
}

// CallCounts returns the functions that have been called, by index, or nil if the instance does not
// count. Calls that are in progress count up to now.
func (inst *Instance) CallCounts() []CallCount {
	c := inst.counters
	if c == nil {
		return nil
	}
	elapsed, now := time.Since(c.start), ticks()
	tick := float64(elapsed) / float64(max(now-c.startTicks, 1))
	c.chargeCurrent(now)
	counts := make([]CallCount, len(c.rows))
	for f, row := range c.rows {
		if row.Calls == 0 {
			continue
		}
		if row.Since != 0 {
			row.Total += now - row.Since
		}
		// An interrupt can come between the updates of the two times.
		children := row.Total - min(row.Self, row.Total)
		counts[f] = CallCount{
			uint32(f), inst.module.funcName(wasm.FuncIndex(f)), row.Calls,
			time.Duration(float64(row.Total) * tick), time.Duration(float64(children) * tick),
		}
	}
	return slices.DeleteFunc(counts, func(c CallCount) bool { return c.Calls == 0 })
}

// funcName names an import as a trace does.
func (m *Module) funcName(f wasm.FuncIndex) string {
	for _, im := range m.program.Imports {
		if im.Kind == wasm.ExternFunc && im.Index == uint32(f) {
			return im.Module + "." + im.Name
		}
	}
	return m.resolver.Load().Source.FuncName(f)
}
