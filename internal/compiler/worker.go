package compiler

import (
	"errors"
	"fmt"
	"io"
	"runtime/debug"

	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler/instrument"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/opt"
	"github.com/pithwasm/pith/internal/compiler/outline"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/target"
	"github.com/pithwasm/pith/internal/compiler/translate"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
)

// worker takes one function at a time through the pipeline, reusing its memory.
type worker struct {
	target    *target.Target
	plan      *plan.Plan
	recording *instrument.RecordPlan
	opts      Options
	// log, if set, gets the IR after each step that changes it.
	log io.Writer

	pipeline
}

// pipeline has all the memory of a worker.
type pipeline struct {
	f          ir.Func
	translator *translate.Translator
	recorder   *instrument.Recorder // nil for native frames
	checker    *instrument.Checker  // nil for guarded code
	optimizer  opt.Optimizer
	layout     layout.Layout
	backend    target.Backend
	lowered    lower.Func
	allocator  *regalloc.Allocator
}

// compiled is a function, with what could be outlined from it.
type compiled struct {
	link.Compiled
	listing outline.Listing
}

func newWorker(t *target.Target, p *plan.Plan, recording *instrument.RecordPlan, opts Options, meter *budget.Meter) *worker {
	w := &worker{target: t, plan: p, recording: recording, opts: opts}
	w.reset(meter)
	return w
}

// reset lets go of the worker's memory.
func (w *worker) reset(meter *budget.Meter) {
	w.pipeline = pipeline{f: ir.Func{Meter: meter}, translator: translate.New(w.plan), backend: w.target.NewBackend()}
	w.allocator = regalloc.New(&w.target.Convention.Machine)
	w.optimizer.DemoteAll, w.optimizer.Fuel, w.optimizer.SplitsBranches = w.opts.InFrames, w.plan.Fuel, w.target.SplitsBranches
	if i, ok := w.plan.Primary.Memory(); ok {
		w.optimizer.MinMemory = w.plan.LeastBytes(i)
	}
	if w.plan.Explicit {
		w.checker = instrument.NewChecker(w.plan)
	}
	if w.recording != nil {
		w.recorder = instrument.NewRecorder(w.recording)
	}
}

// compile compiles a valid function, so that any error is the compiler's own. A panic becomes one
// too, since no caller could recover from it on this goroutine.
func (w *worker) compile(index wasm.FuncIndex, uses []outline.Use) (c compiled, err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case budget.Stop:
			panic(p)
		default:
			err = fmt.Errorf("%v\n%s", p, debug.Stack())
		}
		if err != nil {
			err = fmt.Errorf("internal error in Pith, compiling function %d: %w", index, err)
		}
	}()
	err = w.allocated(index, w.opts.InFrames)
	if errors.Is(err, errCrowded) {
		w.reset(w.f.Meter)
		w.f.Meter.Release()
		err = w.allocated(index, true)
	}
	if err != nil {
		return c, err
	}
	if err := w.show("allocate", &w.lowered.Func); err != nil {
		return c, err
	}
	if w.opts.Verify {
		if err := regalloc.Check(&w.target.Convention.Machine, &w.lowered.Func); err != nil {
			return c, fmt.Errorf("register allocation: %w", err)
		}
	}
	w.lowered.NoFrames = w.opts.NoFrames && len(w.lowered.Prices) == 0
	out := w.backend.Emit(&w.lowered, uses)
	if len(w.lowered.Prices) > 0 && uses == nil {
		c.listing = out.Listing.Clone()
	}
	c.Code = out.Code
	if !w.opts.NoFrames {
		c.Frames = frametable.Pack(out.Frames)
	}
	return c, nil
}

// footprint returns the bytes that the lists of c take.
func (c *compiled) footprint() int { return c.Footprint() + len(c.Frames) + c.listing.Footprint() }

// errCrowded means that a function ran over its budget of steps.
var errCrowded = errors.New("too many values are live in too many blocks")

// allocated takes a function as far as register allocation.
func (w *worker) allocated(index wasm.FuncIndex, crowded bool) error {
	if err := w.translator.Func(index, &w.f); err != nil {
		return err
	}
	w.f.Size, w.f.Crowded = len(w.f.Insts), crowded
	if err := w.optimise(); err != nil {
		return err
	}
	w.layout.Compute(&w.f)
	w.backend.Select(&w.f, &w.layout, &w.lowered)
	if err := w.verify("select"); err != nil {
		return err
	}
	if !w.allocator.Allocate(&w.lowered.Func, w.f.LivenessBudget()) {
		return errCrowded
	}
	return nil
}

func (w *worker) optimise() error {
	if err := w.inspect("translate"); err != nil {
		return err
	}
	for _, pass := range opt.Pipeline {
		if w.recorder != nil && pass.Name == opt.SSA {
			w.recorder.Run(&w.f)
			if err := w.inspect("record"); err != nil {
				return err
			}
		}
		if !w.optimizer.Run(pass, &w.f) {
			return errCrowded
		}
		if err := w.inspect(pass.Name); err != nil {
			return err
		}
	}
	if w.checker == nil {
		return nil
	}
	w.checker.Run(&w.f)
	return w.inspect("check")
}

func (w *worker) inspect(step string) error {
	if err := w.show(step, &w.f); err != nil {
		return err
	}
	return w.verify(step)
}

func (w *worker) verify(step string) error {
	if w.opts.Verify {
		if err := ir.Verify(&w.f); err != nil {
			return fmt.Errorf("after %s: %w", step, err)
		}
	}
	return nil
}

func (w *worker) show(step string, state fmt.Stringer) error {
	if w.log == nil {
		return nil
	}
	_, err := fmt.Fprintf(w.log, "; after %s\n%s\n", step, state)
	return err
}
