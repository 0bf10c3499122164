package wasm

import (
	"fmt"

	"github.com/pithwasm/pith/internal/budget"
)

// Validator checks function bodies in one pass, with a stack of operand types and a stack of open
// blocks, as the specification's appendix does. It serves one goroutine at a time, and one that is
// reused stops allocating. Runs of the commonest instructions take a shorter way (validatesimple.go).
//
// The first error sticks in the Reader and ends the pass after the current instruction. Until
// then, a lookup that failed gives a harmless zero value, so the rules read straight through.
type Validator struct {
	m *Module
	r Reader
	s *Summary

	stack  []ValType
	floor  int // the height of stack when the innermost block began
	frames []frame
	locals locals
	// hasDefaults marks the types that are known to have a default for every field.
	hasDefaults []bool
	// hasNarrowMemory is set if there is a first memory, and it has 32-bit addresses.
	hasNarrowMemory bool

	// live says whether some path leads to the current instruction. It is more exact than the
	// specification's notion, which forgets at the end of a block that nothing got there.
	live bool

	constSummary Summary

	meter *budget.Meter
	// charged is what the stacks have cost, in this function or in all the constants.
	charged int
}

// NewValidator returns a Validator for the functions of m. The meter may be nil.
func NewValidator(m *Module, meter *budget.Meter) *Validator { return &Validator{m: m, meter: meter} }

// Validate checks the body of f, which must not be imported, and overwrites s with what it finds.
// An error is an *Error.
func (v *Validator) Validate(f FuncIndex, s *Summary) error {
	// The memories of a Part have other numbers than its code gives them.
	return v.validate(f, s, v.m.PartOf(f) == nil)
}

func (v *Validator) validate(f FuncIndex, s *Summary, inSimpleRuns bool) error {
	t, body := v.m.FuncType(f), v.m.Body(f)
	v.charged, v.hasNarrowMemory = 0, len(v.m.Memories) > 0 && !v.m.Memories[0].Is64
	v.meter.Charge(bodyByteBytes * int(body.End-body.Start))
	v.begin(s, t.Results)
	if err := v.r.ResetBody(v.m, f); err != nil {
		return err
	}
	v.declareLocals(t.Params, body)
	for n := 1; len(v.frames) > 0 && v.r.err == nil; n++ {
		if n%chargeEvery == 0 {
			v.chargeStacks()
		}
		if inSimpleRuns {
			v.simpleRun()
		}
		in, err := v.r.Next()
		if err != nil {
			return err
		}
		v.instruction(in)
	}
	if v.r.more() {
		v.r.failAt(v.r.pos, "instructions remain after the end of the function")
	}
	if v.r.err != nil {
		return v.r.failure()
	}
	s.Returns = v.live
	return nil
}

// constant checks the constant expression at c, and returns the cursor after it.
func (v *Validator) constant(c cursor, want ValType) (cursor, *Summary) {
	v.begin(&v.constSummary, single(want))
	v.r.cursor, v.r.module = c, nil
	for n := 1; len(v.frames) > 0 && v.r.err == nil; n++ {
		if n%chargeEvery == 0 {
			v.chargeStacks()
		}
		if in, err := v.r.Next(); err == nil && v.isConstant(in) {
			v.instruction(in)
		}
	}
	return v.r.cursor, v.s
}

func (v *Validator) inConstant() bool { return v.r.module == nil }

func (v *Validator) isConstant(in *Instr) bool {
	switch in.Op {
	case OpEnd, OpI32Const, OpI64Const, OpF32Const, OpF64Const, OpV128Const, OpRefNull, OpRefFunc,
		OpRefI31, OpStructNew, OpStructNewDefault, OpArrayNew, OpArrayNewDefault, OpArrayNewFixed,
		OpAnyConvertExtern, OpExternConvertAny:
	case OpI32Add, OpI32Sub, OpI32Mul, OpI64Add, OpI64Sub, OpI64Mul:
		v.s.Features |= FeatureExtendedConst
	case OpGlobalGet:
		if v.global(in.Index).Mutable {
			v.fail("constant expression required, but global %d is mutable", in.Index)
		}
		if in.Index >= v.m.Imported[ExternGlobal] {
			v.s.Features |= FeatureExtendedConst
		}
	default:
		v.fail("constant expression required")
	}
	return v.r.err == nil
}

func (v *Validator) begin(s *Summary, results []ValType) {
	s.reset()
	v.s, v.stack, v.floor, v.live = s, v.stack[:0], 0, true
	v.frames = append(v.frames[:0], frame{op: OpBlock, results: results})
}

// fail reports a fault in the current instruction.
func (v *Validator) fail(format string, args ...any) {
	in := &v.r.instr
	v.r.failAt(int(in.Offset), "%v: %s", in.Op, fmt.Sprintf(format, args...))
}

func (v *Validator) instruction(in *Instr) {
	o := &operations[in.Op]
	v.s.Ops.insert(in.Op)
	v.s.Features |= o.feature
	switch op := in.Op; {
	case op == OpLocalGet:
		v.push(v.readLocal(in.Index))
	case o.in != inVaries:
		v.fixed(in, o)
	case op == OpLocalSet:
		v.pop(v.writeLocal(in.Index))
	case op == OpLocalTee:
		t := v.writeLocal(in.Index)
		v.pop(t)
		v.push(t)
	case op >= OpCall && op <= OpReturnCallRef:
		v.call(in)
	case op >= OpDrop && op <= OpSelectTyped:
		v.parametric(in)
	case op <= OpTryTable:
		v.control(in)
	case op >= OpI64Add128:
		v.wide(op)
	case op < OpRefNull || op >= miscBase:
		v.state(in)
	case op >= OpStructNew && op <= OpStructSet:
		v.s.ObjectAccesses++
		v.structure(in)
	case op >= OpArrayNew && op <= OpArrayInitElem:
		v.s.ObjectAccesses++
		v.array(in)
	case op >= OpContNew && op <= OpSwitch:
		v.continuation(in)
	default:
		v.reference(in)
	}
}

// fixed checks an operation whose signature is in the table.
func (v *Validator) fixed(in *Instr, o *operation) {
	params := operandLists[o.in]
	switch {
	case o.lanes != 0 && in.Lane >= o.lanes:
		v.fail("invalid lane index %d", in.Lane)
	case in.Op == OpI8x16Shuffle:
		for _, lane := range in.V128 {
			if lane >= 32 {
				v.fail("invalid lane index %d", lane)
			}
		}
	}
	if o.size == 0 {
		v.popAll(params)
	} else {
		address := v.access(in, o.size)
		v.popAll(params[1:])
		v.pop(address)
	}
	if o.out != 0 {
		v.push(ValType{Kind: o.out})
	}
}

// wide checks an operation of wide arithmetic, which gives the two halves of its result.
func (v *Validator) wide(op Opcode) {
	if op == OpI64Add128 || op == OpI64Sub128 {
		v.popEach(I64, I64)
	}
	v.popEach(I64, I64)
	v.push(I64)
	v.push(I64)
}

// access checks the immediates of a load or store, and returns the type of its address.
func (v *Validator) access(in *Instr, size uint8) ValType {
	if in.Index == 0 {
		v.s.MemoryAccesses++
	}
	address := v.memory(in.Index)
	switch align := uint64(1) << in.Align; {
	case align > uint64(size):
		v.fail("alignment must not be larger than natural")
	case in.Op.IsAtomic() && align != uint64(size):
		v.fail("alignment must be natural")
	case in.Imm>>32 != 0 && address.Kind == KindI32:
		v.fail("offset out of range for a 32-bit memory")
	}
	return address
}

func (v *Validator) parametric(in *Instr) {
	switch in.Op {
	case OpDrop:
		v.popAny()
	case OpSelectTyped:
		t := v.checkType(in.Type)
		v.popEach(t, t, I32)
		v.push(t)
	case OpSelect:
		v.pop(I32)
		b, a := v.popAny(), v.popAny()
		if a == unknown {
			a = b
		}
		if a.Kind == KindRef || b != unknown && a != b {
			v.fail("type mismatch: expected two numbers or vectors of one type, found %v and %v", a, b)
		}
		v.push(a)
	}
}

// known fails unless i is an index into a space of n entries.
func (v *Validator) known(what string, i uint32, n int) bool {
	if uint64(i) >= uint64(n) {
		v.failUnknown(what, i)
		return false
	}
	return true
}

func (v *Validator) failUnknown(what string, i uint32) { v.fail("unknown %s %d", what, i) }

// checkType checks a type that an instruction spells out.
func (v *Validator) checkType(t ValType) ValType {
	v.s.Features |= t.features()
	if t.Kind == KindRef && t.Heap >= 0 && !v.known("type", uint32(t.Heap), len(v.m.Types)) {
		return FuncRef
	}
	return t
}

var formNames = [...]string{FormFunc: "a function", FormStruct: "a struct", FormArray: "an array", FormCont: "a continuation"}

// definedType returns type i, or nil if there is none of that form.
func (v *Validator) definedType(i uint32, form Form) *SubType {
	if !v.known("type", i, len(v.m.Types)) {
		return nil
	}
	if v.m.Types[i].Form != form {
		v.fail("type mismatch: type %d is not %s type", i, formNames[form])
		return nil
	}
	return &v.m.Types[i]
}

func (v *Validator) funcType(i uint32) FuncType {
	if t := v.definedType(i, FormFunc); t != nil {
		return t.Func
	}
	return FuncType{}
}

// ValidateBodies checks every function body in turn, and returns all that the module uses, inside
// them and out.
func (m *Module) ValidateBodies() (Features, error) { return m.ValidateBodiesMetered(nil) }

// ValidateBodiesMetered is ValidateBodies for a module that is to be compiled.
func (m *Module) ValidateBodiesMetered(meter *budget.Meter) (Features, error) {
	v, features := NewValidator(m, meter), m.Features
	var s Summary
	for i := range m.Bodies {
		if err := v.Validate(FuncIndex(m.Imported[ExternFunc])+FuncIndex(i), &s); err != nil {
			return 0, err
		}
		features |= s.Features
	}
	return m.Reported(features), nil
}
