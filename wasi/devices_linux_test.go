package wasi_test

import (
	"testing"

	"github.com/pithwasm/pith/wasi"
)

const characterDevice, canSeek = 2, 1 << 2

func TestDevicesThatNeverWaitCanSeek(t *testing.T) {
	p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{{Path: "/dev", Dir: "/dev"}}})
	for name, contents := range map[string]string{"null": "", "zero": "\x00\x00\x00\x00"} {
		fd := p.open(name, 0, canRead|canWrite)
		equal(t, "read", p.read("fd_read", fd, 4, result), contents)
		equal(t, "pread", p.read("fd_pread", fd, 4, 100, result), contents)
		p.expect(ok, "fd_pwrite", fd, []string{"ab", "c"}, 100, result)
		equal(t, "written", p.u32(result), 3)
		p.expect(ok, "fd_seek", fd, 100, 0, result)
		equal(t, "position", p.u64(result), 0)
		p.expect(ok, "fd_tell", fd, result)
		p.expect(eInval, "fd_filestat_set_size", fd, 0)
		// isatty takes a device that cannot seek for a terminal.
		p.expect(ok, "fd_fdstat_get", fd, result)
		equal(t, "type and right to seek", [2]int64{p.u64(0), p.u64(8) & canSeek}, [2]int64{characterDevice, canSeek})
	}
	p.expect(ok, "fd_write", p.open("null", oCreate|oTruncate, canWrite), []string{"x"}, result)
	random := p.open("random", 0, canRead)
	p.expect(ok, "fd_seek", random, 0, 0, result)
	equal(t, "random bytes", len(p.read("fd_read", random, 8, result)), 8)
}

func TestATerminalCannotSeek(t *testing.T) {
	p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{{Path: "/dev", Dir: "/dev"}}})
	fd := p.open("ptmx", 0, canRead|canWrite)
	p.expect(eSpipe, "fd_seek", fd, 0, 0, result)
	p.expect(ok, "fd_fdstat_get", fd, result)
	equal(t, "type and right to seek", [2]int64{p.u64(0), p.u64(8) & canSeek}, [2]int64{characterDevice, 0})
	p.expectToWait("fd_read", fd, []string{"x"}, result)
}

func TestAFullDevice(t *testing.T) {
	p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{{Path: "/dev", Dir: "/dev"}}})
	p.expect(eNospc, "fd_write", p.open("full", 0, canWrite), []string{"x"}, result)
}
