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

// WAMR returns the trace as WAMR's iwasm prints one: a line for each wasm or host call, nothing
// folded, and then the message. An offset that is not known is 0, as it is there.
func WAMR(t trace.Trace) string {
	b := []byte{'\n'}
	for i, call := range Calls(t.Frames) {
		f := &call[len(call)-1]
		b = fmt.Appendf(b, "#%02d: 0x%04x - ", i, f.Offset)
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
		b = append(b, '\n')
	}
	b = append(b, '\n')
	message := t.Message
	if message == abi.TrapStackOverflow.String() {
		message = "native stack overflow" // For every other trap, WAMR has the specification's words.
	}
	if message != "" {
		b = append(syntax.AppendEscaped(append(b, "Exception: "...), message), '\n')
	}
	return string(b)
}
