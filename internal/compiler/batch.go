package compiler

import (
	"cmp"
	"slices"
	"sync"

	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler/instrument"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/outline"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/compiler/target"
	"github.com/pithwasm/pith/internal/wasm"
)

// A batch compiles the reachable functions of a module.
type batch struct {
	budget    *budget.Budget
	target    *target.Target
	plan      *plan.Plan
	recording *instrument.RecordPlan
	opts      Options
	// order has the longest functions first, so that no worker is left alone with one at the end.
	order []wasm.FuncIndex

	funcs     []link.Compiled   // by index
	listings  []outline.Listing // the same, until fragments are chosen
	fragments []outline.Fragment

	progress    sync.Mutex
	done, total int
}

func newBatch(memory *budget.Budget, t *target.Target, p *plan.Plan, recording *instrument.RecordPlan, opts Options) *batch {
	b := &batch{budget: memory, target: t, plan: p, recording: recording, opts: opts, funcs: make([]link.Compiled, len(p.Funcs))}
	for f := range wasm.FuncIndex(len(p.Funcs)) {
		if p.Funcs[f].Reachable && !p.Module.IsImportedFunc(f) {
			b.order, b.total = append(b.order, f), b.total+b.size(f)
		}
	}
	slices.SortFunc(b.order, func(f, g wasm.FuncIndex) int { return cmp.Or(b.size(g)-b.size(f), int(f)-int(g)) })
	return b
}

func (b *batch) size(f wasm.FuncIndex) int {
	body := b.plan.Module.Body(f)
	return int(body.End - body.Start)
}

// compileAll fills in funcs and fragments. Outlining needs all the code, and changes the lengths of
// jumps and tables, so the functions that it affects are compiled again.
func (b *batch) compileAll() error {
	if b.plan.Outlines() {
		b.total *= 2
		b.listings = make([]outline.Listing, len(b.funcs))
	}
	err := b.compileNeeded()
	if err != nil || !b.plan.Outlines() {
		return err
	}
	var uses [][]outline.Use
	err = b.budget.Do(func(meter *budget.Meter) error {
		for f, kept := range link.Kept(b.plan, b.funcs, b.target.Stubs(b.plan, nil), meter) {
			if !kept {
				b.listings[f] = outline.Listing{}
			}
		}
		b.fragments, uses = outline.Choose(b.listings, b.target.Costs, meter)
		b.listings = nil
		return nil
	})
	if err != nil {
		return err
	}
	return b.forEach(b.order, func(w *worker, f wasm.FuncIndex) error {
		if uses[f] == nil {
			return nil
		}
		c, err := w.compile(f, uses[f])
		b.funcs[f] = c.Compiled
		return err
	})
}

// maxRounds bounds the rounds of compileNeeded, of which a chain of calls could ask for any number.
const maxRounds = 6

// compileNeeded compiles each function once, or not at all if every call to it has been inlined. So those that may be
// wait until the code of an earlier round names them.
func (b *batch) compileNeeded() error {
	needed, waiting := link.NewNeeded(b.plan), slices.Clone(b.order)
	for n := 1; ; n++ {
		var round []wasm.FuncIndex
		waiting = slices.DeleteFunc(waiting, func(f wasm.FuncIndex) bool {
			due := needed[f] || b.plan.Funcs[f].Inline == plan.InlineNever || n == maxRounds
			if due {
				round = append(round, f)
			}
			return due
		})
		if len(round) == 0 {
			b.report(waiting...)
			return nil
		}
		if err := b.forEach(round, b.compileFirst); err != nil {
			return err
		}
		for _, f := range round {
			needed.Add(b.funcs[f].Relocs)
		}
	}
}

func (b *batch) compileFirst(w *worker, f wasm.FuncIndex) error {
	c, err := w.compile(f, nil)
	w.f.Meter.Keep(c.footprint())
	b.funcs[f] = c.Compiled
	if b.plan.Outlines() {
		b.listings[f] = c.listing
	}
	return err
}

// report counts functions as done.
func (b *batch) report(funcs ...wasm.FuncIndex) {
	if b.opts.Progress == nil || len(funcs) == 0 {
		return
	}
	b.progress.Lock()
	defer b.progress.Unlock()
	for _, f := range funcs {
		b.done += b.size(f)
	}
	b.opts.Progress(b.done, b.total)
}

func (b *batch) forEach(funcs []wasm.FuncIndex, do func(*worker, wasm.FuncIndex) error) error {
	err := b.budget.InParallel(b.opts.Workers, len(funcs), func(meter *budget.Meter) func(int) error {
		w := newWorker(b.target, b.plan, b.recording, b.opts, meter)
		return func(i int) error {
			err := do(w, funcs[i])
			if err == nil {
				b.report(funcs[i])
			}
			return err
		}
	})
	return blame(err, b.plan.Module, func(job int) wasm.FuncIndex { return funcs[job] })
}
