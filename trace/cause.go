package trace

import (
	"fmt"

	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/traces/syntax"
)

// A Fault is an access outside a linear memory.
type Fault struct {
	// Address is the first byte of the access that is not in the memory.
	Address uint64 `json:"address"`
	// MemoryBytes is the size that the memory had.
	MemoryBytes uint64 `json:"memory_bytes"`
}

// A Limit is a request that a guest was refused before it failed.
type Limit struct {
	// Resource is what it wanted more of, such as "memory", "table-elements" or "heap".
	Resource string `json:"resource"`
	// Wanted is how much it would then have had, and Allowed how much it could have.
	Wanted  uint64 `json:"wanted"`
	Allowed uint64 `json:"allowed"`
	// Setting is what would raise Allowed, such as "Limits.MemoryBytes" or "--max-memory". It is empty
	// if the host cannot.
	Setting string `json:"setting,omitempty"`
}

// A LinearStack is the stack that C, C++, Rust and Zig keep in linear memory, which grows downwards.
type LinearStack struct {
	// BuildID is that of the image whose stack it is.
	BuildID string `json:"build_id"`
	// Pointer is the stack pointer, which is negative if it has passed address 0. It began at Top.
	Pointer int64 `json:"pointer"`
	Top     int64 `json:"top"`
	// Overflowed is set if Pointer is known to have left the stack. Otherwise it takes the debug file to tell.
	Overflowed bool `json:"overflowed,omitempty"`
}

// appendCauses appends a line for each cause that is known.
func (t *Trace) appendCauses(b []byte) []byte {
	if s := t.LinearStack; s != nil && s.Overflowed {
		b = s.appendLine(b)
	}
	if f := t.Fault; f != nil {
		words := fmt.Sprintf("memory fault at wasm address %#x in linear memory of size %#x", f.Address, f.MemoryBytes)
		b = appendCause(b, words, fmt.Sprintf("%s address=%d memory_bytes=%d", syntax.FaultCause, f.Address, f.MemoryBytes))
	}
	if l := t.Limit; l != nil {
		fields := fmt.Sprintf("%s resource=%s wanted=%d allowed=%d", syntax.LimitCause, syntax.Word(l.Resource), l.Wanted, l.Allowed)
		if l.Setting != "" {
			fields += " setting=" + syntax.Word(l.Setting)
		}
		b = appendCause(b, limit.Describe(l.Resource, l.Wanted, l.Allowed, l.Setting), fields)
	}
	return b
}

func (s *LinearStack) appendLine(b []byte) []byte {
	fields := fmt.Sprintf("%s build_id=%s pointer=%d top=%d", syntax.LinearStackCause, syntax.Word(s.BuildID), s.Pointer, s.Top)
	if !s.Overflowed {
		return appendCause(b, "", fields)
	}
	words := fmt.Sprintf("%s, %d bytes deep: recurse less, or link with a larger stack", syntax.LinearStackOverflow, s.Top-s.Pointer)
	return appendCause(b, words, fields+" overflowed")
}

func appendCause(b []byte, words, fields string) []byte {
	b = append(b, indent...)
	if words != "" {
		b = append(syntax.AppendEscaped(append(b, syntax.CauseLead...), words), ' ')
	}
	return append(b, syntax.CauseTag+fields+"]\n"...)
}
