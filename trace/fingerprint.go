package trace

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/traces/toolchain"
)

// Fingerprint returns 32 hexadecimal digits for grouping crashes. It depends on the kind of crash,
// on which of the program's own functions are on the stack, and on the order in which they were
// first entered. So it stays the same when code moves, recurses to another depth, or is built with
// another release of its compiler, within the limits that docs/triage.md gives.
//
// Of a trace with threads only the first stack counts, and not its ID.
//
// A function without a name counts by its index. If one has neither, the trace needs symbolizing,
// and the result is empty, as it is for a trace with no frames.
func (t Trace) Fingerprint() string {
	functions := t.functions()
	if len(functions) == 0 {
		return ""
	}
	cause, check := t.stableCause(), ""
	if slices.ContainsFunc(functions, func(f toolchain.Function) bool { return !f.Library }) {
		for i := len(functions) - 1; functions[i].Library; i-- {
			check = cmp.Or(functions[i].Check, check)
		}
		functions = slices.DeleteFunc(functions, func(f toolchain.Function) bool { return f.Library })
	}
	var names []string
	calls := map[string]int{}
	for _, f := range functions {
		calls[f.Name]++
		if calls[f.Name] == 1 {
			names = append(names, f.Name)
		}
	}
	if cause == linearOverflow || cause == abi.TrapStackOverflow.String() {
		// Which of the recursion's callees ran out of stack is chance.
		for i, name := range slices.Backward(names) {
			if calls[name] > 1 {
				names, check = names[:i+1], ""
				break
			}
		}
	}
	var text []byte
	for _, word := range slices.Concat([]string{cause, check}, names) {
		text = append(append(text, word...), 0)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// functions returns those of the guest's frames, outermost first, or none if one is not known.
func (t Trace) functions() (functions []toolchain.Function) {
	functions = make([]toolchain.Function, 0, len(t.Frames))
	for _, f := range slices.Backward(t.Frames) {
		switch {
		case !f.IsGuest():
			continue
		case f.Name == "" && !f.HasFunc:
			return nil
		case f.Name == "":
			f.Name = f.Module + "$f" + strconv.FormatUint(uint64(f.Func), 10)
		}
		functions = append(functions, toolchain.Describe(f.Name, f.File, f.Inlined == InlinedInModule))
	}
	return functions
}

const (
	linearOverflow    = "stack overflow in linear memory"
	uncaughtException = "uncaught exception"
)

// otherWords has what other engines say for a trap, where that lacks the specification's words.
var otherWords = []struct {
	words string
	trap  abi.Trap
}{
	{"memory access out of bounds", abi.TrapMemoryBounds},
	{"by zero", abi.TrapDivideByZero},
	{"divide result unrepresentable", abi.TrapIntegerOverflow},
	{"float unrepresentable", abi.TrapInvalidConversion},
	{"table index is out of bounds", abi.TrapUndefinedElement},
	{"signature mismatch", abi.TrapSignature},
	{"index out of bounds", abi.TrapMemoryBounds},
	{"stack overflow", abi.TrapStackOverflow},
	{"call stack size exceeded", abi.TrapStackOverflow},
	{"too much recursion", abi.TrapStackOverflow},
}

// stableCause returns the kind of crash, less all that varies. It reads only what the text of a
// trace has too, so that both forms have one fingerprint.
func (t Trace) stableCause() string {
	switch {
	case t.Kind != KindTrap && t.Kind != "":
		return string(t.Kind)
	case t.LinearStack != nil && t.LinearStack.Overflowed:
		return linearOverflow
	case strings.Contains(t.Message, uncaughtException):
		return uncaughtException
	case t.Frames[0].Host && !t.overflowed():
		return "failure of " + t.Frames[0].Name
	}
	// A host function may have put words of its own around those of a trap in a call that it made.
	for trap := range abi.NumTraps {
		if strings.Contains(t.Message, trap.String()) {
			return trap.String()
		}
	}
	for _, other := range otherWords {
		if strings.Contains(t.Message, other.words) {
			return other.trap.String()
		}
	}
	return ""
}
