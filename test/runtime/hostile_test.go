package runtime

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/wasi"
)

// hostileGuests are the part of TestBusyHostOnAKernel that tries each promise of SECURITY.md, beside everything else.
type hostileGuests struct {
	reacher, greedy, wide, fibers, copier, escaper *pith.Image
	// typed and plain are modules, and editions two images of one.
	typed, plain []byte
	editions     [2][]byte
	dir          string
	// viewed counts the bytes of the memories that have been viewed, whose address space is not reused.
	viewed atomic.Int64
}

func newHostileGuests(t *testing.T) *hostileGuests {
	g := &hostileGuests{
		reacher: compile(t, `(module (memory 1) (type $none (func)) (table 1 funcref) (elem (i32.const 0) $deep)
			(func $deep (export "deep") (param i32) (call $deep (local.get 0)) (i32.store (i32.const 0) (local.get 0)))
			(func (export "store") (param i32) (i32.store (local.get 0) (i32.const -1)))
			(func (export "call") (param i32) (call_indirect (type $none) (local.get 0))))`),
		greedy: compile(t, `(module (memory 64) (type $bytes (array i8))
			(func (export "grow") (if (i32.lt_s (memory.grow (i32.const 1)) (i32.const 0)) (then unreachable)))
			(func (export "allocate") (drop (array.new_default $bytes (i32.const 0x200000)))))`),
		wide:   compile(t, "(module"+strings.Repeat("(memory i64 0)", 1000)+")"),
		fibers: compile(t, string(must(os.ReadFile("testdata/many-fibers.wat")))),
		copier: compile(t, strings.NewReplacer("0x40000000", "0x400000", "0x3fffffff", "0x3fffff").Replace(string(must(os.ReadFile("testdata/long-copy.wat"))))),
		escaper: compile(t, `(module
			(import "wasi_snapshot_preview1" "path_filestat_get" (func $stat (param i32 i32 i32 i32 i32) (result i32)))
			(memory (export "memory") 1) (data (i32.const 0) "../outside")
			(func (export "_start")
				(if (i32.eqz (call $stat (i32.const 3) (i32.const 1) (i32.const 0) (i32.const 10) (i32.const 64))) (then unreachable))))`),
		typed: withTypes(0, 20), plain: assemble(`(module (func` + strings.Repeat(" (drop (memory.size))", 2000) + `) (memory 0))`),
		editions: [2][]byte{edition(t, 1), edition(t, 2)}, dir: t.TempDir(),
	}
	if err := errors.Join(os.Mkdir(filepath.Join(g.dir, "mount"), 0o700), os.Mkdir(filepath.Join(g.dir, "outside"), 0o700)); err != nil {
		t.Fatal(err)
	}
	return g
}

// try runs one of them.
func (g *hostileGuests) try(ctx context.Context, round int) error {
	tries := []func(context.Context) error{
		g.reach, g.overflow, g.keepView, g.passLimits, g.takeSpace, g.copyForEver, g.bringTypes, g.overwriteImage, g.leaveMount, g.compileTooMuch,
	}
	return tries[round%len(tries)](ctx)
}

// unless returns nil if err is a trap of the given kind that matches each of targets.
func unless(err error, kind pith.TrapKind, targets ...error) error {
	trap, ok := errors.AsType[*pith.Trap](err)
	for _, target := range targets {
		ok = ok && errors.Is(err, target)
	}
	if !ok || trap.Kind != kind {
		return errors.Join(fmt.Errorf("want the trap %q, matching %v", kind, targets), err)
	}
	return nil
}

func unlessLimit(err error) error {
	if !errors.Is(err, pith.ErrLimit) {
		return errors.Join(errors.New("want a limit"), err)
	}
	return nil
}

func (g *hostileGuests) reach(ctx context.Context) error {
	inst := must(g.reacher.Instantiate(ctx, nil))
	defer inst.Close()
	return errors.Join(
		unless(invoke(ctx, inst, "store", pith.I32(pith.PageSize)), pith.TrapMemoryBounds),
		unless(invoke(ctx, inst, "call", pith.I32(0)), pith.TrapSignature),
		unless(invoke(ctx, inst, "call", pith.I32(1)), pith.TrapUndefinedElement))
}

func (g *hostileGuests) overflow(ctx context.Context) error {
	inst := must(g.reacher.Instantiate(ctx, nil))
	defer inst.Close()
	err := invoke(ctx, inst, "deep", pith.I32(0))
	if n := len(fmt.Sprint(err)); n > 64<<10 {
		return fmt.Errorf("an overflow takes %d bytes to tell", n)
	}
	return unless(err, pith.TrapStackOverflow)
}

var sink byte

// isStale reports whether both reading and writing the last byte of a view fault.
func isStale(view []byte) bool {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	panics := func(access func(*byte)) (did bool) {
		defer func() { did = recover() != nil }()
		access(&view[len(view)-1])
		return false
	}
	return panics(func(p *byte) { sink = *p }) && panics(func(p *byte) { *p = 1 })
}

func wholeView(inst *pith.Instance) []byte {
	view, _ := inst.Memory().View(0, inst.Memory().Size())
	return view
}

func (g *hostileGuests) view(inst *pith.Instance) []byte {
	g.viewed.Add(int64(inst.Memory().Size()))
	return wholeView(inst)
}

func (g *hostileGuests) keepView(ctx context.Context) error {
	first := must(g.reacher.Instantiate(ctx, nil))
	view := g.view(first)
	clean := bytes.Count(view, []byte{0}) == len(view)
	view[0] = 1
	first.Close()
	defer must(g.reacher.Instantiate(ctx, nil)).Close()
	if !clean || !isStale(view) {
		return errors.New("a view shows what it should not")
	}
	return nil
}

func (g *hostileGuests) passLimits(ctx context.Context) error {
	inst := must(g.greedy.Instantiate(ctx, nil, pith.WithLimits(pith.Limits{MemoryBytes: 64 * pith.PageSize, HeapBytes: 1 << 20})))
	defer inst.Close()
	return errors.Join(
		unless(invoke(ctx, inst, "grow"), pith.TrapUnreachable, pith.ErrLimit),
		unless(invoke(ctx, inst, "allocate"), pith.TrapOutOfMemory, pith.ErrLimit))
}

func (g *hostileGuests) takeSpace(ctx context.Context) error {
	inst := must(g.fibers.Instantiate(ctx, nil, pith.WithLimits(pith.Limits{StackBytes: 96 << 10, Mappings: 40})))
	defer inst.Close()
	var limits pith.Limits
	if !testenv.Guarded() { // Empty memories then take too little for the defaults to refuse.
		limits.Mappings = 1000
	}
	_, err := g.wide.Instantiate(ctx, nil, pith.WithLimits(limits))
	return errors.Join(unless(invoke(ctx, inst, "f"), pith.TrapOutOfMemory, pith.ErrLimit), unlessLimit(err))
}

func (g *hostileGuests) copyForEver(ctx context.Context) error {
	inst := must(g.copier.Instantiate(ctx, nil))
	defer inst.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Millisecond)
	defer cancel()
	if err := invoke(ctx, inst, "f"); !errors.Is(err, context.DeadlineExceeded) {
		return errors.Join(errors.New("want a timeout"), err)
	}
	return nil
}

func (g *hostileGuests) bringTypes(ctx context.Context) error {
	img := must(pith.Compile(ctx, g.typed, nil))
	defer img.Close()
	inst := must(img.Instantiate(ctx, nil))
	defer inst.Close()
	return invoke(ctx, inst, "f", must(inst.Global("g").Get()))
}

func (g *hostileGuests) overwriteImage(ctx context.Context) error {
	file := must(os.CreateTemp(g.dir, ""))
	defer os.Remove(file.Name())
	if err := errors.Join(errorOf(file.Write(g.editions[0])), file.Close()); err != nil {
		return err
	}
	img := must(pith.Open(file.Name(), nil))
	defer img.Close()
	if err := os.WriteFile(file.Name(), g.editions[1], 0); err != nil {
		return err
	}
	inst := must(img.Instantiate(ctx, nil))
	defer inst.Close()
	if sum := must(inst.Call(ctx, "sum"))[0].I32(); sum != 3 {
		return fmt.Errorf("an image that was overwritten gives %d", sum)
	}
	return nil
}

func (g *hostileGuests) leaveMount(ctx context.Context) error {
	g.viewed.Add(pith.PageSize)
	return wasi.Run(ctx, g.escaper, wasi.Config{Mounts: []wasi.Mount{{Path: "/", Dir: filepath.Join(g.dir, "mount")}}})
}

func (g *hostileGuests) compileTooMuch(ctx context.Context) error {
	return unlessLimit(errorOf(pith.Compile(ctx, g.plain, &pith.CompileOptions{MemoryLimit: 64 << 10})))
}
