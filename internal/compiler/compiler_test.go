package compiler

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/shapes"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
)

// A worker reuses its memory, so the order in which it meets functions must leave no trace.
func TestOutputIsTheSameAtAnyWorkerCount(t *testing.T) {
	testenv.Slow(t)
	var all []shapes.Shape
	for size := 2; size < 60; size += 19 {
		for _, s := range shapes.All() {
			all = append(all, s.At(min(size, max(s.Size/200, 2))))
		}
	}
	// One that is crowded, and so compiled twice.
	all = append(all, shapes.Named("locals across as many ifs").At(2000))
	m := decode(t, shapes.Module(all...))
	want, err := Compile(budget.New(t.Context(), 0), m, Options{Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	for _, opts := range []Options{{Workers: 1, Verify: true}, {Workers: 2}, {Workers: 3}, {Workers: 16}, {Workers: 1000}} {
		got, err := Compile(budget.New(t.Context(), 0), m, opts)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("the result with %+v differs from that of one worker", opts)
		}
	}
}

func TestTheFirstInvalidFunctionIsReportedAtAnyWorkerCount(t *testing.T) {
	const nop, add = "\x01", "\x6a"
	m := moduleOf(t, "\x00", "\x00"+strings.Repeat(nop, 200_000)+add, "\x00"+add, "\x00"+add)
	for workers := 1; workers <= 4; workers++ {
		if _, err := Compile(budget.New(t.Context(), 0), m, Options{Workers: workers}); err == nil || !strings.Contains(err.Error(), "function 1") {
			t.Errorf("with %d workers: got %v, want an error in function 1", workers, err)
		}
	}
}

func TestFewBytesCannotImplyTooManyValues(t *testing.T) {
	const each, most = 1024, wasm.FreeImpliedValues / 1024
	locals := "\x01" + number(each) + "\x7f"
	if _, err := Compile(budget.New(t.Context(), 0), moduleOf(t, slices.Repeat([]string{locals}, most)...), Options{}); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	_, err := Compile(budget.New(t.Context(), 0), moduleOf(t, slices.Repeat([]string{locals}, most+1)...), Options{})
	if err == nil || !strings.Contains(err.Error(), "too many values in the module's locals") {
		t.Errorf("past the limit: got %v", err)
	}
}

func TestCancellingStopsAFunctionInTheMiddle(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("the workers would not run at once")
	}
	const large = 1 << 20
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	m := decode(t, shapes.Module(shapes.Named("unsigned conversions").At(large/2)))
	// The large function is begun first, and the other worker then finishes a small one.
	progress := func(done, _ int) {
		cancel()
		if done >= large {
			t.Error("the large function was finished")
		}
	}
	if _, err := Compile(budget.New(ctx, math.MaxUint64), m, Options{Workers: 2, Progress: progress}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func number(n int) string { return string(binary.AppendUvarint(nil, uint64(n))) }

// moduleOf has functions without parameters or results. Their bodies lack the final end.
func moduleOf(t *testing.T, bodies ...string) *wasm.Module {
	t.Helper()
	sized := func(s string) string { return number(len(s)) + s }
	code := number(len(bodies))
	for _, body := range bodies {
		code += sized(body + "\x0b")
	}
	return decode(t, []byte("\x00asm\x01\x00\x00\x00\x01"+sized("\x01\x60\x00\x00")+
		"\x03"+sized(sized(strings.Repeat("\x00", len(bodies))))+"\x0a"+sized(code)))
}
