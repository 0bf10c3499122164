package launch

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/pithwasm/pith/trace"
)

// A SignalError says that a signal ended a run whose profile was to be saved first.
type SignalError struct{ Signal syscall.Signal }

func (e *SignalError) Error() string { return e.Signal.String() }

// finish ends the run with the outcome that explain gives, unless it has ended already. The guest's
// goroutine and a signal's may both get here.
func (r *run) finish(explain func() error) error {
	r.finishOnce.Do(func() {
		r.outcome = explain()
		if err := r.saveProfiles(); err != nil {
			r.outcome = err
		}
	})
	return r.outcome
}

// watchSignals has a signal finish the run and call Exit, until the result is called.
//
// It does not cancel the guest's context. Under one that can end, every read and write of a pipe
// would take a second goroutine, in every run.
func (r *run) watchSignals(ctx context.Context) (stop func()) {
	signals, done := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(signals, syscall.SIGQUIT)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		if len(r.profiles) != 0 && !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
	go func() {
		select {
		case sig := <-signals:
			signal.Stop(signals) // A second one has its usual effect.
			r.Exit(r.finish(func() error { return r.signalled(ctx, sig.(syscall.Signal)) }))
		case <-done:
		}
	}()
	return func() {
		signal.Stop(signals)
		close(done)
	}
}

func (r *run) signalled(ctx context.Context, sig syscall.Signal) error {
	if sig != syscall.SIGQUIT {
		return &SignalError{sig}
	}
	r.prepareTrace()
	t, err := r.store.Trace(ctx)
	if err != nil {
		return err
	}
	t.Kind, t.Message = trace.KindInterrupt, "SIGQUIT"
	r.print(t)
	return ErrStopped
}
