package preview2

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/internal/host"
)

var ioTypes = []string{"$stream-error", "variant { last-operation-failed(error), closed }"}

// The cases of a stream-error.
const streamFailed, streamClosed = 0, 1

const (
	// maxRead is the most that one read returns.
	maxRead = 1 << 20
	// writePermit is what a guest may write at once without waiting.
	writePermit = 64 << 10
)

// A reader is what an input-stream reads.
type reader interface {
	source
	// read returns io.EOF at the end, and host.ErrAgain if it would have to block and may not.
	read(op host.Op, b []byte, blocking bool) (int, error)
}

// A writer is what an output-stream writes. It is ready when it has passed on all that it has taken.
type writer interface {
	source
	// write takes all of b, or if it may not block, what there is room for. An empty b asks for any earlier error.
	write(op host.Op, b []byte, blocking bool) (int, error)
}

// hostReader and hostWriter are the two ends of a stream of the host layer.
type (
	hostReader struct{ *host.Stream }
	hostWriter struct{ *host.Stream }
)

func (r hostReader) ready(op host.Op) bool { return r.PollRead(op).Ready }
func (w hostWriter) ready(op host.Op) bool { return w.PollWrite(op).Ready }

func (r hostReader) read(op host.Op, b []byte, blocking bool) (int, error) {
	n, err := r.Read(op, host.Buffers{b}, host.ReadMode{Blocking: blocking})
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (w hostWriter) write(op host.Op, b []byte, blocking bool) (int, error) {
	return w.Write(op, buffers(b), blocking)
}

func buffers(b []byte) host.Buffers {
	if len(b) == 0 {
		return nil
	}
	return host.Buffers{b}
}

// A stream is closed once it has told the guest of its end, or of an error.
type stream struct {
	// err is what the guest is still to be told.
	err    error
	closed bool
	// owner, unless it is nil, is closed with the stream.
	owner io.Closer
}

func (s *stream) ended() bool { return s.closed || s.err != nil }

func (s *stream) Close() error {
	owner := s.owner
	s.closed, s.owner = true, nil
	if owner == nil {
		return nil
	}
	return owner.Close()
}

// note keeps an error for the guest, and returns one that must end its call.
func (s *stream) note(err error) error {
	switch {
	case err == nil, host.ErrnoOf(err) == host.ErrAgain:
	case errors.Is(err, host.ErrIntr), errors.Is(err, pith.ErrLimit):
		return err
	default:
		s.err = err
	}
	return nil
}

// tell makes the end of the stream the call's result.
func (s *stream) tell(c call) {
	if s.closed || errors.Is(s.err, io.EOF) || host.ErrnoOf(s.err) == host.ErrPipe {
		c.failed().SetCase(streamClosed)
	} else {
		c.failed().SetCase(streamFailed).SetResource(&streamError{s.err})
	}
	s.closed = true
}

// A streamError is a value of the resource error.
type streamError struct{ err error }

// text says nothing of the host, as the error's own might.
func (e *streamError) text() component.Value {
	if code, ok := errors.AsType[httpError](e.err); ok {
		return code.Case
	}
	return fileErrorNames[fileErrorOf(e.err)]
}

type inputStream struct {
	stream
	from reader
}

func (s *inputStream) ready(op host.Op) bool { return s.ended() || s.from.ready(op) }

// room returns a buffer that is valid until the next call.
func (s *System) room(size uint64) []byte {
	n := int(min(size, maxRead))
	s.scratch = slices.Grow(s.scratch[:0], n)
	return s.scratch[:n]
}

// read returns no bytes if the stream has ended, or if it may not wait for any.
func (s *inputStream) read(c call, size uint64, blocking bool) ([]byte, error) {
	if blocking && len(c.backlog) > 0 { // What is awaited may be the answer to that.
		if err := c.await(s); err != nil {
			return nil, err
		}
	}
	if s.ended() || size == 0 {
		return nil, nil
	}
	b := c.room(size)
	n, err := s.from.read(c.op, b, blocking)
	return b[:n], s.note(err)
}

// reading returns a method that reads, and gives the guest what set makes of the bytes.
func reading(blocking bool, set func(component.Out, []byte)) func(*inputStream, call) error {
	return func(s *inputStream, c call) error {
		b, err := s.read(c, c.arg(1).Uint(), blocking)
		switch {
		case err != nil:
		case len(b) == 0 && s.ended():
			s.tell(c)
		default:
			set(c.ok(), b)
		}
		return err
	}
}

func setCount(out component.Out, b []byte) { out.SetUint(uint64(len(b))) }

type outputStream struct {
	stream
	system *System
	to     writer
	// waiting is what the guest has written, and to has had no room for.
	waiting []byte
	// permit is what the guest may still write.
	permit uint64
}

func (s *System) newOutput(to writer, owner io.Closer) *outputStream {
	return &outputStream{stream: stream{owner: owner}, system: s, to: to}
}

func (s *outputStream) Close() error {
	s.leave()
	s.pass(len(s.waiting))
	return s.stream.Close()
}

// leave has a connection send what is waiting by itself, as a system's would. The stream takes no more.
func (s *outputStream) leave() {
	to, ok := s.to.(hostWriter)
	if !ok || !to.IsConnection() || len(s.waiting) == 0 || s.ended() {
		return
	}
	system, last := s.system, s.waiting
	s.waiting, s.closed = nil, true
	system.lingering.Add(1)
	to.WriteLast(system.guest, last, func() {
		system.letGo(len(last))
		system.lingering.Add(-1)
	})
}

// linger gives the connections of a guest that has ended some time to send what it has written.
func (s *System) linger(ctx context.Context) {
	if !s.inUse.TryLock() {
		return
	}
	defer s.leave()
	for _, out := range s.backlog {
		out.leave()
	}
	if s.lingering.Load() == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, host.Linger)
	defer cancel()
	op := s.guest.Begin(ctx)
	for waiting := true; waiting && s.lingering.Load() > 0; {
		waiting = op.Wait(host.Forever)
	}
}

func (s *outputStream) pass(n int) {
	s.system.letGo(n)
	if s.waiting = s.waiting[n:]; len(s.waiting) == 0 {
		s.waiting = nil
	}
}

// drain passes on what is waiting, and reports whether none is left.
func (s *outputStream) drain(op host.Op) bool {
	for len(s.waiting) > 0 && !s.ended() && !op.Stopped() && s.to.ready(op) {
		n, err := s.to.write(op, s.waiting, false)
		s.pass(n)
		if err := s.note(err); err != nil {
			s.err = err
		}
	}
	if s.ended() {
		s.pass(len(s.waiting))
	}
	return len(s.waiting) == 0
}

func (s *outputStream) ready(op host.Op) bool {
	if !s.drain(op) || !s.ended() && !s.to.ready(op) {
		return false
	}
	if !s.ended() {
		_, err := s.to.write(op, nil, false)
		_ = s.note(err) // The next operation finds that it has been stopped.
	}
	return true
}

func (s *outputStream) checkWrite(c call) error {
	s.permit = 0
	if s.ready(c.op) {
		s.permit = writePermit
	}
	return s.answer(c, func(out component.Out) { out.SetUint(s.permit) })
}

// answer sets the result of a call that has nothing left to do.
func (s *outputStream) answer(c call, set func(component.Out)) error {
	if s.ended() {
		s.tell(c)
	} else if out := c.ok(); set != nil {
		set(out)
	}
	return nil
}

// send writes b. Unless it blocks, the guest must have a permit.
func (s *outputStream) send(c call, b []byte, blocking bool) error {
	if !blocking && !s.ended() && uint64(len(b)) > s.permit {
		return fmt.Errorf("the guest has written %d bytes to a stream where check-write allowed %d", len(b), s.permit)
	}
	s.permit -= min(s.permit, uint64(len(b)))
	if !s.ended() && len(s.waiting) == 0 {
		n, err := s.to.write(c.op, b, blocking && len(c.backlog) == 0)
		if err := s.note(err); err != nil {
			return err
		}
		b = b[n:]
	}
	if len(b) > 0 && !s.ended() {
		if err := c.hold(len(b)); err != nil {
			return err
		}
		if !slices.Contains(c.backlog, s) {
			c.backlog = append(slices.DeleteFunc(c.backlog, func(s *outputStream) bool { return len(s.waiting) == 0 }), s)
		}
		s.waiting = append(s.waiting, b...)
	}
	if blocking && !s.ready(c.op) {
		return c.await(s)
	}
	return nil
}

// writing returns a method that writes the bytes that contents gives.
func writing(blocking bool, contents func(call) ([]byte, error)) func(*outputStream, call) error {
	return func(s *outputStream, c call) error {
		b, err := contents(c)
		if err == nil {
			err = s.send(c, b, blocking)
		}
		if err != nil {
			return err
		}
		return s.answer(c, nil)
	}
}

func givenBytes(c call) ([]byte, error) { return lentBytes(c.arg(1)), nil }
func noBytes(call) ([]byte, error)      { return nil, nil }

func zeroes(c call) ([]byte, error) {
	n := c.arg(1).Uint()
	if n > writePermit {
		return nil, fmt.Errorf("the guest has asked for %d zeroes at once: the limit is %d", n, writePermit)
	}
	b := c.room(n)
	clear(b)
	return b, nil
}

func splicing(blocking bool) func(*outputStream, call) error {
	return func(s *outputStream, c call) error {
		from, size := component.As[*inputStream](c.arg(1)), min(c.arg(2).Uint(), writePermit)
		if blocking {
			if err := c.await(s); err != nil {
				return err
			}
		}
		if !s.ready(c.op) || s.ended() {
			return s.answer(c, func(out component.Out) { out.SetUint(0) })
		}
		b, err := from.read(c, size, blocking)
		if err == nil && len(b) == 0 && from.ended() {
			from.tell(c)
			return nil
		}
		s.permit = writePermit
		if err == nil {
			err = s.send(c, b, blocking)
		}
		if err != nil {
			return err
		}
		return s.answer(c, func(out component.Out) { setCount(out, b) })
	}
}

func (d *definer) defineIO() {
	d.in("io/error")
	d.resource("error")
	getter(d, "to-debug-string", "string", (*streamError).text)
	d.definePoll()

	const (
		toBytes, toCount, toNothing = " -> result<list<u8>, $stream-error>", " -> result<u64, $stream-error>", " -> result<_, $stream-error>"
	)
	d.in("io/streams")
	d.resource("input-stream")
	method(d, "read", "(len: u64)"+toBytes, reading(false, component.Out.SetBytes))
	method(d, "blocking-read", "(len: u64)"+toBytes, reading(true, component.Out.SetBytes))
	method(d, "skip", "(len: u64)"+toCount, reading(false, setCount))
	method(d, "blocking-skip", "(len: u64)"+toCount, reading(true, setCount))
	method(d, "subscribe", "() -> pollable", subscribe[*inputStream])

	d.resource("output-stream")
	method(d, "check-write", "()"+toCount, (*outputStream).checkWrite)
	method(d, "write", "(contents: list<u8>)"+toNothing, writing(false, givenBytes))
	method(d, "blocking-write-and-flush", "(contents: list<u8>)"+toNothing, writing(true, givenBytes))
	method(d, "flush", "()"+toNothing, writing(false, noBytes))
	method(d, "blocking-flush", "()"+toNothing, writing(true, noBytes))
	method(d, "write-zeroes", "(len: u64)"+toNothing, writing(false, zeroes))
	method(d, "blocking-write-zeroes-and-flush", "(len: u64)"+toNothing, writing(true, zeroes))
	method(d, "splice", "(src: borrow<input-stream>, len: u64)"+toCount, splicing(false))
	method(d, "blocking-splice", "(src: borrow<input-stream>, len: u64)"+toCount, splicing(true))
	method(d, "subscribe", "() -> pollable", subscribe[*outputStream])
}
