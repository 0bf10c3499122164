package translate

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
	"github.com/pithwasm/pith/internal/wasm"
)

// label is an open block, loop, if or try.
type label struct {
	op wasm.Opcode
	// target is where a branch to the label goes, and vars the first of the variables that carry
	// its values. Except for a loop they are made by the first branch.
	target ir.Block
	vars   ir.Var
	types  []wasm.ValType
	height int // of the stack beneath it

	// otherwise is the else arm of an if, until that is reached. Its parameters are in
	// Translator.saved, from index saved.
	otherwise ir.Block
	saved     int

	// handler is the index of the innermost try that guards the code in it, or noHandler. A try has
	// the block where its exceptions go next, if any can; its clauses, in the standard encoding; and
	// the variable with what it has caught, in the legacy one.
	handler  int
	dispatch ir.Block
	catches  []wasm.Catch
	caught   ir.Var

	// successor is one more than its index among the targets of the br_table being translated.
	successor int32

	// The fuel that has been paid in advance at the target and in the else arm, and the blocks that
	// settle it for branches.
	credit, otherwiseCredit fuel
	tolls                   []ir.Block
}

// control translates in if it is a control instruction other than a call.
func (t *Translator) control(in *wasm.Instr) bool {
	switch in.Op {
	case wasm.OpUnreachable:
		t.terminate(ir.Inst{Op: ir.OpTrap, Aux: uint8(abi.TrapUnreachable)})
	case wasm.OpBlock:
		params, results := t.plan.Module.BlockSignature(in.Block)
		t.open(in.Op, len(params), results)
	case wasm.OpLoop:
		t.loop(in.Block)
	case wasm.OpIf:
		t.ifThen(in.Block)
	case wasm.OpElse:
		t.ifElse(t.labelAt(0))
	case wasm.OpEnd:
		t.end()
	case wasm.OpBr:
		t.branch(t.labelAt(in.Index))
	case wasm.OpBrIf:
		t.branchIf(t.pop(), t.pass(t.labelAt(in.Index)))
	case wasm.OpBrTable:
		t.branchTable(in)
	case wasm.OpReturn:
		t.branch(&t.labels[t.calls[t.depth].label])
	default:
		return false
	}
	return true
}

func (t *Translator) labelAt(depth uint32) *label {
	return &t.labels[len(t.labels)-1-int(depth)]
}

func (t *Translator) open(op wasm.Opcode, params int, types []wasm.ValType) *label {
	handler := noHandler
	if len(t.labels) > 0 {
		handler = t.labelAt(0).handler
	}
	if len(t.labels) == t.deepest {
		t.deepest++
		t.f.Meter.Charge(labelBytes)
	}
	l := scratch.Add(&t.labels)
	l.op, l.types, l.height, l.saved, l.handler = op, types, len(t.stack)-params, len(t.saved), handler
	l.target, l.otherwise, l.dispatch = ir.NoBlock, ir.NoBlock, ir.NoBlock
	return l
}

func (t *Translator) loop(b wasm.BlockType) {
	params, _ := t.plan.Module.BlockSignature(b)
	t.loops++
	t.join(t.open(wasm.OpLoop, len(params), params))
}

func (t *Translator) ifThen(b wasm.BlockType) {
	params, results := t.plan.Module.BlockSignature(b)
	cond, then := t.pop(), t.f.NewBlock()
	l := t.open(wasm.OpIf, len(params), results)
	l.otherwise = t.f.NewBlock()
	t.f.Meter.Charge(ir.OperandBytes * len(params))
	t.saved = append(t.saved, t.top(len(params))...)
	t.terminateFork(cond, then, l.otherwise, 0)
	t.continueIn(then)
}

func (t *Translator) ifElse(l *label) {
	if t.block != ir.NoBlock {
		t.terminate(ir.Inst{Op: ir.OpJump}, t.pass(l))
	}
	t.stack = append(t.stack[:l.height], t.saved[l.saved:]...)
	t.saved = t.saved[:l.saved]
	t.epoch++
	t.continueIn(l.otherwise)
	l.otherwise, t.credit = ir.NoBlock, l.otherwiseCredit
}

func (t *Translator) end() {
	l := t.labelAt(0)
	if l.otherwise != ir.NoBlock {
		t.ifElse(l)
	}
	if l.dispatch != ir.NoBlock {
		t.closeTry(t.labelAt(1).handler)
	}
	if l.tolls != nil {
		t.placeTolls(l)
	}
	if l.op == wasm.OpLoop {
		t.loops--
	} else if l.target != ir.NoBlock {
		t.join(l)
	}
	t.labels = t.labels[:len(t.labels)-1]
}

// join falls into the target of l, where paths meet, and picks up the values that they carry.
func (t *Translator) join(l *label) {
	if t.block != ir.NoBlock {
		t.settle(l.credit)
		t.pass(l)
	}
	t.enter(l.target)
	t.stack, t.credit = t.stack[:l.height], l.credit
	for i := range l.types {
		t.push(t.get(l.vars + ir.Var(i)))
	}
}

// pass prepares a branch to l with the values on top of the stack, and returns where it goes. That
// is harmless if the branch is not taken, as only the target reads the variables.
func (t *Translator) pass(l *label) ir.Block {
	if l.target == ir.NoBlock {
		l.target, l.vars = t.f.NewBlock(), ir.Var(len(t.f.Vars))
		for _, typ := range l.types {
			t.newVar(t.irType(typ))
		}
	}
	for i, v := range t.top(len(l.types)) {
		t.set(l.vars+ir.Var(i), v)
	}
	if t.credit != l.credit {
		return t.toll(l)
	}
	return l.target
}

func (t *Translator) branch(l *label) {
	if l == &t.labels[0] && !t.plan.Funcs[t.f.Index].ChecksFuelAtEnd {
		t.returnFromFunction()
		return
	}
	t.terminate(ir.Inst{Op: ir.OpJump}, t.pass(l))
}

func (t *Translator) returnFromFunction() {
	t.terminate(ir.Inst{Op: ir.OpReturn, Args: t.f.List(t.top(len(t.f.Results)))})
}

func (t *Translator) branchTable(in *wasm.Instr) {
	index := t.pop()
	t.cases = t.cases[:0]
	for _, depth := range in.Targets {
		t.addCase(t.labelAt(depth))
	}
	t.addCase(t.labelAt(in.Index))
	for _, depth := range in.Targets {
		t.labelAt(depth).successor = 0
	}
	t.labelAt(in.Index).successor = 0
	t.terminate(ir.Inst{Op: ir.OpSwitch, Imm: t.f.NewCases(t.cases), Args: [3]ir.Value{index}})
}

func (t *Translator) addCase(l *label) {
	if l.successor == 0 {
		t.connectCase(uint32(len(t.cases)), t.pass(l))
		l.successor = int32(len(t.f.Blocks[t.block].Succs))
	}
	t.cases = append(t.cases, l.successor-1)
}

func (t *Translator) terminate(in ir.Inst, succs ...ir.Block) {
	t.emitCopy(&in)
	for _, to := range succs {
		t.f.Connect(t.block, to)
	}
	if t.flow > 0 && len(succs) > 0 {
		t.divideFlow()
	}
	t.block = ir.NoBlock
}

func (t *Translator) continueIn(b ir.Block) {
	t.block = b
	t.f.Layout = append(t.f.Layout, b)
	if t.f.Calls > 0 {
		t.flow = t.flowInto(b)
	}
}

// enter continues in a block that other paths may lead to as well, falling into it if it can.
func (t *Translator) enter(b ir.Block) {
	if t.block != ir.NoBlock {
		t.terminate(ir.Inst{Op: ir.OpJump}, b)
	}
	t.epoch++
	t.continueIn(b)
}

func (t *Translator) branchIf(cond ir.Value, target ir.Block) {
	next := t.f.NewBlock()
	t.terminateFork(cond, target, next, 1)
	t.continueIn(next)
}

func (t *Translator) newColdBlock() ir.Block {
	b := t.f.NewBlock()
	t.f.Blocks[b].Cold = true
	return b
}

func (t *Translator) trapIf(cond ir.Value, trap abi.Trap) {
	t.emit(ir.Inst{Op: ir.OpTrapIf, Aux: uint8(trap), Args: [3]ir.Value{cond}})
}

// checkIndex traps unless index is below limit, and returns an index that is safe to speculate with.
func (t *Translator) checkIndex(index, limit ir.Value, trap abi.Trap) ir.Value {
	return t.emit(ir.Inst{Op: ir.OpCheckIndex, Type: t.typeOf(index), Aux: uint8(trap), Args: [3]ir.Value{index, limit}})
}
