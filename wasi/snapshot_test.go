package wasi_test

import (
	"errors"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/wasi"
)

func (p *proxy) snapshot() *pith.Image {
	p.t.Helper()
	img, err := p.inst.Snapshot()
	check(p.t, err)
	p.t.Cleanup(func() { check(p.t, img.Close()) })
	return img
}

// resume returns a proxy that starts from a snapshot of p.
func (p *proxy) resume(config wasi.Config) *proxy {
	p.t.Helper()
	q := newProxy(p.t, config)
	q.use(p.snapshot())
	return q
}

// use puts an instance of img on p's System.
func (p *proxy) use(img *pith.Image) {
	check(p.t, p.inst.Close())
	var err error
	p.inst, err = p.system.Instantiate(p.ctx, img, nil)
	check(p.t, err)
	p.enlarge(0)
}

// mounts lists the preopened directories as a guest's library does, each with the names in it.
func (p *proxy) mounts() (list []string) {
	for fd := firstMount; ; fd++ {
		if e, _ := p.try("fd_prestat_get", fd, result); e != ok {
			return list
		}
		const buffer = 1024
		length := p.u32(result + 4)
		p.expect(ok, "fd_prestat_dir_name", fd, buffer, length)
		list = append(list, strings.Join(append([]string{string(p.memory[buffer:][:length])}, p.list(fd)[2:]...), " "))
	}
}

func mounting(names ...string) (config wasi.Config) {
	for _, name := range names {
		config.Mounts = append(config.Mounts, wasi.Mount{Path: "/" + name, FS: fstest.MapFS{name + ".txt": text("")}})
	}
	return config
}

func TestASnapshotRefusesOpenDescriptorsByName(t *testing.T) {
	l := listen(t)
	config := mounting("a")
	config.Listeners = []net.Listener{l}
	p := newProxy(t, config)
	dial(t, l)
	file := p.open("a.txt", 0, canRead)
	p.expect(ok, "sock_accept", firstMount+1, 0, result)
	connection := p.u32(result)
	wantRefusal := func(want string) {
		t.Helper()
		if _, err := p.inst.Snapshot(); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	wantRefusal(`the guest has descriptor 5 ("a.txt"), descriptor 6 (a connection) open`)
	p.expect(ok, "fd_close", file)
	p.expect(ok, "fd_close", connection)
	p.snapshot()
	p.expect(ok, "fd_renumber", 2, 1)
	wantRefusal("descriptor 1 (renumbered from 2)")
}

func TestDirectoriesKeepTheNumbersThatASnapshotKnows(t *testing.T) {
	p := newProxy(t, mounting("a", "b"))
	wantMounts := func(q *proxy, want ...string) {
		t.Helper()
		if got := q.mounts(); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	p.expect(ok, "sched_yield")
	wantMounts(p.resume(mounting("c")), "/c c.txt") // It has not asked yet.
	wantMounts(p, "/a a.txt", "/b b.txt")
	wantMounts(p.resume(mounting("b", "a")), "/a a.txt", "/b b.txt")
	wantMounts(p.resume(mounting("c", "b")), "/a", "/b b.txt", "/c c.txt")
	wantMounts(p.resume(wasi.Config{}).resume(mounting("b")), "/a", "/b b.txt")

	absent := p.resume(wasi.Config{})
	absent.expect(eNoent, "path_open", firstMount, follow, "a.txt", 0, canRead, 0, 0, result)
	absent.expect(eRofs, "path_create_directory", firstMount, "new")
	equal(t, "entries", len(absent.list(absent.open("./", oDirectory, canRead))), 2)

	// A System may serve one such guest after another, but cannot be rearranged under one that it has served.
	q := p.resume(mounting("b", "a"))
	q.mounts()
	q.use(p.snapshot())
	wantMounts(q, "/a a.txt", "/b b.txt")
	q = newProxy(t, mounting("b", "a"))
	q.mounts()
	q.use(p.snapshot())
	if _, err := q.try("sched_yield"); err == nil || !strings.Contains(err.Error(), `knows descriptor 3 as "/a"`) {
		t.Errorf("got %v", err)
	}
}

func TestASnapshotKeepsFlagsAndGivesNoRightsBack(t *testing.T) {
	p := newProxy(t, mounting("a"))
	p.expect(ok, "fd_fdstat_set_flags", 0, fdNonblock)
	p.expect(ok, "fd_fdstat_set_rights", firstMount, 0, 0)
	q := p.resume(mounting("a"))
	q.expect(ok, "fd_fdstat_get", 0, result)
	equal(t, "flags", le.Uint16(q.memory[result+2:]), fdNonblock)
	q.expect(eNotcapable, "path_open", firstMount, follow, "a.txt", 0, canRead, 0, 0, result)
}

func TestTheMonotonicClockGoesOnFromASnapshot(t *testing.T) {
	const monotonic = 1
	now := func(p *proxy) time.Duration {
		p.expect(ok, "clock_time_get", monotonic, 0, result)
		return time.Duration(p.u64(result))
	}
	p := newProxy(t, wasi.Config{Monotonic: func() time.Duration { return time.Hour }})
	equal(t, "before", now(p), time.Hour)
	elapsed := time.Second
	q := p.resume(wasi.Config{Monotonic: func() time.Duration { return elapsed }})
	equal(t, "at first", now(q), time.Hour)
	elapsed += time.Minute
	equal(t, "later", now(q), time.Hour+time.Minute)
}
