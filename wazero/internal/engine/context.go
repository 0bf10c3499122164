package engine

import (
	"context"
	"time"
)

// Pith stops a guest when its context ends. wazero does so only if asked, and then also when the module is closed.
// So Pith may get another context than the host's, which carries that one for host functions.

// A detached is a context that never ends and has no values.
type detached struct {
	carried context.Context
}

func (*detached) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*detached) Done() <-chan struct{}       { return nil }
func (*detached) Err() error                  { return nil }
func (*detached) Value(any) any               { return nil }

// guestContext returns the context to give Pith for a call, which may be d.
func (m *Module) guestContext(ctx context.Context, d *detached) context.Context {
	if ctx == context.Background() || m.runtime.settings.CloseOnContextDone {
		return ctx
	}
	d.carried = ctx
	return d
}

// An untilClosed is a context that also ends when a module is closed. It is for a call that closing the module's
// store would not stop: because others keep the store, or because the call can go on in theirs.
type untilClosed struct {
	context.Context
	carried context.Context
}

func (f *function) runUntilClosed(ctx context.Context, stack []uint64) error {
	joined, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(f.module.life, cancel)()
	return f.run(&untilClosed{joined, ctx}, stack)
}

// hostContext returns the context that the host has given for a call.
func hostContext(ctx context.Context) context.Context {
	switch c := ctx.(type) {
	case *detached:
		return c.carried
	case *untilClosed:
		return c.carried
	}
	return ctx
}
