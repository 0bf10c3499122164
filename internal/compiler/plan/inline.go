package plan

import (
	"slices"

	"github.com/pithwasm/pith/internal/wasm"
)

// Inlining says at which calls a function's body takes the place of the call.
type Inlining uint8

// The choices.
const (
	InlineNever Inlining = iota
	// InlineWhereHot is in loops, and in functions so short that the call is much of their work.
	InlineWhereHot
	// InlineForSpeed is everywhere, unless a profile shows the call to be rare.
	InlineForSpeed
	InlineAlways
)

// Limits on the bytes of a body. Most modules have been through an inliner already, so these catch
// what it could not see: calls between libraries, and functions kept for their address.
const (
	// maxWrapperBytes is for a function that makes calls itself, which inlining would repeat, and maxForwarderBytes for
	// one that only passes a call on.
	maxWrapperBytes, maxForwarderBytes = 10, 24
	// maxTinyBytes is about where a body compiles to more than a call to it does.
	maxTinyBytes = 16
	// maxShortBytes is for a leaf or a constructor whose call would take as long as its work.
	maxShortBytes = 60
	// maxOnlyCallBytes is for a function with one call site, whose own copy then goes away.
	maxOnlyCallBytes = 1000
)

func (b *builder) chooseInlining() {
	inTable := make([]bool, len(b.Funcs))
	for _, t := range b.Tables {
		for _, e := range t.Elements {
			inTable[e.Func] = true
		}
	}
	for f, s := range b.bodies {
		plan, body := &b.Funcs[f], b.Module.Body(f)
		size := body.End - body.Start
		leaf := len(s.Calls) == 0 && len(s.Indirect) == 0 && !hasAny(s, wasm.OpCallRef, wasm.OpStructNew)
		// The limit on implied values counts them once, so they must not be copied beyond what bytes pay for.
		plan.MayInline = !plan.NoReturn && !hasAny(s, wasm.OpReturnCall, wasm.OpReturnCallIndirect, wasm.OpReturnCallRef) &&
			s.Implied-len(b.Module.FuncType(f).Params) <= int(size)
		// With fuel, each copy has a charge and a check too.
		forwards := size <= maxForwarderBytes && len(s.Calls) == 1 && len(s.Indirect) == 0 && !b.Fuel
		switch {
		case !plan.MayInline:
		case size <= maxWrapperBytes, leaf && size <= maxTinyBytes, forwards:
			plan.Inline = InlineAlways
		case plan.calls == 1 && !plan.Escapes && !inTable[f] && size <= maxOnlyCallBytes:
			plan.Inline = InlineAlways
		case b.Small, size > maxShortBytes, s.Ops.Has(wasm.OpLoop):
		case leaf:
			plan.Inline = InlineForSpeed
		case b.usesObjects && (size <= maxForwarderBytes || b.callsOnlyToFail(s)):
			// Compilers of languages with objects leave constructors, checks and forwarders to the engine.
			plan.Inline = InlineWhereHot
		}
	}
}

// callsOnlyToFail reports whether none of a body's calls returns.
func (b *builder) callsOnlyToFail(s *wasm.Summary) bool {
	return len(s.Indirect) == 0 && !s.Ops.Has(wasm.OpCallRef) &&
		!slices.ContainsFunc(s.Calls, func(f wasm.FuncIndex) bool { return !b.Funcs[f].NoReturn })
}
