package wasm

// simpleRunBytes is how far simpleRun goes at most, and so bounds how much it adds to the stack.
const simpleRunBytes = 128

// simpleRun passes over the commonest instructions, four in five of a typical body, without decoding them into an Instr.
// It knows only their simplest valid forms, in which all types are numbers and an immediate is too short to overflow. At
// anything else it stops, and leaves that to the general rules, which alone report errors.
func (v *Validator) simpleRun() {
	const longest = 2 + maxShortLEB
	buf, pos, stack, locals := v.r.buf, v.r.pos, v.stack, v.locals.first
	has := func(depth int, t ValType) bool {
		i := len(stack) - 1 - depth
		return i >= v.floor && stack[i].Kind == t.Kind
	}
run:
	for end := min(len(buf)-longest, pos+simpleRunBytes); pos < end; {
		code := (*[longest]byte)(buf[pos:])
		op, size := Opcode(code[0]), 1
		switch op {
		case OpLocalGet, OpLocalSet, OpLocalTee:
			if code[1] >= 0x80 || int(code[1]) >= len(locals) {
				break run
			}
			switch t := locals[code[1]]; {
			case t.Kind == KindRef:
				break run
			case op == OpLocalGet:
				stack = append(stack, t)
			case !has(0, t):
				break run
			case op == OpLocalSet:
				stack = stack[:len(stack)-1]
			}
			size = 2
		default:
			o := &operations[op]
			if op >= gcBase || o.in == inVaries || o.feature != 0 {
				break run
			}
			var ok bool
			switch o.imm {
			case immNone:
				ok = true
			case immI32, immI64:
				size, ok = pastShortLEB(code[:], 1)
			case immMemory:
				size, ok = pastShortLEB(code[:], 2)
				ok = ok && v.hasNarrowMemory && code[1] <= 3 && 1<<code[1] <= o.size
			}
			params := operandLists[o.in]
			if !ok || len(params) > 0 && !has(0, params[len(params)-1]) || len(params) > 1 && !has(1, params[0]) || len(params) > 2 {
				break run
			}
			stack = stack[:len(stack)-len(params)]
			if o.out != 0 {
				stack = append(stack, ValType{Kind: o.out})
			}
			if o.imm == immMemory {
				v.s.MemoryAccesses++
			}
		}
		v.s.Ops.insert(op)
		pos += size
	}
	v.r.pos, v.stack = pos, stack
}

// maxShortLEB is the length up to which every LEB128 number fits 32 bits, with or without a sign.
const maxShortLEB = 4

// pastShortLEB returns where the number that is at start ends, if it is short.
func pastShortLEB(code []byte, start int) (end int, ok bool) {
	for i := start; i < start+maxShortLEB; i++ {
		if code[i] < 0x80 {
			return i + 1, true
		}
	}
	return 0, false
}
