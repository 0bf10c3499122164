package trace

import (
	"strconv"

	"github.com/pithwasm/pith/internal/traces/syntax"
)

// AppendTo appends the frame as the text of a [Trace] shows it, less its number:
// "NAME(VALUES) at FILE:LINE:COLUMN (inlined) [pith:...]". What is not known is left out.
func (f Frame) AppendTo(b []byte) []byte {
	if described := f.appendSource(b); len(described) > len(b) {
		b = append(described, ' ')
	}
	b = f.appendPlace(append(b, syntax.FrameTag...))
	if f.Module != "" {
		b = append(append(b, " module="...), syntax.Word(f.Module)...)
	}
	if f.HasFunc {
		b = strconv.AppendUint(append(b, " func="...), uint64(f.Func), 10)
	}
	if f.Offset != 0 {
		b = strconv.AppendUint(append(b, " wasm=0x"...), uint64(f.Offset), 16)
	}
	if f.Access != "" {
		b = syntax.AppendAccess(b, f.Access)
	}
	if f.Values != "" {
		b = append(b, " "+syntax.ValuesTag...)
	}
	return append(b, ']')
}

func (f *Frame) appendSource(b []byte) []byte {
	start := len(b)
	word := func(w string) {
		if len(b) > start {
			b = append(b, ' ')
		}
		b = append(b, w...)
	}
	b = syntax.AppendEscaped(syntax.AppendEscaped(b, f.Name), f.Values)
	if f.File != "" {
		word("at ")
		b = syntax.AppendEscaped(b, f.File)
		if f.Line != 0 {
			b = strconv.AppendUint(append(b, ':'), uint64(f.Line), 10)
			if f.Column != 0 {
				b = strconv.AppendUint(append(b, ':'), uint64(f.Column), 10)
			}
		}
	}
	if f.Inlined != NotInlined {
		word(syntax.InlinedTag)
	}
	return b
}

func (f *Frame) appendPlace(b []byte) []byte {
	switch {
	case f.Host:
		return append(b, syntax.HostTag...)
	case f.FiberBoundary:
		return append(b, syntax.BoundaryTag...)
	case f.Address == 0:
		return append(b, f.BuildID...)
	}
	mark := "+0x"
	if f.Exact {
		mark = "@0x"
	}
	return strconv.AppendUint(append(append(b, f.BuildID...), mark...), uint64(f.Address), 16)
}
