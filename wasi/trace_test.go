package wasi_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/wasi"
	"github.com/pithwasm/pith/wasi/vfs"
)

func newTracedProxy(t *testing.T, log *strings.Builder) *proxy {
	t.Helper()
	config := mountOf(vfs.NewMemory(1 << 20))
	config.Sleep = dontSleep
	p := newProxy(t, config)
	var imports pith.Imports
	wasi.DefineTraced(&imports, log)
	img, err := proxyImage()
	check(t, err)
	check(t, p.inst.Close())
	p.inst, err = p.system.Instantiate(p.ctx, img, &imports)
	check(t, err)
	p.memory, _ = p.inst.Memory().View(0, memorySize)
	return p
}

func TestTracing(t *testing.T) {
	var log strings.Builder
	p := newTracedProxy(t, &log)
	fd := p.open("a\x1b[2J\u202e", oCreate|oTruncate, canRead|canWrite)
	p.expect(ok, "fd_write", fd, []string{"one\n", strings.Repeat("x", 40)}, result)
	p.expect(ok, "fd_seek", fd, -42, 2, result)
	p.read("fd_pread", fd, 6, 0, result)
	p.expect(ok, "fd_filestat_get", fd, result)
	p.expect(ok, "path_symlink", "t", firstMount, "l")
	p.expect(ok, "path_readlink", firstMount, "l", 8, 8, result)
	p.expect(eNoent, "path_unlink_file", firstMount, "missing")
	p.expect(eFault, "path_unlink_file", firstMount, -1, 4)
	p.poll(subscribe(0, onClock, 1, 1e6), subscribe(1, onRead, fd, 0))
	if _, err := p.try("proc_exit", 3); err == nil {
		t.Error("the guest went on")
	}
	equal(t, "the log", "\n"+log.String(), `
path_open(fd=3, lookup=FOLLOW, path="a\x1b[2J\u202e", oflags=CREAT|TRUNC, rights=READ|WRITE, fdflags=0) = OK fd=4
fd_write(fd=4, data="one\nxxxxxxxxxxxxxxxxxxxxxxxxxxxx"..., size=44) = OK size=44
fd_seek(fd=4, offset=-42, whence=END) = OK offset=2
fd_pread(fd=4, size=6, offset=0) = OK size=6 data="one\nxx"
fd_filestat_get(fd=4) = OK stat={type=REGULAR_FILE, size=44}
path_symlink(target="t", fd=3, path="l") = OK
path_readlink(fd=3, path="l") = OK target="t"
path_unlink_file(fd=3, path="missing") = ENOENT
path_unlink_file(fd=3, path=0xffffffff) = EFAULT
poll_oneoff(for=[MONOTONIC in 1ms, READ 4]) = OK events=1
proc_exit(code=3) = ?
`)
}

func TestAnyCallIsTracedAsOneLineOfText(t *testing.T) {
	names := slices.Sorted(maps.Keys(signatures))
	rapid.Check(t, func(r *rapid.T) {
		var log strings.Builder
		p := newTracedProxy(t, &log)
		defer p.inst.Close()
		p.open("f", oCreate, canRead|canWrite)
		copy(p.memory, rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 0, 1, 4, 10, 27, 0x9b}), 64, 64).Draw(r, "memory"))
		for _, name := range rapid.Permutation(names).Draw(r, "names") {
			args := make([]any, len(signatures[name]))
			for i := range args {
				args[i] = rapid.SampledFrom([]int{0, 0, 1, 3, 4, 8, 40, memorySize - 1, -1}).Draw(r, "argument")
			}
			log.Reset()
			_, err := p.try(name, args...)
			line, whole := strings.CutSuffix(log.String(), "\n")
			if err != nil && name != "proc_exit" || !whole || !strings.HasPrefix(line, name+"(") || strings.ContainsFunc(line, unicode.IsControl) {
				r.Fatalf("%s%v: error %v, and the log has %q", name, args, err, log.String())
			}
		}
	})
}
