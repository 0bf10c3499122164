package translate

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/pgo"
	"github.com/pithwasm/pith/internal/wasm"
)

// An indirect call tests for at most maxPromoted callees. Each must have some heat, and a share of the calls that are left.
const maxPromoted, minPromotedHeat, minPromotedShare = 3, 2, 0.35

// callLikeliest makes an indirect call. First it tests for the callees that the profile shows to be hot there, and
// calls those directly, so that they can be inlined too.
func (t *Translator) callLikeliest(table wasm.TableIndex, typ wasm.TypeIndex) error {
	a, sig := &t.calls[t.depth], &t.plan.Module.Types[typ].Func
	var callees []pgo.Callee
	if a.counts != nil && !t.plan.Fuel { // Fuel is forecast for the blocks that the module has.
		callees = a.counts.CalleesAt(a.place.Indirect)
	}
	var operands []ir.Value
	for _, c := range callees[:min(len(callees), maxPromoted)] {
		flow := min(float32(c.Count)*a.scale, t.flow)
		if flow*t.f.Calls < minPromotedHeat || flow < t.flow*minPromotedShare {
			break
		}
		test := t.isCallee(table, typ, c.Func)
		if test == ir.None {
			continue
		}
		if operands == nil {
			operands = slices.Clone(t.top(len(sig.Params) + 1))
			t.open(wasm.OpBlock, len(operands), sig.Results)
		}
		if err := t.callIf(test, c.Func, flow/t.flow); err != nil {
			return err
		}
		t.stack = append(t.stack[:t.labelAt(0).height], operands...)
	}
	t.emitCall(ir.IndirectCallee(table, typ), len(sig.Params)+1, sig.Results)
	if operands != nil {
		t.end()
	}
	return nil
}

// isCallee returns whether the index on the stack is that of f, or ir.None if code cannot tell.
func (t *Translator) isCallee(table wasm.TableIndex, typ wasm.TypeIndex, f wasm.FuncIndex) ir.Value {
	index, callee := t.top(1)[0], &t.plan.Funcs[f]
	place, isThere := t.plan.Tables[table].IndexOf(f)
	switch {
	case t.plan.TypeOf(f) != typ || !callee.Reachable:
	case isThere:
		return t.compare(ir.Eq, index, t.f.Const(ir.I32, int64(place)))
	case !t.plan.Tables[table].Constant && callee.Slot != image.NoSlot:
		element := t.loadNative(ir.I64, t.tableElement(table, index, abi.TrapUndefinedElement), 0)
		return t.compare(ir.Eq, element, t.loadContext(ir.I64, callee.Slot))
	}
	return ir.None
}

// callIf calls f and leaves the innermost label if a test holds, which it does for a share of the flow.
func (t *Translator) callIf(test ir.Value, f wasm.FuncIndex, share float32) error {
	direct, other := t.f.NewBlock(), t.f.NewBlock()
	t.fork = fork{counted: true, onward: min(share, 0.999)}
	t.terminateFork(test, direct, other, 0)
	t.fork = fork{}
	t.continueIn(direct)
	t.pop()
	if err := t.call(f); err != nil {
		return err
	}
	if t.block != ir.NoBlock {
		t.terminate(ir.Inst{Op: ir.OpJump}, t.pass(t.labelAt(0)))
	}
	t.epoch++
	t.continueIn(other)
	return nil
}
