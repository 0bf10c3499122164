// Package outline finds the runs of machine instructions that a module repeats often enough to be
// worth a call. It sees instructions as bytes, and knows no target.
//
// Such a fragment has no frame. Whatever stops in it counts as stopped at the call that led there, so
// a fragment has at most one site: one instruction that can fault, or else a call at its end. That
// call becomes a jump, and returns straight to the function.
//
// Equal instructions get equal numbers, and the places in the code are sorted by the numbers that
// follow them, one number at a time. Each group of places that agree so far is a candidate. The best
// candidate takes all its places that are still free, and so on down; one that has lost places to a
// better one is ranked again. Runs are short, so the cost is that of a few sorts of all the instructions.
package outline

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler/ir"
)

// A Listing has the instructions of a function that could be outlined.
type Listing struct {
	Steps []Step
	// Code has the bytes of the steps that are no calls, and Callees the targets of those that are.
	Code    []byte
	Callees []ir.Callee
}

// Clone returns a copy of l that shares no memory with it.
func (l *Listing) Clone() Listing {
	return Listing{Steps: slices.Clone(l.Steps), Code: slices.Clone(l.Code), Callees: slices.Clone(l.Callees)}
}

// A Step is one instruction, or a few that cannot be parted.
type Step struct {
	// Size is that in a fragment, or zero for a call. It is Grows more than in the function.
	Size, Grows uint8
	// Price is the fewest bytes that a fragment which starts here must save, to be worth the time of a
	// call and a return. One that ends in a call adds only a jump, and need save less.
	Price uint8
	// Follows is set if the step before is the only way to this one, and Faults if it can trap.
	Follows, Faults bool
}

// A Fragment is code that many places call.
type Fragment struct {
	Code string
	// Calls is set if it ends with a call to Callee.
	Calls  bool
	Callee ir.Callee
}

// A Use replaces the steps from First to Last of a listing with a call to a fragment.
type Use struct {
	First, Last int32
	Fragment    FragmentID
}

// FragmentID is an index among the fragments that Choose returns.
type FragmentID int32

// Costs are the bytes of the target's instructions.
type Costs struct {
	// Call is the size of a call, and of a jump that takes its place.
	Call, Return int
}

const (
	// maxSteps bounds the length of a fragment.
	maxSteps = 16
	// jumpsPerCall is how many jumps take the time of a call and its return.
	jumpsPerCall = 4
	// maxRankings is how often a candidate may go back into the queue.
	maxRankings = 4
)

// The memory of each, in bytes.
const placeBytes, symbolBytes, candidateBytes, fragmentBytes, useBytes = 16, 100, 20, 32, 14

// Footprint returns the bytes that l takes.
func (l *Listing) Footprint() int { return 5*len(l.Steps) + len(l.Code) + 8*len(l.Callees) }

type (
	// place is an index among the steps of all listings.
	place int32
	// symbol numbers the different steps. Zero is none.
	symbol int32
)

// distinct is what a symbol stands for.
type distinct struct {
	Fragment
	grows uint8
}

type chooser struct {
	Costs
	meter *budget.Meter
	steps []distinct // by symbol
	// By place: its symbol, the most steps that a fragment starting there may have, its price, and
	// whether a fragment has it.
	symbols       []symbol
	reach, prices []uint8
	taken         []bool

	sorted []place
	queue  queue
	free   []place
}

// A candidate is a run of steps that starts at each of some places.
type candidate struct {
	from, to int32 // in chooser.sorted
	// bytes is the size of the run, and extra what a fragment takes beyond that.
	bytes, extra    int16
	steps, rankings uint8
	calls           bool
	rank            float32
}

// Choose returns the fragments, and for each listing its uses of them, in order.
func Choose(listings []Listing, costs Costs, meter *budget.Meter) ([]Fragment, [][]Use) {
	c := chooser{Costs: costs, meter: meter}
	starts := c.number(listings)
	c.findCandidates(0, int32(len(c.sorted)), candidate{extra: int16(c.Return)})
	heap.Init(&c.queue)

	var fragments []Fragment
	uses := make([][]Use, len(listings))
	for len(c.queue) > 0 {
		meter.Poll()
		best, ok := c.takeBest()
		if !ok {
			continue
		}
		meter.Keep(fragmentBytes + int(best.bytes) + useBytes*len(c.free))
		for _, p := range c.free {
			// The last listing that starts at or before p has it, as those before may be empty.
			after, _ := slices.BinarySearch(starts, p+1)
			first := int32(p - starts[after-1])
			uses[after-1] = append(uses[after-1], Use{first, first + int32(best.steps) - 1, FragmentID(len(fragments))})
		}
		fragments = append(fragments, c.fragment(c.symbols[c.free[0]:][:best.steps]))
	}
	for _, list := range uses {
		slices.SortFunc(list, func(a, b Use) int { return cmp.Compare(a.First, b.First) })
	}
	return fragments, uses
}

// number fills in the tables by place, and returns where each listing starts.
func (c *chooser) number(listings []Listing) (starts []place) {
	known := make(map[distinct]symbol)
	c.steps = []distinct{{}}
	for _, l := range listings {
		starts = append(starts, place(len(c.symbols)))
		c.meter.Charge(placeBytes*len(l.Steps) + len(l.Code))
		code, callees := string(l.Code), l.Callees
		for i, s := range l.Steps {
			step := distinct{Fragment{Code: code[:s.Size], Calls: s.Size == 0}, s.Grows}
			code = code[s.Size:]
			if step.Calls {
				step.Callee, callees = callees[0], callees[1:]
			}
			if known[step] == 0 {
				c.meter.Charge(symbolBytes)
				known[step], c.steps = symbol(len(c.steps)), append(c.steps, step)
			}
			c.sorted = append(c.sorted, place(len(c.symbols)))
			c.symbols, c.reach = append(c.symbols, known[step]), append(c.reach, reach(l.Steps[i:]))
			c.prices = append(c.prices, s.Price)
		}
	}
	c.taken = make([]bool, len(c.symbols))
	return starts
}

// reach returns how many of the steps one fragment may have.
func reach(steps []Step) (n uint8) {
	hasSite := false
	for i, s := range steps[:min(len(steps), maxSteps)] {
		isSite := s.Faults || s.Size == 0
		if i > 0 && (!s.Follows || steps[i-1].Size == 0) || isSite && hasSite {
			break
		}
		n, hasSite = n+1, hasSite || isSite
	}
	return n
}

// findCandidates splits places that all start with the steps of run by the step that comes next.
func (c *chooser) findCandidates(from, to int32, run candidate) {
	next := func(p place) symbol {
		if run.steps == c.reach[p] {
			return 0
		}
		return c.symbols[p+place(run.steps)]
	}
	slices.SortFunc(c.sorted[from:to], func(p, q place) int {
		c.meter.Poll()
		return cmp.Compare(next(p), next(q))
	})
	for end := from; from < to; from = end {
		s := next(c.sorted[from])
		for end < to && next(c.sorted[end]) == s {
			end++
		}
		if s == 0 || end-from < 2 {
			continue
		}
		step := &c.steps[s]
		longer := candidate{from: from, to: end, steps: run.steps + 1, calls: step.Calls}
		longer.bytes, longer.extra = run.bytes+int16(len(step.Code))-int16(step.grows), run.extra+int16(step.grows)
		if step.Calls {
			longer.bytes, longer.extra = longer.bytes+int16(c.Call), longer.extra-int16(c.Return)
		}
		longer.rank = c.rank(longer, int(end-from))
		if longer.rank > 0 {
			c.meter.Charge(candidateBytes)
			c.queue = append(c.queue, longer)
		}
		c.findCandidates(from, end, longer)
	}
}

// rank is the share of its places' bytes that a fragment with so many uses saves. Ranking by the bytes
// themselves would let short runs break up the long ones.
func (c *chooser) rank(run candidate, uses int) float32 {
	each := int(run.bytes) - c.Call
	if each <= 0 {
		return 0
	}
	return float32(each*uses-int(run.bytes+run.extra)) / float32(uses*int(run.bytes))
}

// takeBest takes the first candidate off the queue. If that is still the best, its places are in free.
func (c *chooser) takeBest() (candidate, bool) {
	best := c.queue[0]
	c.free = append(c.free[:0], c.sorted[best.from:best.to]...)
	slices.Sort(c.free)
	end, worth := place(0), int(best.bytes)-c.Call
	if best.calls {
		worth *= jumpsPerCall
	}
	c.free = slices.DeleteFunc(c.free, func(p place) bool {
		if p < end || worth < int(c.prices[p]) || slices.Contains(c.taken[p:][:best.steps], true) {
			return true
		}
		end = p + place(best.steps)
		return false
	})
	rank := c.rank(best, len(c.free))
	if rank > 0 && rank < best.rank && best.rankings < maxRankings {
		c.queue[0].rank, c.queue[0].rankings = rank, best.rankings+1
		heap.Fix(&c.queue, 0)
		return best, false
	}
	heap.Pop(&c.queue)
	if rank <= 0 {
		return best, false
	}
	for _, p := range c.free {
		for i := range place(best.steps) {
			c.taken[p+i] = true
		}
	}
	return best, true
}

func (c *chooser) fragment(symbols []symbol) (f Fragment) {
	for _, s := range symbols {
		step := c.steps[s]
		f = Fragment{f.Code + step.Code, step.Calls, step.Callee}
	}
	return f
}

// queue is a heap with the best candidate on top. Nothing is added to it once it is one.
type queue []candidate

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q queue) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(q[j].rank, q[i].rank), cmp.Compare(q[i].from, q[j].from), cmp.Compare(q[i].steps, q[j].steps)) < 0
}
func (q *queue) Push(c any) { *q = append(*q, c.(candidate)) }
func (q *queue) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}
