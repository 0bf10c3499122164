package wasi_test

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/wasi"
)

// Most tests here call WASI through a module that exports its own imports. They take their numbers
// from the specification, not from the package.

// signatures gives each function's parameters: i for an i32 and I for an i64.
var signatures = map[string]string{
	"args_get": "ii", "args_sizes_get": "ii", "environ_get": "ii", "environ_sizes_get": "ii",
	"clock_res_get": "ii", "clock_time_get": "iIi",
	"fd_advise": "iIIi", "fd_allocate": "iII", "fd_close": "i", "fd_datasync": "i",
	"fd_fdstat_get": "ii", "fd_fdstat_set_flags": "ii", "fd_fdstat_set_rights": "iII",
	"fd_filestat_get": "ii", "fd_filestat_set_size": "iI", "fd_filestat_set_times": "iIIi",
	"fd_pread": "iiiIi", "fd_prestat_get": "ii", "fd_prestat_dir_name": "iii", "fd_pwrite": "iiiIi",
	"fd_read": "iiii", "fd_readdir": "iiiIi", "fd_renumber": "ii", "fd_seek": "iIii", "fd_sync": "i",
	"fd_tell": "ii", "fd_write": "iiii",
	"path_create_directory": "iii", "path_filestat_get": "iiiii", "path_filestat_set_times": "iiiiIIi",
	"path_link": "iiiiiii", "path_open": "iiiiiIIii", "path_readlink": "iiiiii",
	"path_remove_directory": "iii", "path_rename": "iiiiii", "path_symlink": "iiiii", "path_unlink_file": "iii",
	"poll_oneoff": "iiii", "proc_exit": "i", "proc_raise": "i", "sched_yield": "", "random_get": "ii",
	"sock_accept": "iii", "sock_recv": "iiiiii", "sock_send": "iiiii", "sock_shutdown": "ii",
}

type errno int32

const (
	ok           errno = 0
	eAcces       errno = 2
	eAgain       errno = 6
	eBadf        errno = 8
	eBusy        errno = 10
	eExist       errno = 20
	eFault       errno = 21
	eInval       errno = 28
	eIsdir       errno = 31
	eLoop        errno = 32
	eMfile       errno = 33
	eNametoolong errno = 37
	eNoent       errno = 44
	eNospc       errno = 51
	eNotconn     errno = 53
	eNotdir      errno = 54
	eNotempty    errno = 55
	eNotsock     errno = 57
	eNotsup      errno = 58
	eNxio        errno = 60
	ePerm        errno = 63
	ePipe        errno = 64
	eRofs        errno = 69
	eSpipe       errno = 70
	eNotcapable  errno = 76
	firstMount         = 3
	follow             = 1
	oCreate            = 1
	oDirectory         = 2
	oExclusive         = 4
	oTruncate          = 8
	fdAppend           = 1
	fdNonblock         = 4
	canRead            = 1 << 1
	canWrite           = 1 << 6
	setAccessed        = 1
	setModified        = 4
	memorySize         = 4 << 16
	result             = 0 // the address for results
	firstAddress       = 4096
)

var le = binary.LittleEndian

var proxyImage = sync.OnceValues(func() (*pith.Image, error) {
	sized := func(b, contents []byte) []byte {
		return append(binary.AppendUvarint(b, uint64(len(contents))), contents...)
	}
	count := []byte{byte(len(signatures))}
	types, imports, exports := slices.Clone(count), slices.Clone(count), slices.Clone(count)
	for i, name := range slices.Sorted(maps.Keys(signatures)) {
		var params []byte
		for _, letter := range signatures[name] {
			params = append(params, map[rune]byte{'i': 0x7f, 'I': 0x7e}[letter])
		}
		results := []byte{0x7f}
		if name == "proc_exit" {
			results = nil
		}
		types = sized(sized(append(types, 0x60), params), results)
		imports = append(sized(sized(imports, []byte("wasi_snapshot_preview1")), []byte(name)), 0, byte(i))
		exports = append(sized(exports, []byte(name)), 0, byte(i))
	}
	module := []byte("\x00asm\x01\x00\x00\x00")
	module = sized(append(module, 1), types)
	module = sized(append(module, 2), imports)
	module = sized(append(module, 5), []byte{1, 0, memorySize >> 16})
	module = sized(append(module, 7), exports)
	return pith.Compile(context.Background(), module, nil)
})

// proxy is an instance of that module.
type proxy struct {
	t      *testing.T
	ctx    context.Context
	system *wasi.System
	inst   *pith.Instance
	memory []byte
	free   int64
}

func newProxy(t *testing.T, config wasi.Config) *proxy {
	t.Helper()
	testenv.NeedRuntime(t)
	img, err := proxyImage()
	check(t, err)
	p := &proxy{t: t, ctx: t.Context(), free: firstAddress}
	p.system, err = wasi.New(config)
	check(t, err)
	p.inst, err = p.system.Instantiate(p.ctx, img, nil)
	check(t, err)
	t.Cleanup(func() {
		check(t, p.inst.Close())
		check(t, p.system.Close())
	})
	p.memory, _ = p.inst.Memory().View(0, memorySize)
	return p
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// try calls a function. An argument is an int or int64, or a string, which stands for its address
// and length, or a []string, which stands for an array of iovecs and its length.
func (p *proxy) try(name string, args ...any) (errno, error) {
	var numbers []int64
	for _, arg := range args {
		switch arg := arg.(type) {
		case int:
			numbers = append(numbers, int64(arg))
		case int64:
			numbers = append(numbers, arg)
		case string:
			numbers = append(numbers, p.put([]byte(arg)), int64(len(arg)))
		case []string:
			numbers = append(numbers, p.iovecs(arg...), int64(len(arg)))
		}
	}
	values := make([]pith.Value, len(numbers))
	for i, n := range numbers {
		if values[i] = pith.I64(n); signatures[name][i] == 'i' {
			values[i] = pith.I32(int32(n))
		}
	}
	results, err := p.inst.Call(p.ctx, name, values...)
	if err != nil {
		return 0, err
	}
	return errno(results[0].I32()), nil
}

// expect calls a function as try does, and checks its errno.
func (p *proxy) expect(want errno, name string, args ...any) {
	p.t.Helper()
	got, err := p.try(name, args...)
	check(p.t, err)
	if got != want {
		p.t.Errorf("%s%#v: got errno %d, want %d", name, args, got, want)
	}
}

// expectToWait checks that a call lasts until its context ends.
func (p *proxy) expectToWait(name string, args ...any) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), 20*time.Millisecond)
	defer cancel()
	p.ctx = ctx
	if e, err := p.try(name, args...); !errors.Is(err, context.DeadlineExceeded) {
		p.t.Errorf("%s%v did not wait: got errno %d and error %v", name, args, e, err)
	}
	p.replaceInstance()
}

// replaceInstance lets the test go on after a call was stopped, with the same System and memory.
func (p *proxy) replaceInstance() {
	img, err := proxyImage()
	check(p.t, err)
	contents := slices.Clone(p.memory)
	check(p.t, p.inst.Close())
	p.ctx = p.t.Context()
	p.inst, err = p.system.Instantiate(p.ctx, img, nil)
	check(p.t, err)
	p.enlarge(len(contents) - memorySize)
	copy(p.memory, contents)
}

// enlarge adds size bytes to the memory, from memorySize on.
func (p *proxy) enlarge(size int) {
	_, err := p.inst.Memory().Grow(uint64(size >> 16))
	check(p.t, err)
	p.memory, _ = p.inst.Memory().View(0, uint64(memorySize+size))
}

func (p *proxy) put(b []byte) int64 {
	address := p.free
	p.free += int64(copy(p.memory[address:], b))
	return address
}

func (p *proxy) iovecs(parts ...string) int64 {
	var array []byte
	for _, part := range parts {
		array = le.AppendUint32(le.AppendUint32(array, uint32(p.put([]byte(part)))), uint32(len(part)))
	}
	return p.put(array)
}

func (p *proxy) u32(address int) int   { return int(le.Uint32(p.memory[address:])) }
func (p *proxy) u64(address int) int64 { return int64(le.Uint64(p.memory[address:])) }

// open opens a path in the first mount.
func (p *proxy) open(path string, oflags, rights int) int {
	p.t.Helper()
	p.expect(ok, "path_open", firstMount, follow, path, oflags, rights, 0, 0, result)
	return p.u32(result)
}

// read calls a function that reads, with two buffers of size bytes in all. rest are the arguments
// after the iovecs.
func (p *proxy) read(name string, fd, size int, rest ...any) string {
	p.t.Helper()
	start := int(p.free)
	parts := []string{string(make([]byte, size/2)), string(make([]byte, size-size/2))}
	p.expect(ok, name, append([]any{fd, parts}, rest...)...)
	return string(p.memory[start : start+p.u32(result)])
}

// list returns the names in a directory, read through a buffer that holds less than two.
func (p *proxy) list(fd int) []string {
	p.t.Helper()
	const buffer, size = 64, 40
	var names []string
	for cookie := int64(0); ; cookie = p.u64(buffer) {
		p.expect(ok, "fd_readdir", fd, buffer, size, cookie, result)
		if p.u32(result) == 0 {
			slices.Sort(names)
			return names
		}
		names = append(names, string(p.memory[buffer+24:][:p.u32(buffer+16)]))
	}
}

// The kinds of subscription.
const (
	onClock = iota
	onRead
	onWrite
)

// subscribe encodes a subscription. id is a clock or a descriptor.
func subscribe(userdata uint64, kind byte, id int, timeout int64) []byte {
	b := make([]byte, 48)
	le.PutUint64(b, userdata)
	b[8] = kind
	le.PutUint32(b[16:], uint32(id))
	le.PutUint64(b[24:], uint64(timeout))
	return b
}

type event struct {
	userdata  int64
	errno     errno
	kind      byte
	available int64
	hangup    bool
}

func (p *proxy) poll(subscriptions ...[]byte) []event {
	p.t.Helper()
	const out = 64
	p.expect(ok, "poll_oneoff", p.put(slices.Concat(subscriptions...)), out, len(subscriptions), result)
	events := make([]event, p.u32(result))
	for i := range events {
		at := out + 32*i
		events[i] = event{p.u64(at), errno(le.Uint16(p.memory[at+8:])), p.memory[at+10], p.u64(at + 16), p.memory[at+24] == 1}
	}
	return events
}
