package preview2

import (
	"cmp"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/internal/host"
)

// An outgoingMessage is a request or a response that the guest is making.
type outgoingMessage struct {
	headers *fields
	// body is nil until the guest asks for it.
	body *outgoingBody
	// sizeError is the case of error-code for a body that is not as long as the headers say.
	sizeError string
}

func (m *outgoingMessage) messageOf() *outgoingMessage { return m }

// Close is for a message that will not be sent.
func (m *outgoingMessage) Close() error {
	if m.body != nil {
		m.body.abandon()
	}
	return m.headers.Close()
}

// defineOutgoing defines the methods of both.
func defineOutgoing[T interface{ messageOf() *outgoingMessage }](d *definer) {
	method(d, "headers", "() -> fields", func(self T, c call) error { return c.giveView(c.result, self.messageOf().headers.list) })
	method(d, "body", "() -> result<outgoing-body>", func(self T, c call) error {
		m := self.messageOf()
		if m.body != nil {
			c.failed()
			return nil
		}
		m.body = &outgoingBody{system: c.System, length: m.headers.contentLength(), sizeError: m.sizeError, changed: make(chan struct{}, 1)}
		c.ok().SetResource(m.body)
		return nil
	})
}

// bodyRoom is how much of a body can wait to be sent. A guest can write that much before it hands the message over.
const bodyRoom = 1 << 20

// An outgoingBody is a pipe from the guest to the goroutine that sends it.
type outgoingBody struct {
	system    *System
	sizeError string
	// length is what the headers say, or -1.
	length, written int64
	streamed        bool
	// changed wakes the sender.
	changed chan struct{}

	mu     sync.Mutex
	unsent []byte
	// end is io.EOF once the guest has finished it, or what has gone wrong.
	end      error
	trailers []field
	// held is the bytes that the trailers count for.
	held int
	// abandoned is set once nobody will send any more.
	abandoned bool
}

var errUnfinished = errors.New("the guest has dropped a body without finishing it")

func (b *outgoingBody) wake() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

// finish takes the trailers over, unless they are nil.
func (b *outgoingBody) finish(end error, trailers *fields) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.end == nil && trailers != nil && !b.abandoned {
		b.trailers, b.held, trailers.held = trailers.list, trailers.held, 0
	}
	b.end = cmp.Or(b.end, end)
	b.wake()
}

// Close is for the guest's handle.
func (b *outgoingBody) Close() error {
	b.finish(errUnfinished, nil)
	return nil
}

func (b *outgoingBody) abandon() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.system.letGo(len(b.unsent) + b.held)
	b.unsent, b.held, b.abandoned = nil, 0, true
	b.wake()
	b.system.guest.Notify()
}

func (b *outgoingBody) ready(host.Op) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.unsent) < bodyRoom || b.end != nil
}

func (b *outgoingBody) wrongSize(size int64) httpError {
	return httpError{b.sizeError, something(uint64(size))}
}

// write never blocks. It has room for all that a permit covers, so a stream that is dropped loses nothing.
func (b *outgoingBody) write(_ host.Op, p []byte, _ bool) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch size := b.written + int64(len(p)); {
	case len(p) == 0:
		return 0, nil
	case b.end != nil || b.abandoned:
		return 0, io.EOF
	case b.length >= 0 && size > b.length:
		return 0, b.wrongSize(size)
	}
	p = p[:min(len(p), bodyRoom+writePermit-len(b.unsent))]
	if err := b.system.hold(len(p)); err != nil {
		return 0, err
	}
	b.unsent, b.written = append(b.unsent, p...), b.written+int64(len(p))
	b.wake()
	return len(p), nil
}

// take returns all that is unsent, and the end if that has come. It waits until there are least bytes, or for patience.
func (b *outgoingBody) take(least int, patience <-chan time.Time) (p []byte, end error) {
	for {
		b.mu.Lock()
		p, end = b.unsent, b.end
		if b.abandoned {
			end = io.ErrClosedPipe
		}
		if len(p) >= least || end != nil {
			b.unsent = nil
			b.mu.Unlock()
			b.system.letGo(len(p))
			b.system.guest.Notify()
			return p, end
		}
		b.mu.Unlock()
		select {
		case <-b.changed:
		case <-patience:
			least = 0
		}
	}
}

func (c call) finishBody() error {
	b := component.As[*outgoingBody](c.arg(0))
	var trailers *fields
	if given, in := c.arg(1).Case(); given == some {
		trailers = component.As[*fields](in)
		defer trailers.Close()
	}
	if b.length >= 0 && b.written != b.length {
		b.finish(b.wrongSize(b.written), nil)
		c.failed().SetValue(b.wrongSize(b.written).value())
		return nil
	}
	b.finish(io.EOF, trailers)
	c.ok()
	return nil
}

func (d *definer) defineOutgoingBodies() {
	d.resource("outgoing-body")
	method(d, "write", "() -> result<output-stream>", func(b *outgoingBody, c call) error {
		if b.streamed {
			c.failed()
			return nil
		}
		b.streamed = true
		c.ok().SetResource(c.newOutput(b, nil))
		return nil
	})
	d.function("[static]outgoing-body.finish", "(this: outgoing-body, trailers: option<fields>) -> result<_, $http-error>", call.finishBody)
}
