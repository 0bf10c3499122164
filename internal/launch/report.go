package launch

import (
	"errors"
	"fmt"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/trace"
	"github.com/pithwasm/pith/wasi"
)

// ErrStopped is the error of a guest that trapped or was interrupted. Its stack has been printed.
var ErrStopped = errors.New("the guest was stopped")

func (r *run) symbolize() {
	if r.Symbolize != nil {
		r.Symbolize()
	}
}

// Reporter is for a program whose guests Run does not run. It returns a function that does with the error of one what
// Run would, and that takes one call at a time.
func (p *Program) Reporter() (func(error) error, error) {
	r := &run{Program: p, stderr: new(tail)}
	return r.report, r.prepare()
}

// report tells of the crash that err is, if it is one, and returns what is left to say.
func (r *run) report(err error) error {
	if err == nil {
		return nil
	}
	trap, isTrap := errors.AsType[*pith.Trap](err)
	reason, interrupted := r.interruption(err)
	exit, exited := errors.AsType[*wasi.ExitError](err)
	switch {
	case interrupted && !isTrap: // between two calls, so with no stack
		r.crashed(pith.Trace{Kind: trace.KindInterrupt, Message: reason}, nil)
		return ErrStopped
	case !isTrap:
		return inCommandsWords(err)
	case exited && (exit.Code == 0 || !r.TraceExit && !errors.Is(trap, pith.ErrLimit)):
		return exit
	}
	r.symbolize()
	t := trap.ShortTrace()
	if t.Limit != nil {
		t.Limit.Setting = flags[t.Limit.Setting]
	}
	if exited {
		t.Kind, t.Cause = trace.KindExit, ""
		r.crashed(t, trap)
		return exit
	}
	if interrupted {
		t.Message = reason
	}
	r.crashed(t, trap)
	return ErrStopped
}

// crashed prints a crash, and writes the files that were asked for. The trap is nil if there is none.
func (r *run) crashed(t pith.Trace, trap *pith.Trap) {
	if r.TraceFormat == FormatRaw && r.Compiled {
		traces.ChangeStacks(&t, traces.Addresses) // as from an image that was built with no options
	}
	var errs []error
	// The files come first, since standard error may be a pipe that is full or broken.
	if r.CrashDir != "" {
		if err := r.saveCrash(t); err != nil {
			errs = append(errs, fmt.Errorf("cannot write the crash file: %w", err))
		}
	}
	if r.Dump != nil && trap != nil {
		errs = append(errs, r.Dump(r.store, trap))
	}
	if t.Kind == trace.KindExit && !r.TraceExit {
		t = pith.Trace{Kind: t.Kind, Message: t.Message, Limit: t.Limit}
	}
	r.print(t)
	if err := errors.Join(errs...); err != nil {
		r.Warn(err)
	}
}

func (r *run) print(t pith.Trace) {
	// If standard error fails, there is nowhere to say so.
	switch out := r.Stderr; r.TraceFormat {
	case FormatJSON:
		if text, err := t.MarshalJSON(); err == nil {
			_, _ = out.Write(append(text, '\n'))
		}
	case FormatWAMR:
		fmt.Fprint(out, traces.WAMR(t))
	default:
		fmt.Fprint(out, t.String())
	}
}
