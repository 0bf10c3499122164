package exec

import (
	"slices"
	"time"
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
)

// Counters is the table in which an instance counts and times its calls.
type Counters struct {
	table *abi.CounterTable
	rows  []abi.Counters
	// The two clocks were read together, which gives the length of a tick at any later time.
	startTicks uint64
	start      time.Time
}

// AddCounters returns a table for that many functions.
func (t *Thread) AddCounters(funcs uint32) (*Counters, error) {
	if t.fibers != nil {
		return nil, errFibersAndCounters
	}
	words := make([]uint64, (abi.CounterTableSize+abi.CountersSize*uint64(funcs+1))/8)
	base := sys.AddressOf(&words[0])
	c := &Counters{table: sys.At[abi.CounterTable](base), rows: unsafe.Slice(sys.At[abi.Counters](base+abi.CounterTableSize), funcs)}
	c.start, c.startTicks = time.Now(), ticks()
	c.table.Last = c.startTicks
	t.counters, t.plain = append(t.counters, c), false
	return c, nil
}

// Address returns that of the abi.CounterTable.
func (c *Counters) Address() uint64 { return sys.AddressOf(c.table) }

// chargeCurrent brings the innermost function's own time up to now.
func (c *Counters) chargeCurrent(now uint64) {
	sys.At[abi.Counters](sys.AddressOf(c.table) + c.table.Current).Self += now - c.table.Last
	c.table.Last = now
}

// runCounted is runAt in a thread that counts calls. If the guest does not return, because of a trap,
// an exit or a panic, it ends the activations that have begun since.
func (t *Thread) runCounted(f *Func, top uint64) error {
	var room [4]uint64
	outer, began := room[:0], ticks()
	for _, c := range t.counters {
		outer = append(outer, c.table.Current)
		for began == c.table.Last { // A counter may be so slow that an outer activation began in this very tick.
			began = ticks()
		}
	}
	returned := false
	defer func() {
		for i := 0; !returned && i < len(t.counters); i++ {
			var current uint64
			if i < len(outer) {
				current = outer[i]
			}
			t.counters[i].abandon(began, current)
		}
	}()
	t.m.aim(f, top)
	enter(t, t.m)
	err := t.finish()
	returned = err == nil
	return err
}

// abandon ends the activations that began at or after the given time.
func (c *Counters) abandon(began, current uint64) {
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

// Read returns the functions that have been called, by index and without names.
func (c *Counters) Read() []CallCount {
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
			uint32(f), "", row.Calls,
			time.Duration(float64(row.Total) * tick), time.Duration(float64(children) * tick),
		}
	}
	return slices.DeleteFunc(counts, func(c CallCount) bool { return c.Calls == 0 })
}
