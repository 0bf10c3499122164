package tooling

import (
	"cmp"
	"fmt"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/printable"
)

// printCallCounts prints the table of an image that was built to count calls, longest first.
func (r *run) printCallCounts(inst *pith.Instance) {
	counts, err := inst.CallCounts()
	if err == nil && len(counts) > 0 {
		r.prepareTrace()
		counts, err = inst.CallCounts() // now with the names
	}
	if err != nil {
		r.Warn(fmt.Errorf("cannot read the call counts: %w", err))
	}
	if len(counts) == 0 {
		return
	}
	slices.SortStableFunc(counts, func(a, b pith.CallCount) int { return cmp.Compare(b.Total, a.Total) })
	ms := func(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
	w := tabwriter.NewWriter(r.Stderr, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(w, "calls\ttotal ms\tchildren ms\tself ms\t  function\n")
	for _, c := range counts {
		name := cmp.Or(printable.String(c.Name), fmt.Sprintf("$f%d", c.Func))
		fmt.Fprintf(w, "%d\t%.3f\t%.3f\t%.3f\t  %s\n", c.Calls, ms(c.Total), ms(c.Children), ms(c.Total-c.Children), name)
	}
	_ = w.Flush() // If standard error fails, there is nowhere to say so.
}
