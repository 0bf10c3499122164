package wasi_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/wasi"
)

// opaque hides a writer's type, so that it counts as one that may wait.
type opaque struct{ io.Writer }

func TestStandardStreams(t *testing.T) {
	large := strings.Repeat("0123456789", 10000)
	for name, ctx := range map[string]context.Context{"cancellable": t.Context(), "endless": context.Background()} {
		t.Run(name, func(t *testing.T) {
			var stdout, stderr bytes.Buffer
			stdin := iotest.DataErrReader(strings.NewReader("abcdef"))
			p := newProxy(t, wasi.Config{Stdin: stdin, Stdout: opaque{&stdout}, Stderr: &stderr})
			p.ctx = ctx
			equal(t, "first read", p.read("fd_read", 0, 1, result), "a")
			equal(t, "second read", p.read("fd_read", 0, 9, result), "bcdef")
			equal(t, "third read", p.read("fd_read", 0, 9, result), "")
			p.expect(ok, "fd_write", 1, []string{"<", large, ">"}, result)
			equal(t, "written", p.u32(result), len(large)+2)
			p.expect(ok, "fd_write", 2, []string{"a", "b"}, result)
			equal(t, "stdout is whole", stdout.String() == "<"+large+">", true)
			equal(t, "stderr", stderr.String(), "ab")
			p.expect(eBadf, "fd_write", 0, []string{"x"}, result)
			p.expect(eBadf, "fd_read", 1, []string{"x"}, result)
			p.expect(eSpipe, "fd_seek", 0, 0, 0, result)
			p.expect(eNotsock, "sock_shutdown", 1, 3)
		})
	}
}

func TestWriteToAClosedPipe(t *testing.T) {
	r, w := io.Pipe()
	check(t, r.Close())
	newProxy(t, wasi.Config{Stdout: w}).expect(ePipe, "fd_write", 1, []string{"x"}, result)

	readEnd, writeEnd, err := os.Pipe()
	check(t, errors.Join(err, readEnd.Close()))
	defer writeEnd.Close()
	newProxy(t, wasi.Config{Stdout: writeEnd}).expect(ePipe, "fd_write", 1, []string{"x"}, result)
}

type panickingWriter struct{}

func (panickingWriter) Write([]byte) (int, error) { panic("broken writer") }

func TestAWritersPanicReachesTheCaller(t *testing.T) {
	p := newProxy(t, wasi.Config{Stdout: panickingWriter{}})
	defer func() { equal(t, "panic", recover(), any("broken writer")) }()
	p.expect(ok, "fd_write", 1, []string{"x"}, result)
}

func expectEvents(t *testing.T, got []event, want ...event) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got events %+v, want %+v", got, want)
	}
}

func TestPoll(t *testing.T) {
	r, w := io.Pipe()
	p := newProxy(t, wasi.Config{Stdin: r})
	const monotonic = 1
	input, never := subscribe(1, onRead, 0, 0), subscribe(2, onClock, monotonic, -1)

	p.expect(ok, "fd_fdstat_set_flags", 0, fdNonblock)
	p.expect(eAgain, "fd_read", 0, []string{"12345678"}, result)
	start := time.Now()
	expectEvents(t, p.poll(input, never, subscribe(3, onClock, monotonic, 5e6)), event{userdata: 3})
	equal(t, "slept long enough", time.Since(start) >= 5*time.Millisecond, true)

	past := subscribe(4, onClock, 0, 1e18)
	past[40] = 1 // a time of day, in 2001
	expectEvents(t, p.poll(never, past), event{userdata: 4})

	_, err := w.Write([]byte("abc"))
	check(t, err)
	expectEvents(t, p.poll(input, never), event{userdata: 1, kind: onRead, available: 3})
	equal(t, "input", p.read("fd_read", 0, 8, result), "abc")
	check(t, w.Close())
	expectEvents(t, p.poll(input, never), event{userdata: 1, kind: onRead, hangup: true})

	expectEvents(t, p.poll(subscribe(5, onWrite, 1, 0), subscribe(6, onRead, 9, 0), subscribe(7, onClock, 9, 0)),
		event{userdata: 5, kind: onWrite}, event{userdata: 6, kind: onRead, errno: eBadf}, event{userdata: 7, errno: eInval})
	p.expect(eInval, "poll_oneoff", 0, 0, 0, result)
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	return l
}

func dial(t *testing.T, l net.Listener) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", l.Addr().String())
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// wrapping hides the type of its connections, as a listener for TLS does.
type wrapping struct{ net.Listener }

func (l wrapping) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return struct{ *net.TCPConn }{conn.(*net.TCPConn)}, nil
}

func TestSockets(t *testing.T) {
	t.Run("plain", func(t *testing.T) { testSockets(t, listen(t)) })
	t.Run("wrapped", func(t *testing.T) { testSockets(t, wrapping{listen(t)}) })
}

func testSockets(t *testing.T, l net.Listener) {
	const listener, peek, waitAll = 3, 1, 2
	p := newProxy(t, wasi.Config{Listeners: []net.Listener{l}})
	p.expect(eNotconn, "sock_send", listener, []string{"x"}, 0, result)
	p.expect(ok, "fd_fdstat_set_flags", listener, fdNonblock)
	p.expect(eAgain, "sock_accept", listener, 0, result)
	client := dial(t, l)
	expectEvents(t, p.poll(subscribe(1, onRead, listener, 0)), event{userdata: 1, kind: onRead})
	p.expect(ok, "sock_accept", listener, 0, result)
	conn := p.u32(result)

	_, err := io.WriteString(client, "ab")
	check(t, err)
	equal(t, "peeked", p.read("sock_recv", conn, 1, peek, result, 8), "a")
	_, err = io.WriteString(client, "cdef")
	check(t, err)
	equal(t, "received", p.read("sock_recv", conn, 5, waitAll, result, 8), "abcde")
	equal(t, "read", p.read("fd_read", conn, 5, result), "f")

	p.expectToWait("sock_recv", conn, []string{"x"}, 0, result, 8)
	check(t, client.(*net.TCPConn).CloseWrite())
	expectEvents(t, p.poll(subscribe(1, onRead, conn, 0)), event{userdata: 1, kind: onRead, hangup: true})

	p.expect(ok, "sock_send", conn, []string{"one ", "two "}, 0, result)
	p.expect(ok, "fd_fdstat_set_flags", conn, fdNonblock)
	p.expect(ok, "fd_write", conn, []string{"three"}, result)
	p.expect(ok, "sock_shutdown", conn, 2)
	reply, err := io.ReadAll(client)
	check(t, err)
	equal(t, "reply", string(reply), "one two three")

	check(t, p.system.Close())
	_, err = l.Accept()
	equal(t, "the listener is closed", errors.Is(err, net.ErrClosed), true)
}

// A guest's last write must not depend on the process living on, and one that does not fit must wait.
func TestAPlainSocketIsWrittenAtOnce(t *testing.T) {
	l := listen(t)
	p := newProxy(t, wasi.Config{Listeners: []net.Listener{l}})
	client := dial(t, l)
	p.expect(ok, "sock_accept", 3, fdNonblock, result)
	conn, large, sent := p.u32(result), p.iovecs(strings.Repeat("x", 100<<10)), int64(0)
	p.expect(eAgain, "fd_read", conn, []string{"x"}, result)
	for {
		e, err := p.try("fd_write", conn, large, 1, result)
		check(t, err)
		if e != ok {
			equal(t, "errno", e, eAgain)
			break
		}
		sent += int64(p.u32(result))
	}
	received := make(chan int64)
	time.AfterFunc(5*time.Millisecond, func() {
		n, _ := io.Copy(io.Discard, client)
		received <- n
	})
	expectEvents(t, p.poll(subscribe(1, onWrite, conn, 0)), event{userdata: 1, kind: onWrite})
	p.expect(ok, "fd_fdstat_set_flags", conn, 0)
	for range 100 {
		p.expect(ok, "fd_write", conn, large, 1, result)
	}
	p.expect(ok, "fd_close", conn)
	equal(t, "received", <-received, sent+100*100<<10)
}

// pipeListener accepts one end of an unbuffered connection.
type pipeListener struct {
	net.Listener
	conn net.Conn
}

func (l pipeListener) Accept() (net.Conn, error) { return l.conn, nil }
func (pipeListener) Close() error                { return nil }

func TestClosingAConnectionLosesNoWrite(t *testing.T) {
	client, server := net.Pipe()
	p := newProxy(t, wasi.Config{Listeners: []net.Listener{pipeListener{conn: server}}})
	p.expect(ok, "sock_accept", 3, fdNonblock, result)
	conn := p.u32(result)
	p.expect(ok, "fd_write", conn, []string{"last words"}, result)
	p.expect(eAgain, "fd_write", conn, []string{"more"}, result)
	p.expect(eNotsup, "sock_shutdown", conn, 2)
	p.expect(ok, "fd_close", conn)
	got, err := io.ReadAll(client)
	check(t, err)
	equal(t, "received", string(got), "last words")
}

func TestAWaitingGuestCanBeStopped(t *testing.T) {
	for name, wait := range map[string]func(p *proxy) (errno, error){
		"read":   func(p *proxy) (errno, error) { return p.try("fd_read", 0, []string{"x"}, result) },
		"write":  func(p *proxy) (errno, error) { return p.try("fd_write", 1, []string{"x"}, result) },
		"accept": func(p *proxy) (errno, error) { return p.try("sock_accept", 3, 0, result) },
		"sleep": func(p *proxy) (errno, error) {
			return p.try("poll_oneoff", p.put(subscribe(0, onClock, 1, int64(time.Hour))), 64, 1, result)
		},
	} {
		stuck := func(t *testing.T) *proxy {
			stdin, _ := io.Pipe()
			_, stdout := io.Pipe()
			t.Cleanup(func() { check(t, errors.Join(stdin.Close(), stdout.Close())) })
			return newProxy(t, wasi.Config{Stdin: stdin, Stdout: stdout, Listeners: []net.Listener{listen(t)}})
		}
		t.Run(name+" by a deadline", func(t *testing.T) {
			p := stuck(t)
			var cancel context.CancelFunc
			p.ctx, cancel = context.WithTimeout(p.ctx, 20*time.Millisecond)
			defer cancel()
			if _, err := wait(p); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		})
		t.Run(name+" by Close", func(t *testing.T) {
			p := stuck(t)
			time.AfterFunc(20*time.Millisecond, func() { p.system.Close() })
			if _, err := wait(p); !errors.Is(err, pith.ErrClosed) {
				t.Errorf("got %v", err)
			}
		})
	}
}

type zeros struct{}

func (zeros) Read(b []byte) (int, error) { return len(b), nil }

func TestFrequentCallsDoNotAllocate(t *testing.T) {
	config := mountAt(t.TempDir())
	config.Stdin, config.Stdout = zeros{}, opaque{io.Discard}
	p := newProxy(t, config)
	file, iovecs := int32(p.open("f", oCreate, canRead|canWrite)), int32(p.iovecs("one", "two"))

	type transfer struct{ fd, iovecs, count, result int32 }
	type clock struct {
		id        int32
		precision int64
		result    int32
	}
	read, err := pith.Bind[transfer, errno](p.inst.Func("fd_read"))
	check(t, err)
	write, err := pith.Bind[transfer, errno](p.inst.Func("fd_write"))
	check(t, err)
	now, err := pith.Bind[clock, errno](p.inst.Func("clock_time_get"))
	check(t, err)
	for _, ctx := range []context.Context{context.Background(), t.Context()} {
		for name, call := range map[string]func() (errno, error){
			"reading stdin":  func() (errno, error) { return read(ctx, transfer{0, iovecs, 2, result}) },
			"writing stdout": func() (errno, error) { return write(ctx, transfer{1, iovecs, 2, result}) },
			"reading a file": func() (errno, error) { return read(ctx, transfer{file, iovecs, 2, result}) },
			"writing a file": func() (errno, error) { return write(ctx, transfer{file, iovecs, 2, result}) },
			"the clock":      func() (errno, error) { return now(ctx, clock{1, 0, result}) },
		} {
			equal(t, "allocations for "+name, testing.AllocsPerRun(200, func() {
				if e, err := call(); e != ok || err != nil {
					t.Fatal(name, e, err)
				}
			}), 0)
		}
	}
}
