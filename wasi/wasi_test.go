package wasi_test

import (
	"errors"
	"io/fs"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/wasi"
)

func TestNothingIsGrantedByDefault(t *testing.T) {
	equal(t, "functions", len(signatures), 46)
	p := newProxy(t, wasi.Config{})
	for _, name := range []string{"args_sizes_get", "environ_sizes_get"} {
		le.PutUint64(p.memory, 1<<64-1)
		p.expect(ok, name, 0, 4)
		equal(t, name, p.u64(0), 0)
	}
	equal(t, "input", p.read("fd_read", 0, 8, result), "")
	p.expect(ok, "fd_write", 1, []string{"unseen"}, result)
	p.expect(eBadf, "fd_fdstat_get", 3, result)
}

func TestArgumentsClocksAndRandomness(t *testing.T) {
	p := newProxy(t, wasi.Config{
		Args: []string{"app", ""}, Env: []string{"A=b=c"},
		Now: func() time.Time { return time.Unix(7, 8) }, Random: strings.NewReader("dice"),
	})
	p.expect(ok, "args_sizes_get", 0, 4)
	equal(t, "count and size", [2]int{p.u32(0), p.u32(4)}, [2]int{2, 5})
	p.expect(ok, "args_get", 0, 8)
	equal(t, "arguments", string(p.memory[:13]), "\x08\x00\x00\x00\x0c\x00\x00\x00app\x00\x00")
	p.expect(ok, "environ_get", 0, 4)
	equal(t, "environment", string(p.memory[:10]), "\x04\x00\x00\x00A=b=c\x00")
	p.expect(ok, "random_get", 0, 4)
	equal(t, "random bytes", string(p.memory[:4]), "dice")
	p.expect(ok, "clock_time_get", 0, 0, result)
	equal(t, "time of day", p.u64(result), 7e9+8)
	p.expect(ok, "clock_time_get", 1, 0, 0)
	time.Sleep(20 * time.Millisecond) // On Windows, Go sleeps by a clock that can be 16 ms behind.
	p.expect(ok, "clock_time_get", 1, 0, 8)
	equal(t, "the monotonic clock advances", p.u64(0) > 0 && p.u64(8) >= p.u64(0)+1e6, true)
	p.expect(ok, "clock_res_get", 1, result)
	equal(t, "resolution", p.u64(result), 1)
	p.expect(eInval, "clock_time_get", 4, 0, result)
	p.expect(ok, "sched_yield")
	p.expect(eNotsup, "proc_raise", 2)

	_, err := p.try("proc_exit", 3)
	if exit, ok := errors.AsType[*wasi.ExitError](err); !ok || exit.Code != 3 {
		t.Errorf("proc_exit(3): got %v", err)
	}
}

func TestBadPointersHaveNoEffect(t *testing.T) {
	dir := tree(t, fstest.MapFS{"f": text("x")})
	config := mountAt(dir)
	config.Args, config.Env, config.Listeners = []string{"a"}, []string{"a=b"}, []net.Listener{listen(t)}
	p := newProxy(t, config)
	f := p.open("f", 0, canRead|canWrite)
	before := snapshot(t, dir)
	for _, bad := range []int{memorySize - 1, memorySize + 1, -1} {
		badIovec := p.put(le.AppendUint32(le.AppendUint32(nil, uint32(bad)), 2))
		for _, call := range [][]any{
			{"args_get", bad, 0}, {"args_get", 0, bad}, {"environ_sizes_get", 0, bad},
			{"clock_time_get", 0, 0, bad}, {"clock_res_get", 0, bad}, {"random_get", bad, 2}, {"random_get", 1, -1},
			{"fd_write", f, bad, 1, result}, {"fd_write", f, badIovec, 1, result}, {"fd_write", f, 0, 1 << 29, result},
			{"fd_write", f, []string{"y"}, bad}, {"fd_pwrite", f, []string{"y"}, 0, bad}, {"fd_read", f, badIovec, 1, result},
			{"fd_seek", f, 1, 0, bad}, {"fd_fdstat_get", f, bad}, {"fd_filestat_get", f, bad},
			{"fd_prestat_get", firstMount, bad}, {"fd_prestat_dir_name", firstMount, bad, 2},
			{"fd_readdir", firstMount, bad, 2, 0, result},
			{"path_open", firstMount, 0, "new", oCreate, canWrite, 0, 0, bad},
			{"path_unlink_file", firstMount, bad, 2}, {"path_rename", firstMount, "f", firstMount, bad, 2},
			{"path_symlink", bad, 2, firstMount, "new"}, {"path_readlink", firstMount, "l", bad, 2, result},
			{"path_filestat_get", firstMount, 0, "f", bad},
			{"poll_oneoff", bad, 64, 1, result}, {"poll_oneoff", 64, bad, 1, result}, {"sock_accept", 4, 0, bad},
		} {
			p.expect(eFault, call[0].(string), call[1:]...)
		}
	}
	equal(t, "the files", snapshot(t, dir), before)
}

func TestBadDescriptors(t *testing.T) {
	p := newProxy(t, wasi.Config{})
	for name, signature := range signatures {
		if kind, _, _ := strings.Cut(name, "_"); kind != "fd" && kind != "path" && kind != "sock" {
			continue
		}
		for _, bad := range []int{3, -1} {
			args := make([]any, len(signature))
			for i := range args {
				args[i] = 0
			}
			if args[0] = bad; name == "path_symlink" {
				args[2] = bad
			}
			p.expect(eBadf, name, args...)
		}
	}
}

// Every function gives an errno for any mixture of plausible and senseless arguments.
func TestAnyArgumentsGiveAnErrno(t *testing.T) {
	var names []string
	for name := range signatures {
		// These stop the guest, wait, or may fill the disk.
		if name != "proc_exit" && name != "poll_oneoff" && name != "fd_allocate" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	files := fstest.MapFS{"d/f": text("x"), "f": text("x")}
	numbers := rapid.SampledFrom([]int64{0, 0, 1, 1, 2, 3, 3, 4, 4, 5, 6, 7, 8, 66, firstAddress, firstAddress + 2, memorySize, -1, -1 << 63})
	rapid.Check(t, func(r *rapid.T) {
		p := newProxy(t, wasi.Config{Mounts: []wasi.Mount{{Path: "/", Dir: tree(t, files)}, {Path: "/fs", FS: files}}})
		p.put([]byte("d/f"))
		p.open("f", 0, canRead|canWrite)
		p.expect(ok, "path_open", firstMount+1, 0, "f", 0, canRead, 0, 0, result)
		for range 100 {
			name := rapid.SampledFrom(names).Draw(r, "function")
			var args []any
			for range signatures[name] {
				args = append(args, numbers.Draw(r, "argument"))
			}
			if e, err := p.try(name, args...); err != nil || e > eNotcapable {
				r.Fatalf("%s%v: errno %d, error %v", name, args, e, err)
			}
		}
	})
}

func TestBadConfig(t *testing.T) {
	for want, config := range map[string]wasi.Config{
		"contains a NUL":         {Args: []string{"a\x00"}},
		"not of the form NAME=":  {Env: []string{"HOME"}},
		"a listener is nil":      {Listeners: []net.Listener{nil}},
		"path is empty":          {Mounts: []wasi.Mount{{Dir: "."}}},
		"either a directory or":  {Mounts: []wasi.Mount{{Path: "/"}}},
		`mounting "/": wasi.go:`: {Mounts: []wasi.Mount{{Path: "/", Dir: "wasi.go"}}},
	} {
		if _, err := wasi.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := wasi.New(mountAt("missing")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("mounting a missing directory: got %v", err)
	}
}
