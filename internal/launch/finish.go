package launch

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/trace"
)

// A signalError says that a signal ended a run whose profile was to be saved first.
type signalError struct{ signal syscall.Signal }

func (e *signalError) Error() string { return e.signal.String() }

// crashSignals has the names of the signals that ask where the guest is. A watchdog sends SIGABRT.
var crashSignals = map[syscall.Signal]string{syscall.SIGQUIT: "SIGQUIT", syscall.SIGABRT: "SIGABRT"}

// A crashSignalError is the name of one, as the cause of an interruption.
type crashSignalError string

func (e crashSignalError) Error() string { return string(e) }

// finish ends the run with the outcome that explain gives, unless it has ended already. The guest's
// goroutine and a signal's may both get here.
func (r *run) finish(explain func() error) error {
	r.finishOnce.Do(func() {
		r.outcome = explain()
		if r.Save == nil {
			return
		}
		if err := r.Save(); err != nil {
			r.outcome = err
		}
	})
	return r.outcome
}

// watchSignals has a signal finish the run and end the process, until stop is called. Asking for signals starts three
// threads and waits for them, so the caller may do other work until they are caught.
//
// It cancels the guest's context only for a core dump, which needs the guest to have stopped. Under a
// context that can end, every read and write of a pipe takes a second goroutine.
func (r *run) watchSignals(ctx context.Context) (stop func()) {
	signals, done := make(chan os.Signal, 1), make(chan struct{})
	r.subscribing.Add(1)
	go func() {
		r.subscribe(signals)
		r.subscribing.Done()
		select {
		case sig := <-signals:
			signal.Stop(signals) // A second one has its usual effect.
			if name, ok := crashSignals[sig.(syscall.Signal)]; ok && r.interrupt != nil {
				r.interrupt(crashSignalError(name))
				return
			}
			err := r.finish(func() error { return r.signalled(ctx, sig.(syscall.Signal)) })
			os.Exit(ExitCode(r.Stderr, r.Command, err))
		case <-done:
			signal.Stop(signals) // It waits for two other threads, which a process that is ending need not.
		}
	}()
	return func() { close(done) }
}

func (r *run) subscribe(signals chan<- os.Signal) {
	for sig := range crashSignals {
		signal.Notify(signals, sig)
	}
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		if r.Save != nil && !signal.Ignored(sig) {
			signal.Notify(signals, sig)
		}
	}
}

func (r *run) signalled(ctx context.Context, sig syscall.Signal) error {
	name, ok := crashSignals[sig]
	if !ok {
		return &signalError{sig}
	}
	r.symbolize()
	stack, err := (*vm.Store)(r.store).Thread().Snapshot(ctx)
	if err != nil {
		return err
	}
	t := stack.AppendTo(nil).Summarize()
	t.Kind, t.Message = trace.KindInterrupt, name
	if err := (*vm.Store)(r.store).DescribeThreads(ctx, &t); err != nil {
		return err
	}
	r.crashed(t, nil)
	return ErrStopped
}
