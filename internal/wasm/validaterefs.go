package wasm

// reference checks the instructions that make, test, cast and convert references.
func (v *Validator) reference(in *Instr) {
	switch in.Op {
	case OpRefNull:
		v.push(v.checkType(in.Type))
	case OpRefFunc:
		v.refFunc(in.Index)
	case OpRefIsNull:
		v.popRef()
		v.push(I32)
	case OpRefAsNonNull:
		v.push(nonNull(v.popRef()))
	case OpRefEq:
		v.popEach(nullable(HeapEq), nullable(HeapEq))
		v.push(I32)
	case OpBrOnNull:
		h, types := v.popRef(), v.branch(in.Index)
		v.popAll(types)
		v.pushAll(types)
		v.push(nonNull(h))
	case OpBrOnNonNull:
		v.branchWith(in.Index, nonNull(v.popRef()))
	case OpBrOnCast, OpBrOnCastFail:
		v.branchOnCast(in)
	case OpRefTest, OpRefTestNull:
		v.popCastable(in.Type)
		v.push(I32)
	case OpRefCast, OpRefCastNull:
		v.popCastable(in.Type)
		v.push(in.Type)
	case OpAnyConvertExtern:
		v.push(ValType{Kind: KindRef, Nullable: v.popMatching(ExternRef).Nullable, Heap: HeapAny})
	case OpExternConvertAny:
		v.push(ValType{Kind: KindRef, Nullable: v.popMatching(nullable(HeapAny)).Nullable, Heap: HeapExtern})
	case OpRefI31:
		v.pop(I32)
		v.push(nonNull(HeapI31))
	case OpI31GetS, OpI31GetU:
		v.pop(nullable(HeapI31))
		v.push(I32)
	}
}

func (v *Validator) refFunc(f uint32) {
	if !v.known("function", f, len(v.m.Funcs)) {
		return
	}
	if !v.inConstant() && !v.m.declared[f] {
		v.fail("undeclared function reference %d: no export, global, table or element segment names it", f)
	}
	v.s.Refs = append(v.s.Refs, FuncIndex(f))
	v.push(nonNull(HeapType(v.m.Funcs[f])))
}

// popCastable pops a reference from the hierarchy that target is in.
func (v *Validator) popCastable(target ValType) {
	v.pop(nullable(v.castFamily(v.checkType(target))))
}

// castFamily returns the top of the hierarchy that the target of a cast is in.
func (v *Validator) castFamily(target ValType) HeapType {
	top := v.m.registry.top(target.Canonical(v.m.typeIDs).Heap)
	if top == HeapCont {
		v.fail("invalid cast to %v: continuations cannot be cast", target)
	}
	return top
}

// branchWith checks a conditional branch that passes ref on top of operands that stay if it is
// not taken.
func (v *Validator) branchWith(depth uint32, ref ValType) {
	types := v.branch(depth)
	if len(types) == 0 {
		v.fail("type mismatch: label %d takes no reference", depth)
		return
	}
	v.push(ref)
	v.popAll(types)
	v.pushAll(types[:len(types)-1])
}

func (v *Validator) branchOnCast(in *Instr) {
	from, to := v.checkType(in.From), v.checkType(in.Type)
	v.castFamily(to)
	if !v.m.Matches(to, from) {
		v.fail("type mismatch: %v is not a subtype of %v", to, from)
	}
	v.pop(from)
	taken, notTaken := to, from
	notTaken.Nullable = from.Nullable && !to.Nullable
	if in.Op == OpBrOnCastFail {
		taken, notTaken = notTaken, taken
	}
	v.branchWith(in.Index, taken)
	v.push(notTaken)
}

// unpacked returns the type of the operand that a field is read into and written from.
func (f FieldType) unpacked() ValType {
	if f.Type.Kind == KindI8 || f.Type.Kind == KindI16 {
		return I32
	}
	return f.Type
}

// readField checks a get, which must say how to extend exactly if the field is packed.
func (v *Validator) readField(f FieldType, extends bool) {
	if packed := f.unpacked() != f.Type; packed != extends {
		v.fail("type mismatch: cannot read a field of type %v", f.Type)
	}
	v.push(f.unpacked())
}

// checkDefaults looks at the fields of each type only once, as there may be thousands.
func (v *Validator) checkDefaults(typ uint32) {
	if v.hasDefaults == nil {
		v.hasDefaults = make([]bool, len(v.m.Types))
	}
	if v.hasDefaults[typ] {
		return
	}
	for _, f := range v.m.Types[typ].Fields {
		if !f.Type.hasDefault() {
			v.fail("type mismatch: %v has no default value", f.Type)
			return
		}
	}
	v.hasDefaults[typ] = true
}

func (v *Validator) structure(in *Instr) {
	t, self := v.definedType(in.Index, FormStruct), HeapType(in.Index)
	switch {
	case t == nil:
	case in.Op == OpStructNew:
		for i := len(t.Fields) - 1; i >= 0 && !v.exhausted(); i-- {
			v.pop(t.Fields[i].unpacked())
		}
		v.push(nonNull(self))
	case in.Op == OpStructNewDefault:
		v.checkDefaults(in.Index)
		v.push(nonNull(self))
	case !v.known("field", in.Index2, len(t.Fields)):
	case in.Op == OpStructSet:
		if !t.Fields[in.Index2].Mutable {
			v.fail("immutable field %d", in.Index2)
		}
		v.popEach(nullable(self), t.Fields[in.Index2].unpacked())
	default:
		v.pop(nullable(self))
		v.readField(t.Fields[in.Index2], in.Op != OpStructGet)
	}
}

func (v *Validator) array(in *Instr) {
	if in.Op == OpArrayLen {
		v.pop(nullable(HeapArray))
		v.push(I32)
		return
	}
	t, self := v.definedType(in.Index, FormArray), HeapType(in.Index)
	switch {
	case t == nil:
	case in.Op <= OpArrayNewElem:
		v.newArray(in, t)
		v.push(nonNull(self))
	case in.Op <= OpArrayGetU:
		v.popEach(nullable(self), I32)
		v.readField(t.Fields[0], in.Op != OpArrayGet)
	default:
		v.writeArray(in, t.Fields[0])
		v.popEach(nullable(self), I32)
	}
}

func (v *Validator) newArray(in *Instr, t *SubType) {
	elem := t.Fields[0]
	switch in.Op {
	case OpArrayNew:
		v.popEach(elem.unpacked(), I32)
	case OpArrayNewDefault:
		v.checkDefaults(in.Index)
		v.pop(I32)
	case OpArrayNewFixed:
		if in.Index2 > MaxFixedArray {
			v.fail("too many operands: the limit is %d", MaxFixedArray)
		}
		for n := in.Index2; n > 0 && !v.exhausted(); n-- {
			v.pop(elem.unpacked())
		}
	default:
		v.fromSegment(in, elem)
	}
}

// writeArray checks a write, and pops the operands above the array and the index.
func (v *Validator) writeArray(in *Instr, elem FieldType) {
	if !elem.Mutable {
		v.fail("immutable array")
	}
	switch in.Op {
	case OpArraySet:
		v.pop(elem.unpacked())
	case OpArrayFill:
		v.popEach(elem.unpacked(), I32)
	case OpArrayCopy:
		if from := v.definedType(in.Index2, FormArray); from != nil {
			if !v.m.Matches(from.Fields[0].Type, elem.Type) {
				v.fail("array types do not match: cannot copy %v to %v", from.Fields[0].Type, elem.Type)
			}
			v.popEach(nullable(HeapType(in.Index2)), I32, I32)
		}
	default:
		v.fromSegment(in, elem)
	}
}

// fromSegment checks the segment that an array's elements come from, and pops an offset and a length.
func (v *Validator) fromSegment(in *Instr, elem FieldType) {
	switch {
	case in.Op == OpArrayNewElem || in.Op == OpArrayInitElem:
		v.checkCopy(elem.Type, v.elem(in.Index2))
	case elem.Type.Kind == KindRef:
		v.fail("array type is not numeric or vector: %v cannot come from a data segment", elem.Type)
	default:
		v.checkData(in.Index2)
	}
	v.popEach(I32, I32)
}
