// Package budget bounds the memory of one compilation, and stops it when its context ends.
//
// Go's heap cannot tell whose bytes are whose, and its size depends on when the collector ran. So memory
// is counted, not measured: whatever makes a table grow charges a [Meter] for the entries, by their
// number and never by the room that happens to be there. The counts depend on the input alone.
//
// Work comes in phases of jobs, such as the compilation of each function. A job has scratch memory, and
// may keep some memory for good. A phase is refused if all that has been kept by its end, and the scratch of
// its largest job, pass the limit. Both only rise, so the answer is the same in any order and on any number
// of workers. Jobs that do not fit side by side take turns (parallel.go).
package budget

import (
	"context"
	"fmt"
	"sync"

	"github.com/pithwasm/pith/internal/limit"
)

// defaultLimit is in bytes, as the system sees them.
const defaultLimit = 2 << 30

// A byte that is in use takes overhead/100 bytes of the system's. With the default GOGC, garbage may grow as
// large as what is live. Slices have room to spare, and exist twice while they grow.
const overhead = 220

// Budget is shared by all the work of one compilation.
type Budget struct {
	ctx   context.Context
	limit uint64
	// room is the limit in bytes that are in use, like all the counts here.
	room int64

	mu   sync.Mutex
	kept int64
	// leased is the scratch that all meters may be holding.
	leased int64
	// largest is the most scratch that a job of this phase has had, and largestJob that job.
	largest    int64
	largestJob int
	// garbage is the scratch of large jobs that has been released since the last forced collection.
	garbage int64
	// peak is the most that any phase has needed.
	peak int64
}

// New returns a budget of so many bytes, or of defaultLimit for zero.
func New(ctx context.Context, bytes uint64) *Budget {
	if bytes == 0 {
		bytes = defaultLimit
	}
	return &Budget{ctx: ctx, limit: bytes, room: int64(bytes / overhead * 100)}
}

// Error says that a budget is spent. It matches limit.Err.
type Error struct {
	Limit uint64
	// Job is the one that had taken the most, in a phase of several.
	Job int
	// Culprit is the caller's name for that job.
	Culprit string
}

func (e *Error) Error() string {
	text := fmt.Sprintf("%v: compiling needs more than %d bytes of memory", limit.Err, e.Limit)
	if e.Culprit != "" {
		text += ", and " + e.Culprit + " takes the most"
	}
	return text + "; raise CompileOptions.MemoryLimit or --max-compile-memory"
}

// Unwrap returns limit.Err.
func (*Error) Unwrap() error { return limit.Err }

// Do runs a phase that has one job.
func (b *Budget) Do(job func(*Meter) error) error {
	defer b.endPhase()
	m := b.newMeter()
	defer m.Release()
	return m.run(0, func() error { return job(m) })
}

func (b *Budget) endPhase() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.peak, b.largest = max(b.peak, b.kept+b.largest), 0
}

// Needed returns the least limit that allows all the phases so far.
func (b *Budget) Needed() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return uint64(b.peak+99) / 100 * overhead
}

// addGarbage reports whether to collect before a job's scratch is leased again. Go's collector sets its
// goal by what it last found live, and so would let the next large job pile up on top of this one.
func (b *Budget) addGarbage(scratch int64) (collect bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if scratch > b.room/16 {
		b.garbage += scratch
	}
	collect = b.garbage > b.room/4
	if collect {
		b.garbage = 0
	}
	return collect
}

// unkept returns the room that is left for scratch.
func (b *Budget) unkept() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.room - b.kept
}
