package records

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

const endless = `(module
	(func $down (param i32) (call $down (i32.add (local.get 0) (i32.const 1))))
	(func $main (export "main") (call $down (i32.const 0))))`

var decodeTrap = map[string]func([]byte) (abi.Trap, bool){"amd64": x86.DecodeTrap, "arm64": aarch64.DecodeTrap}[runtime.GOARCH]

func TestOverflowIsACleanTrap(t *testing.T) {
	for _, features := range []string{"names,ip", "names,ip,bounds-checks", "names,ip,values", "names,ip,values,bounds-checks"} {
		inBothModes(t, features, func(t *testing.T, m mode) {
			inst := m.instantiate(t, endless, nil)
			var file bytes.Buffer
			must(m.compile(t, must(wat.Assemble(endless))).WriteTo(&file))
			for range 2 {
				frames := trapOf(t, pith.TrapStackOverflow, inst, "main")
				if len(frames) < 10_000 {
					t.Fatalf("there are only %d frames", len(frames))
				}
				// The innermost may have stopped before its values were stored.
				for i, f := range frames[1 : len(frames)-1] {
					want := "down"
					if m.has("values") {
						want += fmt.Sprintf("(%d)", len(frames)-3-i)
					}
					if f.Name+f.Values != want || f.Offset != frames[1].Offset || f.Offset == 0 {
						t.Fatalf("frame %d is %+v, want %s", i+1, f, want)
					}
				}
				// An address is also the offset in the image's file. Explicit code has no instruction that traps.
				if _, checked := decodeTrap(file.Bytes()[frames[0].Address:]); checked != (m.has("bounds-checks") && testenv.Guarded()) {
					t.Errorf("raised by a check: %v", checked)
				}
			}
		})
	}
}

// The frame is larger than the guard page, and than the room that the check leaves.
func TestOverflowWithHugeRecords(t *testing.T) {
	inBothModes(t, "names,locals,bounds-checks", func(t *testing.T, m mode) {
		inst := m.instantiate(t, `(module (func $down (local `+strings.Repeat("v128 ", 10_000)+`) (call $down))
			(func $main (export "main") (call $down)))`, nil)
		frames := trapOf(t, pith.TrapStackOverflow, inst, "main")
		wantCalls(t, frames[len(frames)-1:], "main()")
	})
}

func TestTimeoutShowsNoStaleOffset(t *testing.T) {
	inBothModes(t, exact+",names,values", func(t *testing.T, m mode) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		inst := m.instantiate(t, `(module
			(import "env" "started" (func $started))
			(func $spin (param i32) (call $started) (loop (br 0)))
			(func $main (export "main") (call $spin (i32.const 5))))`,
			env{"started": pith.HostFunc(func(c *pith.Caller, _ struct{}) (struct{}, error) {
				go cancelInGuest(ctx, cancel, c.Instance().Store())
				return struct{}{}, nil
			})})
		_, err := inst.Call(ctx, "main")
		trap, ok := errors.AsType[*pith.Trap](err)
		if !ok || trap.Kind != pith.TrapInterrupted {
			t.Fatal(err)
		}
		frames := trap.Frames()
		if wantCalls(t, frames, "spin(5)", "main()"); frames[0].Offset != 0 || frames[1].Offset == 0 {
			t.Errorf("only the caller should have an offset:\n%v", trap)
		}
	})
}

// cancelInGuest waits until the guest is running its own code.
func cancelInGuest(ctx context.Context, cancel func(), store *pith.Store) {
	defer cancel()
	for {
		if t, err := store.Trace(ctx); err != nil || len(t.Frames) == 0 || t.Frames[0].Exact {
			return
		}
	}
}

func TestRecordsSurviveATrapThatTheHostSwallows(t *testing.T) {
	inBothModes(t, "names,values", func(t *testing.T, m mode) {
		inst := m.instantiate(t, `(module
			(import "env" "host" (func $host (param i32)))
			(func $fails (param i32) unreachable)
			(func $inner (export "inner") (param i32) (call $fails (i32.const 4)))
			(func $middle (param i32) (call $host (i32.const 2)) (call $fails (i32.const 5)))
			(func $main (export "main") (call $middle (i32.const 1))))`,
			env{"host": pith.HostFunc(func(c *pith.Caller, _ int32) (struct{}, error) {
				frames := trapOf(t, pith.TrapUnreachable, c.Instance(), "inner", pith.I32(3))
				wantCalls(t, frames, "fails(4)", "inner(3)", "env.host(2)", "middle(1)", "main()")
				return struct{}{}, nil
			})})
		wantCalls(t, trapOf(t, pith.TrapUnreachable, inst, "main"), "fails(5)", "middle(1)", "main()")
	})
}

// The bytes of this constant start with those of a prologue's mark. Stores of a byte move the last call
// until the constant follows it with no padding.
func TestAConstantIsNoMark(t *testing.T) {
	inBothModes(t, "names,ip,trap-ip", func(t *testing.T, m mode) {
		met := false
		for stores := range 8 {
			text := `(module (memory 1) (func $boom (param f32) unreachable) (func $caller (export "run") (param f32 i32)` +
				strings.Repeat(`(i32.store8 (local.get 1) (i32.load8_u offset=1 (local.get 1)))`, stores) +
				`(call $boom (f32.add (local.get 0) (f32.const 0x1.803e1ep-126)))))`
			frames := trapOf(t, pith.TrapUnreachable, m.instantiate(t, text, nil), "run", pith.F32(2), pith.I32(0))
			wantCalls(t, frames, "boom", "caller")
			var file bytes.Buffer
			must(m.compile(t, must(wat.Assemble(text))).WriteTo(&file))
			met = met || bytes.HasPrefix(file.Bytes()[frames[len(frames)-1].Address:], []byte(x86.PrologueMark))
		}
		if !met && m.frames == "per-function" && testenv.Guarded() { // Explicit code has its calls of traps there.
			t.Error("the constant never followed the call")
		}
	})
}
