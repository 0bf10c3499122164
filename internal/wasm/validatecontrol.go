package wasm

// frame is a block that has begun and not ended. The outermost is the function itself.
type frame struct {
	params, results []ValType
	floor           int    // the height of the operand stack below params
	localsSet       int    // the length of locals.setOrder at the start
	op              Opcode // what began the current arm: if, else, try, catch and so on
	unreachable     bool   // the operand stack is polymorphic
	entered         bool   // some path leads to the start
	exited          bool   // some path leads to the end, besides falling out of the current arm
}

// labelTypes returns what a branch to the block passes.
func (f *frame) labelTypes() []ValType {
	if f.op == OpLoop {
		return f.params
	}
	return f.results
}

func (v *Validator) innermost() *frame { return &v.frames[len(v.frames)-1] }

// label returns the block that has depth others inside it.
func (v *Validator) label(depth uint32) *frame {
	if !v.known("label", depth, len(v.frames)) {
		depth = 0
	}
	return &v.frames[len(v.frames)-1-int(depth)]
}

// branch notes a way out to a label, and returns the types that it passes.
func (v *Validator) branch(depth uint32) []ValType {
	f := v.label(depth)
	f.exited = f.exited || v.live && f.op != OpLoop
	v.imply(len(f.labelTypes()) - 1)
	return f.labelTypes()
}

// stop follows an instruction that never goes on to the next.
func (v *Validator) stop() {
	v.stack, v.live = v.stack[:v.floor], false
	v.innermost().unreachable = true
}

func (v *Validator) control(in *Instr) {
	switch in.Op {
	case OpUnreachable:
		v.stop()
	case OpBlock, OpLoop, OpIf, OpTry:
		v.openBlock(in)
	case OpElse:
		v.nextArm(in.Op, v.innermost().params, v.innermost().op == OpIf)
	case OpEnd:
		if f := v.innermost(); f.op == OpIf {
			v.nextArm(OpElse, f.params, true)
		}
		v.closeBlock()
	case OpBr:
		v.popAll(v.branch(in.Index))
		v.stop()
	case OpBrIf:
		v.pop(I32)
		types := v.branch(in.Index)
		v.popAll(types)
		v.pushAll(types)
	case OpBrTable:
		v.branchTable(in)
	case OpReturn:
		v.popAll(v.branch(uint32(len(v.frames) - 1)))
		v.stop()
	case OpNop:
	default:
		v.exception(in)
	}
}

func (v *Validator) openBlock(in *Instr) {
	var t FuncType
	if in.Block.HasIndex {
		t = v.funcType(uint32(in.Block.Index))
	} else if in.Block.Result.Kind != 0 {
		t.Results = single(v.checkType(in.Block.Result))
	}
	if in.Op == OpIf {
		v.pop(I32)
	}
	v.popAll(t.Params)
	v.floor = len(v.stack)
	v.frames = append(v.frames, frame{})
	f := v.innermost()
	f.params, f.results, f.op = t.Params, t.Results, in.Op
	f.floor, f.localsSet, f.entered = v.floor, len(v.locals.setOrder), v.live
	v.pushAll(t.Params)
}

// closeArm checks that the innermost block's results, and nothing else, are on the stack.
func (v *Validator) closeArm() *frame {
	f := v.innermost()
	v.popAll(f.results)
	if len(v.stack) > f.floor {
		v.fail("type mismatch: %v remains on the stack", v.stack[len(v.stack)-1])
	}
	v.locals.unsetSince(f.localsSet)
	f.exited = f.exited || v.live
	return f
}

// nextArm begins an else or a catch, which starts with the given operands.
func (v *Validator) nextArm(op Opcode, operands []ValType, allowed bool) {
	if !allowed {
		v.fail("not allowed in this kind of block")
	}
	f := v.closeArm()
	f.op, f.unreachable, v.live = op, false, f.entered
	v.pushAll(operands)
}

func (v *Validator) closeBlock() {
	f := v.closeArm()
	v.live = f.exited
	v.frames = v.frames[:len(v.frames)-1]
	if len(v.frames) > 0 {
		v.floor = v.innermost().floor
		v.pushAll(f.results)
	}
}

func (v *Validator) branchTable(in *Instr) {
	v.pop(I32)
	fallback := v.branch(in.Index)
	for _, depth := range in.Targets {
		types := v.branch(depth)
		if len(types) != len(fallback) {
			v.fail("type mismatch: label %d takes %s, but the default takes %s", depth, typeList(types), typeList(fallback))
		}
		// Whether there are enough operands is the same for every label, and is checked below.
		for i := range min(len(types), len(v.stack)-v.floor) {
			v.peek(i, types[len(types)-1-i])
		}
		if v.r.err != nil {
			return
		}
	}
	v.popAll(fallback)
	v.stop()
}

func (v *Validator) call(in *Instr) {
	var t FuncType
	switch in.Op {
	case OpCall, OpReturnCall:
		if v.known("function", in.Index, len(v.m.Funcs)) {
			t = *v.m.FuncType(FuncIndex(in.Index))
		}
		v.s.Calls = append(v.s.Calls, FuncIndex(in.Index))
	case OpCallIndirect, OpReturnCallIndirect:
		table := v.table(in.Index2)
		if !v.m.Matches(table.Elem, FuncRef) {
			v.fail("type mismatch: table %d holds %v, not functions", in.Index2, table.Elem)
		}
		t = v.funcType(in.Index)
		v.pop(table.addressType())
		v.s.Indirect = append(v.s.Indirect, IndirectCall{Table: TableIndex(in.Index2), Type: TypeIndex(in.Index)})
	default:
		t = v.funcType(in.Index)
		if v.r.err == nil {
			v.pop(nullable(HeapType(in.Index)))
		}
	}
	v.popAll(t.Params)
	if operations[in.Op].feature&FeatureTailCalls == 0 {
		v.pushAll(t.Results)
		return
	}
	if results := v.branch(uint32(len(v.frames) - 1)); !v.m.allMatch(t.Results, results) {
		v.fail("type mismatch: the callee gives %s, but the caller gives %s", typeList(t.Results), typeList(results))
	}
	v.stop()
}

func (v *Validator) exception(in *Instr) {
	arm := v.innermost().op
	switch in.Op {
	case OpThrow:
		v.popAll(v.payload(in.Index))
		v.stop()
	case OpThrowRef:
		v.pop(nullable(HeapExn))
		v.stop()
	case OpTryTable:
		for _, c := range in.Catches {
			if v.r.err == nil {
				v.catchClause(c)
			}
		}
		v.openBlock(in)
	case OpCatch:
		v.nextArm(in.Op, v.payload(in.Index), arm == OpTry || arm == OpCatch)
	case OpCatchAll:
		v.nextArm(in.Op, nil, arm == OpTry || arm == OpCatch)
	case OpDelegate:
		if arm != OpTry {
			v.fail("not allowed in this kind of block")
			return
		}
		v.closeBlock()
		v.label(in.Index)
	case OpRethrow:
		if op := v.label(in.Index).op; op != OpCatch && op != OpCatchAll {
			v.fail("invalid rethrow label %d: it is not a catch", in.Index)
		}
		v.stop()
	}
}

// payload returns the types of the values that an exception with the given tag carries.
func (v *Validator) payload(tag uint32) []ValType {
	t := v.tagType(tag)
	if len(t.Results) > 0 {
		v.fail("non-empty tag result type: an exception cannot have tag %d", tag)
	}
	return t.Params
}

func (v *Validator) catchClause(c Catch) {
	var payload []ValType
	if !c.All {
		payload = v.payload(uint32(c.Tag))
	}
	label := v.branch(c.Label)
	n := len(label) - int(bit(c.Ref))
	if n < 0 || !v.m.allMatch(payload, label[:n]) || c.Ref && !v.m.Matches(nonNull(HeapExn), label[n]) {
		v.fail("type mismatch: label %d takes %s, which is not what its catch clause passes", c.Label, typeList(label))
	}
}
