package scenario

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental/sock"
	experimentalsys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tetratelabs/wazero/sys"

	"github.com/pithwasm/pith/internal/testenv"
)

func TestClocksAndRandomBytes(t *testing.T) {
	const fields = `(import "wasi_snapshot_preview1" "clock_time_get" (func $time (param i32 i64 i32) (result i32)))
		(import "wasi_snapshot_preview1" "clock_res_get" (func $res (param i32 i32) (result i32)))
		(import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))
		(import "wasi_snapshot_preview1" "sched_yield" (func $yield (result i32))) (memory 1)
		(func (export "clock") (param i32) (result i32 i32 i64 i64)
			(call $time (local.get 0) (i64.const 0) (i32.const 0)) (call $res (local.get 0) (i32.const 8)) (i64.load (i32.const 0)) (i64.load (i32.const 8)))
		(func (export "random") (result i32 i64) (call $random (i32.const 0) (i32.const 8)) (i64.load (i32.const 0)))
		(func (export "yield") (result i32) (call $yield))`
	h := newHost(t, nil)
	m := h.guest("", fields)
	equal(t, all(h.call(m, "clock", 0), h.call(m, "clock", 1), h.call(m, "clock", 1), h.call(m, "clock", 2)[:2]),
		"[[0 0 1640995200000000000 1000] [0 0 0 1] [0 0 1000000 1] [28 28]]")
	equal(t, h.call(m, "random"), all(0, uint64(0x1bbf64b1967f8c53)))

	yields := 0
	m = h.guestWith(wazero.NewModuleConfig().WithWalltime(func() (int64, int32) { return 1, 2 }, 3).
		WithNanotime(func() int64 { return 4 }, 5).WithOsyield(func() { yields++ }), fields)
	equal(t, all(h.call(m, "clock", 0), h.call(m, "clock", 1), h.call(m, "yield")), "[[0 0 1000000002 3] [0 0 4 5] [0]]")
	equal(t, yields, 1)

	m = h.guestWith(wazero.NewModuleConfig().WithSysWalltime().WithSysNanotime(), fields)
	wall, monotonic := h.call(m, "clock", 0), h.call(m, "clock", 1)
	equal(t, all(time.Unix(0, int64(wall[2])).Year() > 2022, wall[3], monotonic[2] > 0, monotonic[3]), "[true 1000 true 1]")
}

func TestWrappingAFunctionOfWASI(t *testing.T) {
	h := newHost(t, nil)
	write := h.Module(wasi_snapshot_preview1.ModuleName).ExportedFunctionDefinitions()["fd_write"]
	b := h.NewHostModuleBuilder("wasi_unstable")
	wasi_snapshot_preview1.NewFunctionExporter().ExportFunctions(b)
	must(b.NewFunctionBuilder().WithGoModuleFunction(api.GoModuleFunc(func(ctx context.Context, m api.Module, stack []uint64) {
		stack[0] = 1
		write.GoFunction().(api.GoModuleFunction).Call(ctx, m, stack)
	}), write.ParamTypes(), write.ResultTypes()).Export("fd_write").Instantiate(h.ctx))
	var out strings.Builder
	m := h.guestWith(wazero.NewModuleConfig().WithStdout(&out), `(import "wasi_unstable" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
		(import "wasi_unstable" "fd_close" (func (param i32) (result i32))) (memory 1) (data (i32.const 0) "\08\00\00\00\02\00\00\00hi")
		(func (export "f") (result i32) (call $write (i32.const 9) (i32.const 0) (i32.const 1) (i32.const 16)))`)
	equal(t, h.call(m, "f"), "[0]")
	equal(t, out.String(), "hi")
}

type panickingWriter struct{ value any }

func (w panickingWriter) Write([]byte) (int, error) { panic(w.value) }

func TestAStreamPanics(t *testing.T) {
	const fields = `(import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
		(memory 1) (data (i32.const 0) "\08\00\00\00\02\00\00\00hi") (func (export "nothing"))
		(func $f (export "f") (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16))))`
	for _, closing := range []bool{false, true} {
		h := newHost(t, wazero.NewRuntimeConfig().WithCloseOnContextDone(closing))
		config := wazero.NewModuleConfig().WithStdout(panickingWriter{io.ErrShortBuffer})
		m := h.guestWith(config, fields)
		for range 2 {
			err := h.fail(m, "f")
			startsWith(t, err, "short buffer (recovered by wazero)")
			equal(t, all(errors.Is(err, io.ErrShortBuffer), h.fail(m, "nothing")), "[true <nil>]")
		}
		_, err := h.InstantiateWithConfig(h.ctx, module(fields+"(start $f)"), config)
		equal(t, errors.Is(err, io.ErrShortBuffer), true)
		equal(t, h.fail(h.guestWith(config.WithStdout(panickingWriter{sys.NewExitError(4)}), fields), "f"), "module closed with exit_code(4)")
	}
}

func TestPollingInputIsARealWait(t *testing.T) {
	h := newHost(t, nil)
	input, typed, err := os.Pipe()
	equal(t, err, nil)
	defer input.Close()
	time.AfterFunc(20*time.Millisecond, func() {
		_, _ = typed.WriteString("x")
		typed.Close()
	})
	// It waits for a minute or for its input, and returns the type of the last event.
	m := h.guestWith(wazero.NewModuleConfig().WithStdin(input), `
		(import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32))) (memory 1)
		(func (export "f") (result i32 i32)
			(i64.store (i32.const 24) (i64.const 60_000_000_000)) (i32.store8 (i32.const 56) (i32.const 1))
			(call $poll (i32.const 0) (i32.const 128) (i32.const 2) (i32.const 96))
			(i32.load8_u offset=106 (i32.mul (i32.load (i32.const 96)) (i32.const 32))))`)
	equal(t, h.call(m, "f"), "[0 1]")
}

func TestListingAFile(t *testing.T) {
	h := newHost(t, nil)
	m := h.guestWith(wazero.NewModuleConfig().WithFS(fstest.MapFS{"f": {}}), `
		(import "wasi_snapshot_preview1" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
		(import "wasi_snapshot_preview1" "fd_readdir" (func $list (param i32 i32 i32 i64 i32) (result i32))) (memory 1) (data (i32.const 0) "f")
		(func (export "open") (result i32)
			(call $open (i32.const 3) (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 0) (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 8)))
		(func (export "list") (param i32) (result i32) (call $list (local.get 0) (i32.const 16) (i32.const 200) (i64.const 0) (i32.const 8)))`)
	equal(t, all(h.call(m, "open"), h.call(m, "list", 3), h.call(m, "list", 4)), "[[0] [0] [8]]")
}

// sink is a file system whose one file can be written to.
type sink struct{ bytes.Buffer }

type sinkFile struct {
	fs.File
	*sink
}

func (s *sink) Open(name string) (fs.File, error) {
	f, err := fstest.MapFS{"out": {}}.Open(name)
	if name != "out" {
		return f, err
	}
	return sinkFile{f, s}, err
}

func (f sinkFile) Read(p []byte) (int, error) { return f.sink.Read(p) }

// noRemoving is a host's own file system.
type noRemoving struct{ experimentalsys.FS }

func (noRemoving) Unlink(string) experimentalsys.Errno { return experimentalsys.EPERM }

func TestAGoProgram(t *testing.T) {
	testenv.Slow(t)
	path := filepath.Join(t.TempDir(), "guest.wasm")
	build := exec.Command("go", "build", "-o", path, "./testdata/guest")
	build.Env, build.Stderr = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm"), t.Output()
	equal(t, build.Run(), nil)
	h := newHost(t, nil)
	code := must(h.CompileModule(h.ctx, must(os.ReadFile(path))))
	// run takes lines of commands, each with the result that it should have.
	run := func(config wazero.ModuleConfig, script string) {
		t.Helper()
		args, want := []string{"guest"}, ""
		for line := range strings.SplitSeq(script, "; ") {
			command, _, _ := strings.Cut(line, ":")
			args, want = append(args, command), want+line+"\n"
		}
		var out strings.Builder
		must(h.InstantiateModule(h.ctx, code, config.WithName("").WithArgs(args...).WithStdout(&out).WithStderr(t.Output())))
		equal(t, out.String(), want)
	}
	config, mounts := wazero.NewModuleConfig(), wazero.NewFSConfig()

	run(config, "env: []; stdin: ; year: 2022; sleep: true; read /etc/passwd: false")
	run(config.WithEnv("A", "1").WithEnv("B", "2").WithEnv("A", "3").WithStdin(strings.NewReader("typed")), "env: [A=3 B=2]; stdin: typed")
	now := int64(1)
	run(config.WithNanotime(func() int64 { return now }, 1).WithNanosleep(func(ns int64) { now += ns }), "sleep: true")
	equal(t, time.Duration(now).Round(time.Second), "2s")

	const changes = "mkdir /d: true; write /d/f one: true; append /d/f two: true; move /d/f /g: true; read /g: onetwotrue; walk /: [. d g]; "
	dir := t.TempDir()
	run(config.WithFSConfig(mounts.WithDirMount(dir, "/")), changes+"remove /d: true")
	run(config.WithFSConfig(mounts.WithReadOnlyDirMount(dir, "/ro/")), "read /ro/g: onetwotrue; write /ro/g x: false; remove /ro/g: false")
	run(config.WithFSConfig(mounts.(sysfs.FSConfig).WithSysFSMount(noRemoving{sysfs.DirFS(t.TempDir())}, "")), changes+"remove /g: false; remove /d: true")
	run(config.WithFSConfig(mounts.WithDirMount(dir, "/a").WithDirMount(dir+"/missing", "/a/")), "read /a/g: false")

	run(config.WithFS(fstest.MapFS{"d/f": {Data: []byte("x")}}), "read /d/f: xtrue; walk /: [. d d/f]; write /d/f y: false; mkdir /e: false")
	var written sink
	run(config.WithFS(&written), "write /out text: true")
	equal(t, written.String(), "text")

	h.ctx = sock.WithConfig(h.ctx, sock.NewConfig().WithTCPListener("127.0.0.1", 0))
	run(config, "listener: true")
}
