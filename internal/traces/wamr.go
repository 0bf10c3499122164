package traces

import (
	"fmt"
	"strings"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/trace"
)

// UnknownWAMRFunc stands for a function of which not even the index is known.
const UnknownWAMRFunc = "$f?"

// WAMR returns the trace as WAMR's iwasm prints one: a line for each wasm or host call, and then the
// message. An offset that is not known is 0, as it is there. Frames are left out only to stay within
// the size of any trace. Other threads are only counted: WAMR's readers would take each stack for a crash.
func WAMR(t trace.Trace) string {
	for i := range t.OtherThreads {
		t.OmittedThreads += 1 + len(t.OtherThreads[i].SameStack)
	}
	t.OtherThreads = nil
	b := appendWAMR(nil, t)
	for size := syntax.MaxSize; len(b) > syntax.MaxSize; size /= 2 {
		b = appendWAMR(b[:0], t.Shorten(size))
	}
	return string(b)
}

// appendWAMR gives up on the frames once they are too long.
func appendWAMR(b []byte, t trace.Trace) []byte {
	b = append(b, '\n')
	number, calls, gaps := 0, 0, t.Gaps
	skipGaps := func() {
		for ; len(gaps) > 0 && gaps[0].First <= number; gaps = gaps[1:] {
			b = fmt.Appendf(b, "... %d frames omitted\n", gaps[0].Count)
			number, calls = number+gaps[0].Count, calls+gaps[0].Count
		}
	}
	for _, native := range Native(t.Frames) {
		skipGaps()
		for _, call := range Calls(native) {
			if len(b) > syntax.MaxSize {
				return b
			}
			b = appendWAMRCall(b, calls, &call[len(call)-1])
			calls++
		}
		number++
	}
	skipGaps()
	if t.OmittedThreads > 0 {
		b = syntax.AppendOmittedThreads(b, t.OmittedThreads)
	}
	b = append(b, '\n')
	message := t.Message
	if message == abi.TrapStackOverflow.String() {
		message = "native stack overflow" // For every other trap, WAMR has the specification's words.
	}
	if message != "" {
		b = append(syntax.AppendEscaped(append(b, "Exception: "...), message), '\n')
	}
	return b
}

func appendWAMRCall(b []byte, number int, f *trace.Frame) []byte {
	b = fmt.Appendf(b, "#%02d: 0x%04x - ", number, f.Offset)
	switch {
	case f.Host && f.Name != "": // WAMR leaves out the import's module
		b = syntax.AppendEscaped(b, f.Name[strings.LastIndexByte(f.Name, '.')+1:])
	case f.Name != "":
		b = syntax.AppendEscaped(b, f.Name)
	case f.HasFunc:
		b = fmt.Appendf(b, "$f%d", f.Func)
	default:
		b = append(b, UnknownWAMRFunc...)
	}
	return append(b, '\n')
}
