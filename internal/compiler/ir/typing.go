package ir

import "slices"

func isInt(t Type) bool   { return t == I32 || t == I64 }
func isFloat(t Type) bool { return t == F32 || t == F64 }

// wellTyped reports whether x has the operands, type and number of successors that its Op needs.
func (v *verifier) wellTyped(x Value, succs int) bool {
	in, args := &v.f.Insts[x], v.types(v.f.Args(x))
	t := in.Type
	switch ops[in.Op].shape {
	case intUnary:
		return isInt(t) && are(args, t)
	case intBinary:
		return isInt(t) && are(args, t, t)
	case floatUnary:
		return isFloat(t) && are(args, t)
	case floatBinary:
		return isFloat(t) && are(args, t, t)
	}
	if in.Op.Terminates() {
		return t == Void && v.terminatorFits(in, args, succs)
	}
	var first, last Type
	if len(args) > 0 {
		first, last = args[0], args[len(args)-1]
	}
	address := v.f.AddressType(in.Region())
	if in.IsAccess() && len(args) > 0 && v.f.Insts[in.Args[0]].Op == OpLocate {
		address = I64
	}
	switch in.Op {
	case OpGetVar:
		return are(args) && t == v.f.Vars[in.Imm]
	case OpSetVar:
		return t == Void && are(args, v.f.Vars[in.Imm])
	case OpCompare:
		return t == I32 && are(args, first, first) && isFloat(first) == in.Cond().IsFloat() && first != V128
	case OpSelect:
		return are(args, I32, t, t)
	case OpVector:
		return vectorFits(in, args)
	case OpLoad:
		return are(args, address) && in.Aux <= t.Size()
	case OpStore:
		return t == Void && are(args, address, last) && in.Aux <= last.Size()
	case OpAtomicAdd, OpAtomicAnd, OpAtomicOr, OpAtomicXor, OpAtomicSwap:
		return isInt(t) && are(args, address, t) && in.Aux <= t.Size() && in.Flags&Ordered != 0
	case OpCompareAndSwap:
		return isInt(t) && are(args, address, t, t) && in.Aux <= t.Size() && in.Flags&Ordered != 0
	case OpLoadContext, OpLoadCell:
		return t != Void && are(args)
	case OpStoreContext, OpStoreCell:
		return t == Void && are(args, last)
	case OpLoadNative:
		return t != Void && are(args, I64)
	case OpStoreNative:
		return t == Void && are(args, I64, last)
	case OpStoreRecord, OpStoreCalleeRecord:
		return t == Void && are(args, last) && in.Aux <= last.Size()
	case OpStackPointer, OpClock:
		return t == I64 && are(args)
	case OpCall:
		return t == Void && !slices.Contains(args, Void)
	case OpResult:
		return t != Void
	case OpCharge:
		return t == Void && (are(args) || are(args, I64))
	case OpPoll, OpFence:
		return t == Void && are(args)
	case OpCheckBounds:
		return isInt(first) && are(args, first, I64, I64) && (t == first || t == I32 || t == Void)
	case OpTrapIf:
		return t == Void && are(args, I32)
	}
	return len(args) == 1 && conversionFits(in, first)
}

func are(args []Type, want ...Type) bool { return slices.Equal(args, want) }

func conversionFits(in *Inst, from Type) bool {
	to := in.Type
	switch in.Op {
	case OpWrap, OpUnlocate:
		return from == I64 && to == I32
	case OpZeroExtend, OpLocate:
		return from == I32 && to == I64
	case OpSignExtend:
		return isInt(from) && isInt(to) && in.Aux <= from.Size() && in.Aux < to.Size()
	case OpBitcast:
		return from != to && from.Size() == to.Size()
	case OpConvert:
		return isInt(from) && isFloat(to)
	case OpTrunc:
		return isFloat(from) && isInt(to)
	case OpFResize:
		return isFloat(from) && isFloat(to) && from != to
	}
	return false
}

func vectorFits(in *Inst, args []Type) bool {
	params, result, ok := in.VectorOp().Signature()
	if !ok || len(args) < len(params) || TypeOf(result, nil) != in.Type {
		return false
	}
	for i, p := range params {
		if TypeOf(p, nil) != args[i] {
			return false
		}
	}
	return true
}

func (v *verifier) terminatorFits(in *Inst, args []Type, succs int) bool {
	switch in.Op {
	case OpJump:
		return are(args) && succs == 1
	case OpBranch:
		return are(args, I32) && succs == 2
	case OpCatch:
		return are(args) && succs == 2
	case OpTailCall:
		return succs == 0
	case OpSwitch:
		cases := v.f.Cases(in)
		return are(args, I32) && len(cases) > 0 && int(slices.Max(cases)) < succs
	case OpReturn:
		return are(args, v.f.Results...) && succs == 0
	}
	return are(args) && succs == 0
}
