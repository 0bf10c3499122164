package compiler

import (
	"reflect"
	"strings"
	"testing"
)

// A worker reuses its memory, so the order in which it meets functions must leave no trace.
func TestOutputIsTheSameAtAnyWorkerCount(t *testing.T) {
	funcs := withCallee(function{})
	for size := 2; size < 200; size += 23 {
		for _, shape := range shapes {
			funcs = append(funcs, shape.of(size))
		}
	}
	funcs = append(funcs, function{0, times(len(funcs), func(f int) code { return seq(get(0), call(f), set(0)) })})
	m := moduleOf(t, funcs...)
	want, err := Compile(t.Context(), m, Options{Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	for _, opts := range []Options{{Workers: 1, Verify: true}, {Workers: 2}, {Workers: 3}, {Workers: 16}, {Workers: 1000}} {
		got, err := Compile(t.Context(), m, opts)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("the result with %+v differs from that of one worker", opts)
		}
	}
}

func TestTheFirstInvalidFunctionIsReportedAtAnyWorkerCount(t *testing.T) {
	slow, invalid := function{0, seq(times(20_000, step), i32Add)}, function{0, i32Add}
	m := moduleOf(t, function{}, slow, invalid, invalid)
	for workers := 1; workers <= 4; workers++ {
		if _, err := Compile(t.Context(), m, Options{Workers: workers}); err == nil || !strings.Contains(err.Error(), "function 1") {
			t.Errorf("with %d workers: got %v, want an error in function 1", workers, err)
		}
	}
}
