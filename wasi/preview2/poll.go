package preview2

import (
	"errors"
	"slices"
	"time"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/internal/host"
)

// A source is something that a guest can wait for.
type source interface {
	// ready reports whether the wait is over. If not, the operation is woken when it may be.
	ready(host.Op) bool
}

// A pollable waits for a source, or if it has none, for a time on the monotonic clock.
type pollable struct {
	source   source
	deadline time.Duration
}

func subscribe[T source](self T, c call) error {
	c.result.SetResource(&pollable{source: self})
	return nil
}

func (p *pollable) isReady(op host.Op, now time.Duration) bool {
	if p.source == nil {
		return now >= p.deadline
	}
	return p.source.ready(op)
}

// poll waits until some of list are ready, and returns their places.
func (c call) poll(list ...*pollable) (ready []int, err error) {
	// A host's own clock need not move while it sleeps, so this keeps its own time.
	for now := c.clock.Monotonic(); ; {
		c.backlog = slices.DeleteFunc(c.backlog, func(s *outputStream) bool { return s.drain(c.op) })
		timeout := host.Forever
		for i, p := range list {
			if p.isReady(c.op, now) {
				ready = append(ready, i)
			} else if p.source == nil && (timeout == host.Forever || p.deadline-now < timeout) {
				timeout = p.deadline - now
			}
		}
		if ready != nil {
			return ready, nil
		}
		passed, err := c.clock.Wait(c.op, timeout)
		if err != nil {
			return nil, err
		}
		now += passed
	}
}

func (c call) await(s source) error {
	_, err := c.poll(&pollable{source: s})
	return err
}

func (d *definer) definePoll() {
	d.in("io/poll")
	d.resource("pollable")
	method(d, "ready", "() -> bool", func(p *pollable, c call) error {
		c.result.SetBool(p.isReady(c.op, c.clock.Monotonic()))
		return nil
	})
	method(d, "block", "()", func(p *pollable, c call) error {
		_, err := c.poll(p)
		return err
	})
	d.function("poll", "(in: list<borrow<pollable>>) -> list<u32>", func(c call) error {
		in := c.arg(0).List()
		if in.Len() == 0 {
			return errors.New("the guest has polled nothing, which would never end")
		}
		list := make([]*pollable, in.Len())
		for i := range list {
			list[i] = component.As[*pollable](in.At(i))
		}
		ready, err := c.poll(list...)
		if err != nil {
			return err
		}
		out := c.result.SetList(len(ready))
		for i, place := range ready {
			out.At(i).SetUint(uint64(place))
		}
		return nil
	})
}

// A future is the result of work on another goroutine.
type future[T any] struct {
	done  chan struct{}
	value T
	err   error
}

// launch starts the work, and wakes the guest when it has ended.
func launch[T any](s *System, work func() (T, error)) *future[T] {
	f := &future[T]{done: make(chan struct{})}
	go func() {
		f.value, f.err = work()
		close(f.done)
		s.guest.Notify()
	}()
	return f
}

func (f *future[T]) ready(host.Op) bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// abandon has discard called with the value, if there is one, now or when it comes.
func (f *future[T]) abandon(discard func(T)) {
	go func() {
		<-f.done
		if f.err == nil {
			discard(f.value)
		}
	}()
}
