package wasi_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/wasi"
)

// endsWhen is a context that has ended if its condition holds. That lets a test stop a call in the
// middle, whatever the machine's speed.
type endsWhen struct {
	context.Context
	condition func() bool
}

func (c endsWhen) Err() error {
	if c.condition() {
		return context.Canceled
	}
	return nil
}

// expectStopped calls a function under a context that ends with the condition.
func (p *proxy) expectStopped(condition func() bool, name string, args ...any) {
	p.t.Helper()
	p.ctx = endsWhen{p.t.Context(), condition}
	if e, err := p.try(name, args...); !errors.Is(err, context.Canceled) {
		p.t.Errorf("%s was not stopped: got errno %d and error %v", name, e, err)
	}
	p.replaceInstance()
}

func TestLongTransfersCanBeStopped(t *testing.T) {
	const size = 8 << 20
	ones := bytes.Repeat([]byte{1}, size)
	for _, count := range []int{1, 1024} {
		t.Run(fmt.Sprint(count, " iovecs"), func(t *testing.T) {
			var stdout, stderr bytes.Buffer
			dir := tree(t, fstest.MapFS{"ones": {Data: ones}})
			config := mountAt(dir)
			config.Stdin, config.Random = bytes.NewReader(ones), bytes.NewReader(ones)
			config.Stdout, config.Stderr = &stdout, opaque{&stderr}
			p := newProxy(t, config)
			p.enlarge(size)
			var array []byte
			for at := 0; at < size; at += size / count {
				array = le.AppendUint32(le.AppendUint32(array, uint32(memorySize+at)), uint32(size/count))
			}
			iovecs, in := p.put(array), p.open("ones", 0, canRead)

			reads := [][]any{{"fd_read", in, iovecs, count, result}, {"fd_pread", in, iovecs, count, 0, result}, {"random_get", memorySize, size}}
			if count == 1 { // a stream fills only the first
				reads = append(reads, []any{"fd_read", 0, iovecs, count, result})
			}
			for _, call := range reads {
				clear(p.memory[memorySize:])
				p.expectStopped(func() bool { return p.memory[memorySize] != 0 }, call[0].(string), call[1:]...)
				equal(t, fmt.Sprint(call, " went half way"), p.memory[memorySize+size/2] != 0, false)
			}

			sizeOf := func(name string) func() int {
				return func() int {
					info, err := os.Stat(filepath.Join(dir, name))
					check(t, err)
					return int(info.Size())
				}
			}
			for _, write := range []struct {
				written func() int
				call    []any
			}{
				{stdout.Len, []any{"fd_write", 1, iovecs, count, result}},
				{stderr.Len, []any{"fd_write", 2, iovecs, count, result}},
				{sizeOf("a"), []any{"fd_write", p.open("a", oCreate, canWrite), iovecs, count, result}},
				{sizeOf("b"), []any{"fd_pwrite", p.open("b", oCreate, canWrite), iovecs, count, 0, result}},
			} {
				p.expectStopped(func() bool { return write.written() > 0 }, write.call[0].(string), write.call[1:]...)
				equal(t, fmt.Sprint(write.call, " went half way"), write.written() >= size/2, false)
			}
		})
	}
}

// countingFS counts how often it is asked about a file.
type countingFS struct {
	fstest.MapFS
	asked *int
}

type countingFile struct {
	fs.File
	asked *int
}

type countingEntry struct {
	fs.DirEntry
	asked *int
}

func (c countingFS) Open(name string) (fs.File, error) {
	f, err := c.MapFS.Open(name)
	return countingFile{f, c.asked}, err
}

func (c countingFS) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := c.MapFS.ReadDir(name)
	for i := range entries {
		entries[i] = countingEntry{entries[i], c.asked}
	}
	return entries, err
}

func (c countingFile) Stat() (fs.FileInfo, error) {
	*c.asked++
	return c.File.Stat()
}

func (c countingEntry) Info() (fs.FileInfo, error) {
	*c.asked++
	return c.DirEntry.Info()
}

// manyFiles has n files with long names.
func manyFiles(n int) fstest.MapFS {
	files := fstest.MapFS{}
	for i := range n {
		files[fmt.Sprintf("%0200d", i)] = text("")
	}
	return files
}

func TestLongListsCanBeStopped(t *testing.T) {
	const n = 2000
	asked := 0
	p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{{Path: "/", FS: countingFS{manyFiles(n), &asked}}}})
	poll := bytes.Repeat(subscribe(0, onRead, p.open(fmt.Sprintf("%0200d", 0), 0, canRead), 0), n)
	for _, call := range [][]any{
		{"poll_oneoff", p.put(poll), memorySize - 32*n, n, result},
		{"fd_readdir", firstMount, 64, 1024, n, result},
	} {
		asked = 0
		p.expectStopped(func() bool { return asked > 0 }, call[0].(string), call[1:]...)
		equal(t, fmt.Sprint(call[0], " went half way"), asked >= n/2, false)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestListingsShareABudget(t *testing.T) {
	testenv.Slow(t)
	const n, descriptors = 1000, 200 // whole listings would take 50 MB
	files := manyFiles(n)
	dir := tree(t, files)
	for name, mount := range map[string]wasi.Mount{"directory": {Path: "/", Dir: dir}, "FS": {Path: "/", FS: os.DirFS(dir)}} {
		t.Run(name, func(t *testing.T) {
			p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{mount}})
			before, last := liveHeap(), 0
			for range descriptors {
				last = p.open(".", oDirectory, canRead)
				p.expect(ok, "fd_readdir", last, 64, 1024, 0, result)
			}
			if grown := liveHeap() - before; grown > 24<<20 {
				t.Errorf("the listings take %d bytes", grown)
			}

			// The last listing has room for only a few entries at a time.
			nameAt := func(cookie int) string {
				p.expect(ok, "fd_readdir", last, 64, 300, cookie, result)
				return string(p.memory[64+24:][:p.u32(64+16)])
			}
			var names []string
			for cookie := 2; cookie < n+2; cookie++ {
				names = append(names, nameAt(cookie))
			}
			equal(t, "an earlier entry", nameAt(n/2+2), names[n/2])
			slices.Sort(names)
			equal(t, "different names", len(slices.Compact(names)), n)
			p.expect(ok, "fd_readdir", last, 64, 300, n+2, result)
			equal(t, "bytes past the end", p.u32(result), 0)
		})
	}
}

func TestRemovingEntriesWhileListingMissesNone(t *testing.T) {
	dir := tree(t, manyFiles(300))
	p := newProxy(t, mountAt(dir))
	for cookie := int64(2); ; cookie = p.u64(64) {
		p.expect(ok, "fd_readdir", firstMount, 64, 1000, cookie, result)
		if p.u32(result) == 0 {
			break
		}
		p.expect(ok, "path_unlink_file", firstMount, 64+24, p.u32(64+16))
	}
	check(t, os.Remove(dir))
	equal(t, "the removed directory", strings.Join(p.list(firstMount), " "), ". ..")
}

// stuckStream waits in each call until it is released.
type stuckStream struct {
	calls    atomic.Int32
	released chan struct{}
}

func (s *stuckStream) Read(b []byte) (int, error) { return s.Write(b) }

func (s *stuckStream) Write(b []byte) (int, error) {
	s.calls.Add(1)
	<-s.released
	return len(b), nil
}

func TestGuestsDoNotPileUpOnAStuckStream(t *testing.T) {
	for fd, name := range []string{"fd_read", "fd_write"} {
		stream := &stuckStream{released: make(chan struct{})}
		config := wasi.Config{Stdin: stream, Stdout: stream}
		for range 10 {
			p := newProxy(t, config)
			p.expectToWait(name, fd, []string{"x"}, result)
			for stream.calls.Load() == 0 {
				runtime.Gosched()
			}
			check(t, p.system.Close())
		}
		equal(t, "calls left by "+name, stream.calls.Load(), 1)
		close(stream.released)
		newProxy(t, config).expect(ok, name, fd, []string{"x"}, result)
	}
}

// stuckListener accepts connections whose other ends are left to the test.
type stuckListener struct {
	net.Listener
	clients chan net.Conn
}

func (l stuckListener) Accept() (net.Conn, error) {
	client, server := net.Pipe()
	l.clients <- client
	return server, nil
}

func (stuckListener) Close() error { return nil }

func TestLingeringConnectionsCountAgainstTheLimits(t *testing.T) {
	const limit, listener = 1000, 3 // whole buffers would take 128 MB
	l := stuckListener{clients: make(chan net.Conn, limit+1)}
	p := newProxy(t, wasi.Config{Listeners: []net.Listener{l}, MaxDescriptors: limit})
	large, before := p.iovecs(strings.Repeat("x", 64<<10)), liveHeap()
	accepted := 0
	for ; accepted <= limit; accepted++ {
		if e, err := p.try("sock_accept", listener, fdNonblock, result); e == eMfile || err != nil {
			check(t, err)
			break
		}
		conn := p.u32(result)
		p.expect(eAgain, "fd_read", conn, large, 1, result)
		p.expect(ok, "fd_write", conn, large, 1, result)
		p.expect(ok, "fd_close", conn)
	}
	equal(t, "within the limit", accepted > 0 && accepted <= limit, true)
	if grown := liveHeap() - before; grown > 32<<20 {
		t.Errorf("the connections take %d bytes", grown)
	}

	for range accepted {
		_, err := io.Copy(io.Discard, <-l.clients)
		check(t, err)
	}
	p.expect(ok, "sock_accept", listener, 0, result)
}
