package wasm

// unknown is the type of an operand that unreachable code takes from an empty stack. It matches
// every type.
var unknown ValType

func (v *Validator) push(t ValType) { v.stack = append(v.stack, t) }

func (v *Validator) pushAll(types []ValType) {
	for _, t := range types {
		v.push(t)
	}
	v.imply(len(types) - 1)
}

// imply counts n values that take no bytes of their own.
func (v *Validator) imply(n int) {
	if n <= 0 {
		return
	}
	v.s.Implied += n
	if v.s.Implied > MaxImpliedValues {
		v.fail("too many values in this function's locals, calls, blocks and branches: the limit is %d", MaxImpliedValues)
	}
}

func (v *Validator) pop(want ValType) {
	if top := len(v.stack) - 1; top >= v.floor && v.stack[top] == want {
		v.stack = v.stack[:top]
		return
	}
	v.popMatching(want)
}

// popMatching pops an operand of type want or of a subtype, and returns the type that it has.
func (v *Validator) popMatching(want ValType) ValType {
	got := v.peek(0, want)
	v.stack = v.stack[:max(len(v.stack)-1, v.floor)]
	return got
}

// peek checks the operand that has depth others above it, and returns the type that it has.
func (v *Validator) peek(depth int, want ValType) ValType {
	i := len(v.stack) - 1 - depth
	if i < v.floor {
		if !v.innermost().unreachable {
			v.fail("type mismatch: expected %v, found nothing", want)
		}
		return unknown
	}
	got := v.stack[i]
	if got != unknown && !v.m.Matches(got, want) {
		v.fail("type mismatch: expected %v, found %v", want, got)
	}
	return got
}

// popAll pops operands whose types are listed from the deepest to the topmost.
func (v *Validator) popAll(types []ValType) {
	for i := len(types) - 1; i >= 0; i-- {
		if top := len(v.stack) - 1; top >= v.floor && v.stack[top] == types[i] {
			v.stack = v.stack[:top]
		} else if v.exhausted() {
			return
		} else {
			v.popMatching(types[i])
		}
	}
}

func (v *Validator) popEach(types ...ValType) { v.popAll(types) }

// exhausted reports whether further pops can change nothing, so that a long run of them may stop.
func (v *Validator) exhausted() bool {
	return v.r.err != nil || len(v.stack) == v.floor && v.innermost().unreachable
}

func (v *Validator) popAny() ValType {
	top := len(v.stack) - 1
	if top < v.floor {
		if !v.innermost().unreachable {
			v.fail("type mismatch: expected a value, found nothing")
		}
		return unknown
	}
	t := v.stack[top]
	v.stack = v.stack[:top]
	return t
}

// popRef pops a reference of any type, and returns what it points to.
func (v *Validator) popRef() HeapType {
	t := v.popAny()
	if t.Kind == KindRef {
		return t.Heap
	}
	if t != unknown {
		v.fail("type mismatch: expected a reference, found %v", t)
	}
	return heapBottom
}
