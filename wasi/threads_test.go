package wasi_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/wasi"
)

// errands has a thread for each WASI call. An errand is at some address: the function's number, four arguments,
// its errno plus one once it has returned, and then room for what the arguments point to.
const errands = `(module
	(type $call (func (param i32 i32 i32 i32) (result i32)))
	(import "env" "memory" (memory 256 256 shared))
	(import "wasi" "thread-spawn" (func $spawn (param i32) (result i32)))
	(import "wasi_snapshot_preview1" "fd_read" (func $read (type $call)))
	(import "wasi_snapshot_preview1" "fd_write" (func $write (type $call)))
	(import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (type $call)))
	(import "wasi_snapshot_preview1" "sock_accept" (func $sock_accept (param i32 i32 i32) (result i32)))
	(import "wasi_snapshot_preview1" "fd_close" (func $fd_close (param i32) (result i32)))
	(func $accept (type $call) (call $sock_accept (local.get 0) (local.get 1) (local.get 3)))
	(func $close (type $call) (call $fd_close (local.get 0)))
	(table funcref (elem $read $write $poll $accept $close))
	(func (export "spawn") (param i32) (result i32) (call $spawn (local.get 0)))
	(func (export "wasi_thread_start") (param i32) (param $e i32)
		(i32.atomic.store offset=20 (local.get $e) (i32.add (i32.const 1) (call_indirect (type $call)
			(i32.load offset=4 (local.get $e)) (i32.load offset=8 (local.get $e)) (i32.load offset=12 (local.get $e))
			(i32.load offset=16 (local.get $e)) (i32.load (local.get $e)))))
		(drop (memory.atomic.notify offset=20 (local.get $e) (i32.const 1)))))`

const (
	errandRead uint32 = iota
	errandWrite
	errandPoll
	errandAccept
	errandClose

	// The parts of an errand.
	errandErrno, errandResult, errandIovec, errandData, errandSize = 20, 24, 32, 64, 1 << 19
)

type crew struct {
	t    *testing.T
	inst *pith.Instance
	next uint32
}

func newCrew(t *testing.T, config wasi.Config) *crew {
	testenv.NeedRuntime(t)
	binary, err := wat.Assemble(errands)
	check(t, err)
	img, err := pith.Compile(t.Context(), binary, nil)
	check(t, err)
	config.MaxThreads = 16
	system, err := wasi.New(config)
	check(t, err)
	inst, err := system.Instantiate(t.Context(), img, nil)
	check(t, err)
	t.Cleanup(func() {
		check(t, inst.Close())
		check(t, system.Close())
		check(t, img.Close())
	})
	return &crew{t: t, inst: inst}
}

type errand struct {
	*crew
	at uint32
}

// send starts a call on a descriptor. The data are what to write, the room to read into, or a subscription.
func (c *crew) send(function, fd uint32, data []byte) errand {
	e := errand{c, c.next}
	c.next += errandSize
	words := [errandData / 4]uint32{function, fd, e.at + errandIovec, 1, e.at + errandResult, 8: e.at + errandData, uint32(len(data))}
	switch function {
	case errandPoll:
		words[1] = e.at + errandData
	case errandAccept:
		words[2] = 0
	}
	var b []byte
	for _, w := range words {
		b = le.AppendUint32(b, w)
	}
	_, err := c.inst.Memory().WriteAt(append(b, data...), int64(e.at))
	check(c.t, err)
	_, err = c.inst.Call(context.Background(), "spawn", pith.I32(int32(e.at)))
	check(c.t, err)
	return e
}

// awaitWaits returns once just that many calls are waiting.
func awaitWaits(n int) {
	stacks := make([]byte, 1<<20)
	for bytes.Count(stacks[:runtime.Stack(stacks, true)], []byte("host.(*Waiter).wait(")) != n {
		time.Sleep(time.Millisecond)
	}
}

func (e errand) bytes(offset, n uint32) []byte {
	b, _ := e.inst.Memory().View(uint64(e.at+offset), uint64(n))
	return b
}

// finish waits for the call to succeed, and returns its count or descriptor.
func (e errand) finish() uint32 {
	e.t.Helper()
	_, err := e.inst.Memory().Wait32(e.t.Context(), uint64(e.at+errandErrno), 0, -1)
	check(e.t, err)
	equal(e.t, "errno", errno(le.Uint32(e.bytes(errandErrno, 4))-1), ok)
	return le.Uint32(e.bytes(errandResult, 4))
}

func (e errand) text() string { return string(e.bytes(errandData, e.finish())) }

func TestAThreadThatBlocksHoldsUpNoOther(t *testing.T) {
	stdin, input := io.Pipe()
	defer input.Close()
	var stdout bytes.Buffer
	l := listen(t)
	c := newCrew(t, wasi.Config{Stdin: stdin, Stdout: &stdout, Listeners: []net.Listener{l}})
	reads := []errand{c.send(errandRead, 0, make([]byte, 1)), c.send(errandRead, 0, make([]byte, 1))}
	accepts := []errand{c.send(errandAccept, 3, nil), c.send(errandAccept, 3, nil)}
	c.send(errandPoll, 0, subscribe(1, onClock, 1, int64(time.Hour)))
	awaitWaits(5)
	c.send(errandWrite, 1, []byte("free")).finish()
	equal(t, "the output", stdout.String(), "free")

	// Each of two who wait for the same thing gets its own.
	for _, b := range []string{"a", "b"} {
		_, err := io.WriteString(input, b)
		check(t, err)
		dial(t, l)
	}
	got := []string{reads[0].text(), reads[1].text()}
	slices.Sort(got)
	equal(t, "what was read", strings.Join(got, ","), "a,b")
	equal(t, "the sum of the descriptors", accepts[0].finish()+accepts[1].finish(), 4+5)
}

func TestADescriptorThatIsClosedUnderOtherThreads(t *testing.T) {
	for name, wrap := range map[string]func(net.Listener) net.Listener{
		"direct": func(l net.Listener) net.Listener { return l }, "buffered": func(l net.Listener) net.Listener { return wrapping{l} },
	} {
		t.Run(name, func(t *testing.T) {
			l := listen(t)
			c := newCrew(t, wasi.Config{Listeners: []net.Listener{wrap(l)}})
			client := dial(t, l)
			conn := c.send(errandAccept, 3, nil).finish()
			read, poll := c.send(errandRead, conn, make([]byte, 9)), c.send(errandPoll, 0, subscribe(1, onRead, int(conn), 0))
			awaitWaits(2)
			c.send(errandWrite, conn, []byte("ping")).finish()
			c.send(errandClose, conn, nil).finish()
			poll.finish()
			equal(t, "the poll's event", errno(le.Uint16(poll.bytes(errandIovec+8, 2))), eBadf)

			_, err := io.WriteString(client, "late")
			check(t, err)
			equal(t, "what was read", read.text(), "late")
			rest, err := io.ReadAll(client)
			check(t, err)
			equal(t, "what came before the end", string(rest), "ping")
		})
	}
}

// A loneWriter notes if it is ever called twice at once.
type loneWriter struct {
	inside, overlapped atomic.Bool
	written            []byte
}

func (w *loneWriter) Write(b []byte) (int, error) {
	if w.inside.Swap(true) {
		w.overlapped.Store(true)
		return len(b), nil
	}
	defer w.inside.Store(false)
	time.Sleep(100 * time.Microsecond)
	w.written = append(w.written, b...)
	return len(b), nil
}

func TestThreadsWritesStayWhole(t *testing.T) {
	const threads, size = 8, 200_000
	var out loneWriter
	c := newCrew(t, wasi.Config{Stdout: &out, Stderr: &out})
	var writes []errand
	for i := range uint32(threads) {
		writes = append(writes, c.send(errandWrite, 1+i%2, bytes.Repeat([]byte{byte(i)}, size)))
	}
	for _, w := range writes {
		equal(t, "the count", w.finish(), size)
	}
	equal(t, "overlapped", out.overlapped.Load(), false)
	equal(t, "bytes", len(out.written), threads*size)
	equal(t, "runs", len(slices.Compact(out.written)), threads)
}
