package scenario

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/experimental/logging"
)

type recorder struct{ strings.Builder }

func (r *recorder) NewFunctionListener(def api.FunctionDefinition) experimental.FunctionListener {
	if def.Name() == "" {
		return nil
	}
	return r
}

func (r *recorder) Before(_ context.Context, _ api.Module, def api.FunctionDefinition, params []uint64, stack experimental.StackIterator) {
	for stack.Next() {
		r.WriteString(">")
	}
	fmt.Fprint(r, def.Name(), params, " ")
}

func (r *recorder) After(_ context.Context, _ api.Module, def api.FunctionDefinition, results []uint64) {
	fmt.Fprint(r, def.Name(), "=", results, " ")
}

func (r *recorder) Abort(_ context.Context, _ api.Module, def api.FunctionDefinition, _ error) {
	fmt.Fprint(r, def.Name(), "! ")
}

func TestListeners(t *testing.T) {
	h := newHost(t, nil)
	var heard recorder
	var log strings.Builder
	h.ctx = experimental.WithFunctionListenerFactory(h.ctx, experimental.MultiFunctionListenerFactory(&heard, logging.NewLoggingListenerFactory(&log)))
	h.define(func(x uint64) uint64 { return x + 1 })
	m := h.guest("", `$m (import "env" "f" (func $f (param i64) (result i64)))`+strings.Repeat("(func)", 70)+`
		(table 1 funcref) (elem (i32.const 0) $inner) (func $first) (start $first)
		(func $inner (param $n i64) (result i64 i64) (i64.div_u (i64.const 6) (local.get 0)) (call $f (local.get 0)))
		(func $outer (export "f") (param i64) (result i64) (i64.add (call_indirect (param i64) (result i64 i64) (local.get 0) (i32.const 0))))`)
	equal(t, h.call(m, "f", 2), "[6]")
	equal(t, log.String(), "--> m.first()\n<--\n--> m.outer(2)\n\t--> m.inner(n=2)\n\t\t==> env.f(2)\n\t\t<== 3\n\t<-- (3,3)\n<-- 6\n")
	startsWith(t, h.fail(m, "f", 0), "wasm error: integer divide by zero")
	equal(t, heard.String(), ">first[] first=[] >outer[2] >>inner[2] >>>f[2] f=[3] inner=[3 3] outer=[6] >outer[0] >>inner[0] inner! outer! ")
}
