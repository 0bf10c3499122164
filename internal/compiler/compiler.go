// Package compiler turns a WebAssembly module into a program of native code.
//
// It validates every function, plans the module as a whole, compiles the reachable functions in
// parallel, and links them. The result depends only on the module: workers share nothing that
// changes, and the linker goes by the functions' indexes.
package compiler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/compiler/record"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// Options say how to compile. Only Record and InFrames change the code.
type Options struct {
	// Record, if set, adds recorded frames.
	Record *record.Options
	// InFrames compiles every function as a crowded one with all its variables in its frame. It is for
	// tests, whose functions are too small to need that.
	InFrames bool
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

// Result is a compiled module.
type Result struct {
	Program  *image.Program
	Features wasm.Features
	// Funcs and Stubs are in the order of their addresses.
	Funcs []Func
	Stubs []Stub
	// Links is an encoded facts.Links.
	Links []byte
}

// Func is a compiled function, at its offset in the program's code.
type Func struct {
	Index       wasm.FuncIndex
	Start, Size uint32
	Frames      frametable.Packed
}

// Stub is a piece of code that belongs to no function of the module.
type Stub struct {
	Name        string
	Kind        abi.CodeKind
	Start, Size uint32
}

// supported is the features that can be compiled.
const supported = ^wasm.FeatureThreads

// Compile compiles a decoded module, whose function bodies need not have been validated.
func Compile(ctx context.Context, m *wasm.Module, opts Options) (*Result, error) {
	p, features, err := prepare(ctx, m, opts.Workers)
	if err != nil {
		return nil, err
	}
	var recording *record.Plan
	if opts.Record != nil {
		if p.Switches && opts.Record.CallCounts {
			return nil, errors.New("the module uses stack switching, but timing calls assumes one stack; build it without perf profiling, and use the CPU profiler")
		}
		if recording, err = record.NewPlan(p, *opts.Record); err != nil {
			return nil, err
		}
	}
	funcs, err := compileFuncs(ctx, p, recording, opts)
	if err != nil {
		return nil, err
	}
	result, err := link(p, funcs, opts)
	if err != nil {
		return nil, err
	}
	if recording != nil {
		recording.Describe(result.Program)
	}
	result.Features = features
	return result, nil
}

// Explain writes the IR of one function after each pass, and then its register allocation.
func Explain(ctx context.Context, w io.Writer, m *wasm.Module, f wasm.FuncIndex) error {
	p, _, err := prepare(ctx, m, 0)
	if err != nil {
		return err
	}
	worker := newWorker(p, nil, Options{Verify: true})
	worker.log = w
	_, err = worker.compile(f)
	return err
}

// prepare validates the function bodies and plans their compilation.
func prepare(ctx context.Context, m *wasm.Module, workers int) (*plan.Plan, wasm.Features, error) {
	summaries, first := make([]wasm.Summary, len(m.Bodies)), wasm.FuncIndex(m.Imported[wasm.ExternFunc])
	var implied atomic.Int64
	limit := wasm.MaxModuleImpliedValues + wasm.ImpliedValuesPerByte*int64(len(m.Code))
	err := inParallel(ctx, workers, len(summaries), func() func(int) error {
		v := wasm.NewValidator(m)
		return func(i int) error {
			err := v.Validate(first+wasm.FuncIndex(i), &summaries[i])
			if err == nil && implied.Add(int64(summaries[i].Implied)) > limit {
				return fmt.Errorf("too many values in the module's locals, calls, blocks and branches: the limit is %d for %d bytes of code", limit, len(m.Code))
			}
			return err
		}
	})
	if err != nil {
		return nil, 0, err
	}
	features := m.Features
	for i := range summaries {
		features |= summaries[i].Features
	}
	if missing := features &^ supported; missing != 0 {
		return nil, 0, fmt.Errorf("the module needs %s, which Pith does not compile; build it with that turned off", missing)
	}
	return plan.New(m, summaries), features, nil
}

// compileFuncs compiles the reachable functions, and returns them by index. The longest go first, so
// that no worker is left alone with one at the end.
func compileFuncs(ctx context.Context, p *plan.Plan, recording *record.Plan, opts Options) ([]compiled, error) {
	m := p.Module
	size := func(f wasm.FuncIndex) int { return int(m.Body(f).End - m.Body(f).Start) }
	var order []wasm.FuncIndex
	total := 0
	for f := range wasm.FuncIndex(len(m.Funcs)) {
		if p.Funcs[f].Reachable && !m.IsImportedFunc(f) {
			order, total = append(order, f), total+size(f)
		}
	}
	slices.SortStableFunc(order, func(f, g wasm.FuncIndex) int { return cmp.Compare(size(g), size(f)) })

	var progress sync.Mutex
	funcs, done := make([]compiled, len(m.Funcs)), 0
	err := inParallel(ctx, opts.Workers, len(order), func() func(int) error {
		w := newWorker(p, recording, opts)
		return func(i int) (err error) {
			f := order[i]
			if funcs[f], err = w.compile(f); err == nil && opts.Progress != nil {
				progress.Lock()
				defer progress.Unlock()
				done += size(f)
				opts.Progress(done, total)
			}
			return err
		}
	})
	return funcs, err
}
