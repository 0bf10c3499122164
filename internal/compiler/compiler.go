// Package compiler turns a WebAssembly module into a program of native code.
//
// It validates every function, plans the module as a whole, compiles the reachable functions in
// parallel, and links them. The result depends only on the module: workers share nothing that
// changes, and the linker goes by the functions' indexes.
package compiler

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler/instrument"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/compiler/target"
	"github.com/pithwasm/pith/internal/wasm"
)

// Options say how to compile. Only the fields up to InFrames change the code.
type Options struct {
	// Arch is the processor to compile for, and CPU its level, or empty for the highest.
	Arch arch.ID
	CPU  abi.CPU
	plan.Options
	// Record, if set, adds recorded frames.
	Record *instrument.RecordOptions
	// InFrames compiles every function as a crowded one with all its variables in its frame. It is for
	// tests, whose functions are too small to need that.
	InFrames bool
	// Refuse is features that the module must not use.
	Refuse wasm.Features
	// Workers is how many functions are compiled at once. Zero means one for each processor.
	Workers int
	// Verify checks the IR after every pass, and the register allocation.
	Verify bool
	// NoFrames leaves Func.Frames empty.
	NoFrames bool
	// Links fills in Result.Links.
	Links bool
	// Progress, if set, is told how many bytes of wasm code are compiled, one call at a time.
	Progress func(done, total int)
}

func (o *Options) target() *target.Target {
	return target.For(o.Arch, lower.Variant{CPU: o.CPU, Explicit: o.Explicit, Metered: o.Metered()})
}

// Result is a compiled module.
type Result struct {
	*link.Output
	Features wasm.Features
}

// Compile compiles a decoded module, whose function bodies need not have been validated.
func Compile(memory *budget.Budget, m *wasm.Module, opts Options) (*Result, error) {
	p, features, err := prepare(memory, m, opts)
	if err != nil {
		return nil, err
	}
	var recording *instrument.RecordPlan
	if opts.Record != nil {
		if p.Switches && opts.Record.CallCounts {
			return nil, errors.New("the module uses stack switching, but timing calls assumes one stack; build it without perf profiling, and use the CPU profiler")
		}
		err = memory.Do(func(meter *budget.Meter) (err error) {
			recording, err = instrument.NewRecordPlan(p, *opts.Record, meter)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	b := newBatch(memory, opts.target(), p, recording, opts)
	if err := b.compileAll(); err != nil {
		return nil, err
	}
	result := &Result{Features: features}
	err = memory.Do(func(meter *budget.Meter) (err error) {
		in := link.Input{Plan: p, Funcs: b.funcs, Stubs: b.target.Stubs(p, b.fragments), Format: b.target.Format}
		result.Output, err = link.Link(in, opts.Links, meter)
		return err
	})
	if err != nil {
		return nil, err
	}
	if recording != nil {
		recording.Describe(result.Program)
	}
	result.Program.CPU, result.Program.ContextScratch = opts.CPU, b.target.Convention.ContextScratch(m)
	return result, nil
}

// Explain writes the IR of one function after each pass, and then its register allocation.
func Explain(ctx context.Context, w io.Writer, m *wasm.Module, f wasm.FuncIndex, opts Options) error {
	opts.Verify = true
	p, _, err := prepare(budget.New(ctx, 0), m, opts)
	if err != nil {
		return err
	}
	worker := newWorker(opts.target(), p, nil, opts, nil)
	worker.log = w
	_, err = worker.compile(f, nil)
	return err
}

// prepare validates the function bodies and plans their compilation.
func prepare(memory *budget.Budget, m *wasm.Module, opts Options) (*plan.Plan, wasm.Features, error) {
	summaries, first := make([]wasm.Summary, len(m.Bodies)), wasm.FuncIndex(m.Imported[wasm.ExternFunc])
	var implied atomic.Int64
	limit := wasm.FreeImpliedValues + int64(len(m.Code))
	err := memory.InParallel(opts.Workers, len(summaries), func(meter *budget.Meter) func(int) error {
		v := wasm.NewValidator(m, meter)
		return func(i int) error {
			err := v.Validate(first+wasm.FuncIndex(i), &summaries[i])
			meter.Keep(summaries[i].Footprint())
			if err == nil && implied.Add(int64(summaries[i].Implied)) > limit {
				return fmt.Errorf("too many values in the module's locals, calls, blocks and branches: the limit is %d for %d bytes of code", limit, len(m.Code))
			}
			return err
		}
	})
	if err != nil {
		return nil, 0, blame(err, m, func(job int) wasm.FuncIndex { return first + wasm.FuncIndex(job) })
	}
	features := m.Features
	for i := range summaries {
		features |= summaries[i].Features
	}
	features = m.Reported(features)
	if err := opts.Refuse.Refuse(features); err != nil {
		return nil, 0, err
	}
	var p *plan.Plan
	err = memory.Do(func(meter *budget.Meter) error {
		p = plan.New(m, summaries, opts.Options, meter)
		return nil
	})
	return p, features, err
}

// blame names the costliest function in err, if that says that the budget is spent.
func blame(err error, m *wasm.Module, funcOf func(job int) wasm.FuncIndex) error {
	if spent, ok := errors.AsType[*budget.Error](err); ok {
		f := funcOf(spent.Job)
		spent.Culprit = fmt.Sprintf("function %d", f)
		if name := m.FuncName(f); name != "" {
			spent.Culprit += fmt.Sprintf(" %q", name)
		}
	}
	return err
}
