package preview2

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/internal/host"
)

// An incomingMessage is a request or a response that has come from the network.
type incomingMessage struct {
	headers []field
	// body is nil once the guest has taken it.
	body *incomingBody
}

func (m *incomingMessage) messageOf() *incomingMessage { return m }

func (m *incomingMessage) Close() error {
	if m.body == nil {
		return nil
	}
	return m.body.Close()
}

// defineIncoming defines the methods of both.
func defineIncoming[T interface{ messageOf() *incomingMessage }](d *definer) {
	method(d, "headers", "() -> fields", func(self T, c call) error { return c.giveView(c.result, self.messageOf().headers) })
	method(d, "consume", "() -> result<incoming-body>", func(self T, c call) error {
		m := self.messageOf()
		if body := m.body; body != nil {
			m.body = nil
			c.ok().SetResource(body)
		} else {
			c.failed()
		}
		return nil
	})
}

// An incomingBody is read only as the guest asks. It is also its own future-trailers.
type incomingBody struct {
	stream hostReader
	// after has the trailers, which may be read once the body has ended.
	after   *http.Header
	release func()
	// users counts its handle and its stream.
	users atomic.Int64

	// end is io.EOF or what went wrong, once there is no more.
	end            error
	streamed, told bool
	rest           []byte
}

func (s *System) newIncomingBody(r io.Reader, trailers *http.Header, release func()) *incomingBody {
	b := &incomingBody{stream: hostReader{s.guest.NewInput(r)}, after: trailers, release: release}
	if r == http.NoBody {
		b.end = io.EOF
	}
	b.users.Add(1)
	return b
}

// Close undoes one use.
func (b *incomingBody) Close() error {
	if b.users.Add(-1) > 0 {
		return nil
	}
	b.end = cmp.Or(b.end, io.ErrClosedPipe)
	b.release()
	return b.stream.Close()
}

func (b *incomingBody) ready(op host.Op) bool { return b.end != nil || b.stream.ready(op) }

func (b *incomingBody) read(op host.Op, into []byte, blocking bool) (int, error) {
	if b.end != nil {
		return 0, b.end
	}
	n, err := b.stream.read(op, into, blocking)
	switch {
	case err == nil, errors.Is(err, host.ErrAgain), errors.Is(err, host.ErrIntr):
		return n, err
	case errors.Is(err, io.EOF):
		b.end = io.EOF
	default:
		b.end = httpErrorOf(err)
	}
	return n, b.end
}

// trailers is a future-trailers. They come after all of the body, and so it skips what the guest has left.
type trailers struct{ *incomingBody }

func (t trailers) ready(op host.Op) bool {
	for t.end == nil && !op.Stopped() && t.stream.ready(op) {
		if t.rest == nil {
			t.rest = make([]byte, 4<<10)
		}
		_, _ = t.read(op, t.rest, false) // It keeps the error.
	}
	return t.end != nil
}

func (t trailers) get(c call) error {
	if !t.ready(c.op) {
		c.result.SetCase(none)
		return nil
	}
	first := c.result.SetCase(some)
	if t.told {
		first.SetCase(fault)
		return nil
	}
	t.told = true
	outcome := first.SetCase(success)
	if code, failed := errors.AsType[httpError](t.end); failed {
		outcome.SetCase(fault).SetValue(code.value())
	} else if list := fieldsOf(*t.after); list != nil {
		return c.giveView(outcome.SetCase(success).SetCase(some), list)
	} else {
		outcome.SetCase(success).SetCase(none)
	}
	return nil
}

func (d *definer) defineIncomingBodies() {
	d.resource("incoming-body")
	method(d, "stream", "() -> result<input-stream>", func(b *incomingBody, c call) error {
		if b.streamed {
			c.failed()
			return nil
		}
		b.streamed = true
		b.users.Add(1)
		c.ok().SetResource(&inputStream{stream{owner: b}, b})
		return nil
	})
	d.function("[static]incoming-body.finish", "(this: incoming-body) -> future-trailers", does(func(c call) {
		c.result.SetResource(trailers{component.As[*incomingBody](c.arg(0))})
	}))
	d.resource("future-trailers")
	method(d, "subscribe", "() -> pollable", subscribe[trailers])
	method(d, "get", "() -> option<result<result<option<fields>, $http-error>>>", trailers.get)
}
