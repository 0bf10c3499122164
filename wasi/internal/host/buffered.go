package host

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"time"
)

// This file makes streams of an io.Reader and an io.Writer. Those cannot be polled or interrupted,
// so they are called in a task, on a buffer of the stream's own.

const (
	// chunkSize is the most that passes through a buffer of ours at once.
	chunkSize = 64 << 10
	// writeGrace is how long an interrupted write may take to finish. It keeps a writer that is
	// not stuck from being used after the call has returned.
	writeGrace = 10 * time.Millisecond
)

// neverWaits reports whether a reader or writer is known to return promptly.
func neverWaits[T any](stream T) bool {
	switch s := any(stream).(type) {
	case *bytes.Buffer, *bytes.Reader, *strings.Reader, *strings.Builder:
		return true
	case *os.File:
		info, err := s.Stat()
		return err == nil && info.Mode().IsRegular()
	}
	return any(stream) == io.Discard
}

type bufferedInput struct {
	guest  *Guest
	reader io.Reader
	prompt bool
	turn   *turn
	task   *task
	// The task reads into buffer, and leaves unread and err for the guest to take.
	buffer, unread []byte
	err            error
}

func newBufferedInput(g *Guest, r io.Reader) *bufferedInput {
	in := &bufferedInput{guest: g, reader: r, prompt: neverWaits(r)}
	in.task = newTask(in.fill)
	return in
}

func (in *bufferedInput) fill() {
	if in.turn.await() {
		var n int
		n, in.err = io.ReadAtLeast(in.reader, in.buffer, 1)
		in.unread = in.buffer[:n]
	}
}

func (in *bufferedInput) close() {
	in.turn.close(in.task)
	in.guest.buffered.Add(-int64(cap(in.buffer)))
}

// idle reports whether nothing has been read ahead or is being read.
func (in *bufferedInput) idle() bool {
	return !in.task.busy() && len(in.unread) == 0 && in.err == nil
}

// ready reports whether a read would return at once. If not, it sees to it that one of up to size
// bytes is under way.
func (in *bufferedInput) ready(size int) bool {
	if in.idle() {
		in.buffer = in.guest.grow(in.buffer, size)
		in.buffer = in.buffer[:min(size, cap(in.buffer))]
		if in.prompt {
			in.fill()
		} else {
			in.task.start(in.guest)
		}
	}
	return !in.task.busy()
}

func (in *bufferedInput) poll(Op) Readiness {
	if !in.ready(chunkSize) {
		return Readiness{}
	}
	return Readiness{Ready: true, Ended: errors.Is(in.err, io.EOF), Available: uint64(len(in.unread))}
}

func (in *bufferedInput) read(op Op, list Buffers, how ReadMode) (int, error) {
	mayWaitHere := in.prompt || how.Blocking && !op.canEnd()
	if mayWaitHere && !how.Peek && (len(list) == 1 || len(list[0]) >= chunkSize) && in.idle() {
		return in.readHere(op, list[:1])
	}
	if !in.ready(list.Size()) {
		if !how.Blocking {
			return 0, ErrAgain
		}
		if !op.await(in.task) {
			return 0, ErrIntr
		}
	}
	n, err := list.scatter(in.unread), in.err
	if !how.Peek {
		in.unread, in.err = in.unread[n:], nil
	}
	return n, ignoreEOF(err)
}

func (in *bufferedInput) readHere(op Op, list Buffers) (int, error) {
	n, err := op.inPieces(list, func(b []byte, _ int) (int, error) { return io.ReadAtLeast(in.reader, b, 1) })
	return n, ignoreEOF(err)
}

type bufferedOutput struct {
	guest  *Guest
	writer io.Writer
	prompt bool
	turn   *turn
	task   *task
	// The task writes buffer, and leaves written and err.
	buffer  []byte
	written int
	err     error
}

func newBufferedOutput(g *Guest, w io.Writer) *bufferedOutput {
	out := &bufferedOutput{guest: g, writer: w, prompt: neverWaits(w)}
	out.task = newTask(func() {
		if out.turn.await() {
			out.written, out.err = w.Write(out.buffer)
		}
	})
	return out
}

func (out *bufferedOutput) close() {
	out.turn.close(out.task)
	out.guest.buffered.Add(-int64(cap(out.buffer)))
}

func (out *bufferedOutput) poll(Op) Readiness { return Readiness{Ready: !out.task.busy()} }

// flush returns the error of a write once.
func (out *bufferedOutput) flush(op Op) error {
	if !op.await(out.task) {
		op.awaitBriefly(out.task, writeGrace)
		return ErrIntr
	}
	err := out.err
	out.err = nil
	return err
}

// start begins to write some of list.
func (out *bufferedOutput) start(list Buffers) {
	out.buffer = out.guest.grow(out.buffer, list.Size())
	out.buffer = list.gather(out.buffer, cap(out.buffer))
	out.task.start(out.guest)
}

// write takes some bytes and returns at once if it may not block. If writing them fails, the next
// write says so.
func (out *bufferedOutput) write(op Op, list Buffers, blocking bool) (int, error) {
	if !blocking && out.task.busy() {
		return 0, ErrAgain
	}
	switch err := out.flush(op); {
	case err != nil || len(list) == 0:
		return 0, err
	case !blocking:
		out.start(list)
		return len(out.buffer), nil
	case out.prompt || !op.canEnd():
		return op.writeTo(out.writer, list)
	}
	total := 0
	for len(list) > 0 {
		if total > 0 && op.Stopped() {
			return total, ErrIntr
		}
		out.start(list)
		err := out.flush(op)
		if !out.task.busy() {
			total += out.written
		}
		if err != nil {
			return total, err
		}
		list = list.Skip(len(out.buffer))
	}
	return total, nil
}
