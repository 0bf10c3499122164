// Package translate turns the body of a valid function into IR, in one walk, inlining calls as the
// plan says.
//
// Operands on the wasm stack become values at once. Locals, and the values that branches carry,
// become variables, because which blocks need parameters depends on edges that package opt has yet
// to redirect. A read of a variable is forwarded from the last access if no paths have met since.
package translate

import (
	"fmt"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
)

// Translator holds the state of a translation. One is reused for many functions.
type Translator struct {
	plan *plan.Plan
	f    *ir.Func

	// block is where instructions go. It is ir.NoBlock in code that cannot be reached.
	block  ir.Block
	origin frametable.Origin
	stack  []ir.Value
	labels []label
	// saved holds the parameters of the open ifs, for their else arms.
	saved []ir.Value
	// deepest is the most labels that the function has had.
	deepest int
	loops   int // how many of the labels are loops
	// previous is the instruction before the one that is being translated.
	previous producer

	// known has the last value of each variable, which holds while its epoch is the current one.
	known []knownValue
	epoch int32

	// calls has the function itself, then the inlined calls in progress.
	calls       [maxInlineDepth + 1]activation
	depth       int
	inlineBytes int

	// allocations counts the fast paths that have been made for them.
	allocations int
	group       group
	moved       []ir.Value // the tail of its slow path, while a call is put before that
	cases       []int32
	// mayHaveOrphans is set once a block may have been laid out that nothing leads to.
	mayHaveOrphans bool
	blocks         []ir.Block

	// credit is the fuel that has been paid in advance, and lateTolls go after all other blocks.
	credit    fuel
	lateTolls []ir.Block
	// flow is how often the current block runs for each call, in a function that has counts. fork is the
	// instruction that is being translated, if it is one and something is known of it.
	flow float32
	fork fork
	// rawResults is by value, for canonical NaNs.
	rawResults []rawResult
}

// The memory of a label, and of the operands and immediates that each byte of a body may stand for.
const labelBytes, bodyByteBytes = 200, 16

// bytesPerValue is how much of a dense body makes one.
const bytesPerValue = 2

type knownValue struct {
	value ir.Value
	epoch int32
	// declared is the type of a local.
	declared wasm.ValType
}

// activation is a body that is being read.
type activation struct {
	reader wasm.Reader
	index  wasm.FuncIndex
	locals ir.Var // the first
	label  int    // the index in labels of the body's own

	forecast forecast
	profiled
}

// New returns a Translator for the functions of a planned module.
func New(p *plan.Plan) *Translator {
	return &Translator{plan: p}
}

// Func replaces the contents of f with function index.
func (t *Translator) Func(index wasm.FuncIndex, f *ir.Func) error {
	m := t.plan.Module
	f.Reset(index, m.Body(index).Start)
	f.Expect(t.bodySize(index) / bytesPerValue)
	t.f, t.block, t.origin = f, ir.Entry, frametable.Origin{Offset: f.Body}
	t.stack, t.known, t.epoch, t.inlineBytes = t.stack[:0], t.known[:0], 1, 0
	t.group.block, f.GrowsStack = ir.NoBlock, t.plan.Switches
	f.Small, t.deepest, t.allocations = t.plan.IsSmall(index), 0, 0
	t.beginProfile()
	f.Racy = t.plan.Threads
	f.Primary, t.lateTolls, t.rawResults = t.plan.Primary, t.lateTolls[:0], t.rawResults[:0]
	sig := m.FuncType(index)
	for _, p := range sig.Params {
		t.push(f.AddParam(ir.Entry, t.irType(p)))
	}
	for _, r := range sig.Results {
		f.Results = append(f.Results, t.irType(r))
	}
	if err := t.body(index); err != nil {
		return err
	}
	if t.block != ir.NoBlock {
		t.returnFromFunction()
	}
	f.Layout = append(f.Layout, t.lateTolls...)
	if t.mayHaveOrphans {
		t.blocks, t.mayHaveOrphans = f.Relink(t.blocks), false
	}
	return nil
}

// body translates a function whose arguments are on the stack, and leaves its results there.
func (t *Translator) body(index wasm.FuncIndex) error {
	a := &t.calls[t.depth]
	if t.plan.Fuel {
		if err := t.beginFuel(a, index); err != nil {
			return err
		}
	}
	if err := a.reader.ResetBody(t.plan.Module, index); err != nil {
		return err
	}
	sig := t.plan.Module.FuncType(index)
	a.index, a.locals, a.label = index, ir.Var(len(t.f.Vars)), len(t.labels)
	for i, arg := range t.popN(len(sig.Params)) {
		t.set(t.newLocal(sig.Params[i]), arg)
	}
	for _, run := range a.reader.Locals {
		for range run.Count {
			// A variable starts as zero, but an inlined body may be entered many times.
			v := t.newLocal(run.Type)
			if t.depth > 0 {
				t.set(v, t.f.Const(t.f.Vars[v], 0))
			}
		}
	}
	t.f.Meter.Charge(bodyByteBytes * t.bodySize(index))
	t.open(wasm.OpBlock, 0, sig.Results)
	if guided := t.enterProfile(a); guided || t.plan.Fuel {
		return t.countedInstructions(a, guided)
	}
	return t.instructions(&a.reader)
}

// instructions translates all that is left in r.
func (t *Translator) instructions(r *wasm.Reader) error {
	for skipped := 0; r.More(); {
		t.f.Meter.Poll()
		in, err := r.Next()
		if err != nil {
			return err
		}
		if t.block == ir.NoBlock && skips(in.Op, &skipped) {
			continue
		}
		t.origin.Offset = in.Offset
		if err := t.instruction(in); err != nil {
			return err
		}
		t.previous.set(in)
	}
	return nil
}

// countedInstructions does so with fuel, or with the counts of a profile.
func (t *Translator) countedInstructions(a *activation, guided bool) error {
	for n, skipped := 0, 0; a.reader.More(); n++ {
		t.f.Meter.Poll()
		in, err := a.reader.Next()
		if err != nil {
			return err
		}
		if guided {
			a.place = a.next
			a.next.Pass(in)
		}
		if t.block == ir.NoBlock && skips(in.Op, &skipped) {
			continue
		}
		t.origin.Offset = in.Offset
		if guided {
			t.beforeInstruction(a, in)
		}
		if t.plan.Fuel {
			err = t.meteredInstruction(in, n)
		} else {
			err = t.instruction(in)
		}
		if guided {
			t.afterInstruction(a, in)
		}
		if err != nil {
			return err
		}
		t.previous.set(in)
	}
	return nil
}

// skips reports whether an instruction in unreachable code is passed over, counting the blocks that
// were opened there.
func skips(op wasm.Opcode, open *int) bool {
	switch op {
	case wasm.OpBlock, wasm.OpLoop, wasm.OpIf, wasm.OpTry, wasm.OpTryTable:
		*open++
	case wasm.OpElse, wasm.OpCatch, wasm.OpCatchAll:
		return *open > 0
	case wasm.OpEnd, wasm.OpDelegate:
		if *open == 0 {
			return false
		}
		*open--
	}
	return true
}

func (t *Translator) instruction(in *wasm.Instr) error {
	switch in.Op {
	case wasm.OpLocalGet:
		t.push(t.get(t.local(in)))
	case wasm.OpLocalSet:
		t.set(t.local(in), t.pop())
	case wasm.OpLocalTee:
		t.set(t.local(in), t.stack[len(t.stack)-1])
	case wasm.OpI32Const:
		t.push(t.f.Const(ir.I32, int64(in.Imm)))
	case wasm.OpI64Const, wasm.OpF32Const, wasm.OpF64Const, wasm.OpV128Const:
		t.push(t.constant(in))
	case wasm.OpBlock, wasm.OpEnd, wasm.OpBr, wasm.OpBrIf:
		t.control(in)
	case wasm.OpNop:
	case wasm.OpDrop:
		t.pop()
	case wasm.OpSelect, wasm.OpSelectTyped:
		args := t.popN(3)
		t.push(t.emit(ir.Inst{Op: ir.OpSelect, Type: t.typeOf(args[0]), Args: [3]ir.Value{args[2], args[0], args[1]}}))
	case wasm.OpCall:
		return t.call(wasm.FuncIndex(in.Index))
	case wasm.OpCallIndirect:
		return t.callIndirect(wasm.TableIndex(in.Index2), wasm.TypeIndex(in.Index))
	case wasm.OpCallRef:
		t.callRef(wasm.TypeIndex(in.Index))
	case wasm.OpReturnCall, wasm.OpReturnCallIndirect, wasm.OpReturnCallRef:
		t.tailCall(in)
	default:
		if !t.numeric(in) && !t.memory(in) && !t.control(in) && !t.vector(in) && !t.state(in) &&
			!t.object(in) && !t.reference(in) && !t.exception(in) && !t.continuation(in) && !t.atomic(in) && !t.wide(in) {
			return fmt.Errorf("no translation for %s", in.Op)
		}
	}
	return nil
}

// local returns the variable of the local that an instruction names.
func (t *Translator) local(in *wasm.Instr) ir.Var { return t.calls[t.depth].locals + ir.Var(in.Index) }

func (t *Translator) push(v ir.Value) { t.stack = append(t.stack, v) }

func (t *Translator) pop() ir.Value {
	v := t.stack[len(t.stack)-1]
	t.stack = t.stack[:len(t.stack)-1]
	return v
}

// popN removes n operands. The result is valid until the next push.
func (t *Translator) popN(n int) []ir.Value {
	top := t.top(n)
	t.stack = t.stack[:len(t.stack)-n]
	return top
}

func (t *Translator) top(n int) []ir.Value { return t.stack[len(t.stack)-n:] }

func (t *Translator) typeOf(v ir.Value) ir.Type { return t.f.Insts[v].Type }

func (t *Translator) irType(typ wasm.ValType) ir.Type { return ir.TypeOf(typ, t.plan.Module.Types) }

func (t *Translator) emit(in ir.Inst) ir.Value { return t.emitCopy(&in) }

// emitCopy reads the fields one by one, as they were written.
func (t *Translator) emitCopy(from *ir.Inst) ir.Value {
	v, in := t.start(from.Op, from.Type, from.Args[0], from.Args[1])
	in.Aux, in.Flags, in.Args[2], in.Imm = from.Aux, from.Flags, from.Args[2], from.Imm
	return v
}

// start is emit for the most frequent instructions, whose other fields the caller fills in: see scratch.Add.
func (t *Translator) start(op ir.Op, typ ir.Type, x, y ir.Value) (ir.Value, *ir.Inst) {
	v := t.f.Blank()
	in, block := &t.f.Insts[v], &t.f.Blocks[t.block]
	in.Op, in.Type, in.Args[0], in.Args[1], in.Origin = op, typ, x, y, t.origin
	block.Insts = append(block.Insts, v)
	return v, in
}

func (t *Translator) unary(op ir.Op, typ ir.Type, x ir.Value) ir.Value {
	v, _ := t.start(op, typ, x, ir.None)
	return v
}

func (t *Translator) binary(op ir.Op, x, y ir.Value) ir.Value {
	v, _ := t.start(op, t.typeOf(x), x, y)
	return v
}

func (t *Translator) compare(c ir.Cond, x, y ir.Value) ir.Value {
	v, in := t.start(ir.OpCompare, ir.I32, x, y)
	in.Aux = uint8(c)
	return v
}

func (t *Translator) withConst(op ir.Op, x ir.Value, c int64) ir.Value {
	return t.binary(op, x, t.f.Const(t.typeOf(x), c))
}

func (t *Translator) isZero(x ir.Value) ir.Value {
	return t.compare(ir.Eq, x, t.f.Const(t.typeOf(x), 0))
}

func (t *Translator) constant(in *wasm.Instr) ir.Value {
	switch in.Op {
	case wasm.OpI32Const:
		return t.f.Const(ir.I32, int64(in.Imm))
	case wasm.OpI64Const:
		return t.f.Const(ir.I64, int64(in.Imm))
	case wasm.OpF32Const:
		return t.f.Const(ir.F32, int64(in.Imm))
	case wasm.OpF64Const:
		return t.f.Const(ir.F64, int64(in.Imm))
	}
	return t.f.VectorConst(in.V128)
}

func (t *Translator) newVar(typ ir.Type) ir.Var {
	t.known = append(t.known, knownValue{})
	return t.f.NewVar(typ)
}

func (t *Translator) newLocal(typ wasm.ValType) ir.Var {
	v := t.newVar(t.irType(typ))
	t.known[v].declared = typ
	return v
}

func (t *Translator) get(v ir.Var) ir.Value {
	if t.known[v].epoch != t.epoch {
		value, in := t.start(ir.OpGetVar, t.f.Vars[v], ir.None, ir.None)
		in.Imm, t.known[v].value, t.known[v].epoch = int64(v), value, t.epoch
	}
	return t.known[v].value
}

func (t *Translator) set(v ir.Var, value ir.Value) {
	_, in := t.start(ir.OpSetVar, ir.Void, value, ir.None)
	in.Imm, t.known[v].value, t.known[v].epoch = int64(v), value, t.epoch
}
