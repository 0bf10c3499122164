package translate

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// Entering a try makes no code. Each call inside it ends its block with an edge to the try's
// dispatch, a cold block that finds the exception in the value area and compares its tag with each
// clause's. If none wants it, it goes to the dispatch of the next try out, or back to the runtime.

// noHandler is in place of the index of a try's label.
const noHandler = -1

// exception translates in if it belongs to either encoding of exceptions.
func (t *Translator) exception(in *wasm.Instr) bool {
	switch in.Op {
	case wasm.OpTry, wasm.OpTryTable:
		params, results := t.plan.Module.BlockSignature(in.Block)
		l := t.open(in.Op, len(params), results)
		l.handler = len(t.labels) - 1
		if in.Op == wasm.OpTryTable {
			l.catches = slices.Clone(in.Catches)
		}
	case wasm.OpCatch, wasm.OpCatchAll:
		t.legacyCatch(wasm.Catch{All: in.Op == wasm.OpCatchAll, Tag: wasm.TagIndex(in.Index)})
	case wasm.OpDelegate:
		t.closeTry(t.labelAt(in.Index + 1).handler)
		t.end()
	case wasm.OpThrow:
		n := len(t.tagValues(wasm.TagIndex(in.Index)))
		t.stack = slices.Insert(t.stack, len(t.stack)-n, t.f.Const(ir.I64, int64(in.Index)))
		t.emitCall(ir.ThrowCallee(wasm.TagIndex(in.Index)), n+1, nil)
		t.terminate(ir.Inst{Op: ir.OpNoReturn})
	case wasm.OpRethrow:
		t.push(t.get(t.labelAt(in.Index).caught))
		fallthrough
	case wasm.OpThrowRef:
		t.service(abi.ServiceThrowRef)
		t.terminate(ir.Inst{Op: ir.OpNoReturn})
	default:
		return false
	}
	return true
}

func (t *Translator) tagValues(tag wasm.TagIndex) []wasm.ValType {
	m := t.plan.Module
	return m.Types[m.Tags[tag]].Func.Params
}

// dispatchOf returns the block where the try whose label has the given index gets an exception.
func (t *Translator) dispatchOf(handler int) ir.Block {
	l := &t.labels[handler]
	if l.dispatch == ir.NoBlock {
		l.dispatch = t.newColdBlock()
	}
	return l.dispatch
}

// catchFromCall follows a call that may throw.
func (t *Translator) catchFromCall() {
	if handler := t.labelAt(0).handler; handler != noHandler {
		next := t.f.NewBlock()
		t.terminate(ir.Inst{Op: ir.OpCatch}, next, t.dispatchOf(handler))
		t.continueIn(next)
	}
}

func (t *Translator) caughtValue(typ ir.Type, slot int64) ir.Value {
	return t.loadNative(typ, t.loadContext(ir.I64, abi.ContextStore), abi.StoreValues+slot*abi.SlotSize)
}

// beginClause continues in the dispatch of l with the values of an exception that c wants. The
// others are left for a new dispatch.
func (t *Translator) beginClause(l *label, c wasm.Catch) {
	t.enter(l.dispatch)
	l.dispatch, t.credit = ir.NoBlock, 0
	if c.All {
		return
	}
	l.dispatch = t.newColdBlock()
	tag := t.loadContext(ir.I32, t.plan.Tags[c.Tag].Slot)
	t.branchIf(t.compare(ir.Ne, t.caughtValue(ir.I32, abi.CaughtTag), tag), l.dispatch)
	t.receiveValues(t.tagValues(c.Tag), abi.CaughtValues)
}

func (t *Translator) legacyCatch(c wasm.Catch) {
	l := t.labelAt(0)
	if t.block != ir.NoBlock {
		t.terminate(ir.Inst{Op: ir.OpJump}, t.pass(l))
	}
	l.handler, t.stack = t.labelAt(1).handler, t.stack[:l.height]
	if l.dispatch != ir.NoBlock {
		t.beginClause(l, c)
		l.caught = t.newVar(ir.Ref)
		t.set(l.caught, t.caughtValue(ir.Ref, abi.CaughtRef))
	}
}

// closeTry makes the rest of the innermost label's dispatch, off to the side of the current block.
// What no clause wants goes to outer.
func (t *Translator) closeTry(outer int) {
	l, resume, credit, height := t.labelAt(0), t.block, t.credit, len(t.stack)
	t.block = ir.NoBlock
	for _, c := range l.catches {
		if l.dispatch == ir.NoBlock {
			break
		}
		t.beginClause(l, c)
		if c.Ref {
			t.push(t.caughtValue(ir.Ref, abi.CaughtRef))
		}
		t.branch(t.labelAt(c.Label + 1))
		t.stack = t.stack[:height]
	}
	if l.dispatch != ir.NoBlock {
		t.enter(l.dispatch)
		l.dispatch, l.handler = ir.NoBlock, outer
		if outer != noHandler {
			t.terminate(ir.Inst{Op: ir.OpJump}, t.dispatchOf(outer))
		} else {
			t.push(t.caughtValue(ir.Ref, abi.CaughtRef))
			t.service(abi.ServiceThrowRef)
			t.terminate(ir.Inst{Op: ir.OpNoReturn})
		}
	}
	t.block, t.credit = resume, credit
	t.epoch++
}
