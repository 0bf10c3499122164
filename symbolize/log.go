package symbolize

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"slices"
	"time"
)

// Log copies a log from r to w, and rewrites the frames in it as functions and source positions.
// All else passes through, except that gzip is undone, a byte-order mark is dropped, and UTF-16 that
// has one becomes UTF-8.
//
// Each line is written as soon as it has been read, but another engine's trace only once it is
// complete. Frames that cannot be resolved stay as they were, and at the end of the log the error
// is then a [*MissingError].
func (s *Symbolizer) Log(ctx context.Context, w io.Writer, r io.Reader) error {
	scan := newScanner(s.newJob(ctx), nil)
	out := lineWriter{scanner: scan, out: bufio.NewWriterSize(w, 64<<10)}
	err := scan.rewrite(&liveReader{r: r, idle: func(drained bool, _ time.Duration) error {
		if drained {
			scan.streams.decodeBefore(scan.streams.line)
		}
		return cmp.Or(out.writeReady(), out.out.Flush())
	}}, out.add)
	return cmp.Or(err, out.writeReady(), out.out.Flush(), scan.finish())
}

// Traces reads a log as [Symbolizer.Log] does, and calls visit with each trace in it, symbolized, in
// the order in which they start. It stops at the first error that visit returns.
//
// Traces whose lines are interleaved are told apart by what surrounds those lines, such as the
// name of a host. Those that cannot be are left out, and the error is then a [*MissingError].
func (s *Symbolizer) Traces(ctx context.Context, r io.Reader, visit func(Trace) error) error {
	j := s.newJob(ctx)
	scan := newScanner(j, func(d *draft) error {
		t := d.assemble(j.headers)
		if d.engine == pithEngine {
			t = j.trace(t)
		}
		return visit(t)
	})
	err := scan.collect(&liveReader{r: r, idle: scan.streams.idle})
	return cmp.Or(err, scan.finish())
}

// maxHeld is how many lines may wait for the end of another engine's trace.
const maxHeld = 4096

// lineWriter writes each line once its frames, and those of all lines before it, are resolved.
type lineWriter struct {
	*scanner
	out  *bufio.Writer
	held []logLine // the last that were read
}

func (w *lineWriter) add(l logLine) error {
	w.held = append(w.held, l)
	if len(w.held) >= maxHeld {
		w.streams.decodeBefore(w.streams.line + 1)
	}
	return w.writeReady()
}

func (w *lineWriter) writeReady() error {
	ready := len(w.held) - w.streams.linesWaiting()
	for i := range ready {
		if _, err := w.out.Write(w.held[i].append(w.out.AvailableBuffer())); err != nil {
			return err
		}
	}
	w.held = slices.Delete(w.held, 0, ready)
	if len(w.held) == 0 {
		w.lineRoom = w.lineRoom[:0]
	} else if len(w.lineRoom) > maxHeld {
		w.lineRoom = nil
	}
	return nil
}

// liveReader calls idle before each read, since that may block. It says whether the last read took
// all that there was, which in a file only the last does, and how long all reads have waited.
type liveReader struct {
	r       io.Reader
	idle    func(drained bool, waited time.Duration) error
	drained bool
	waited  time.Duration
}

func (r *liveReader) Read(p []byte) (int, error) {
	if err := r.idle(r.drained, r.waited); err != nil {
		return 0, err
	}
	start := time.Now()
	n, err := r.r.Read(p)
	r.drained = n < len(p)
	if r.drained {
		r.waited += time.Since(start)
	}
	return n, err
}
