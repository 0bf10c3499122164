package translate

import (
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
)

// Bounds on the inlining in one function, which keep its translation linear in its own size.
const (
	maxInlineDepth = 4
	// inlineAllowance is how many bytes of bodies may be inlined beyond twice the function's own.
	inlineAllowance = 1000
	// hotInlineAllowance takes its place for a call that a profile shows to be worth inlining. Such a callee
	// may have inlineBytesPerHeat for each multiple of what is hot, up to maxHotInlineBytes.
	hotInlineAllowance, inlineBytesPerHeat, maxHotInlineBytes = 6000, 8, 1200
	// maxInlineLocals keeps a few bytes of declarations from standing for a great many variables.
	maxInlineLocals = 32
)

// maxShortBytes is the size of the longest body that plan.InlineWhereHot counts as short.
const maxShortBytes = 48

func (t *Translator) bodySize(f wasm.FuncIndex) int {
	body := t.plan.Module.Body(f)
	return int(body.End - body.Start)
}

// suits reports whether the current place is among those that a choice is for.
func (t *Translator) suits(choice plan.Inlining) bool {
	if t.f.Profiled {
		return choice == plan.InlineAlways || choice != plan.InlineNever && t.heat() >= 1
	}
	if choice == plan.InlineWhereHot {
		return t.loops > 0 || t.bodySize(t.f.Index) <= maxShortBytes
	}
	return choice != plan.InlineNever
}

// isWorthInlining reports whether the profile shows a call to be so frequent that it pays for the callee's bytes.
func (t *Translator) isWorthInlining(callee wasm.FuncIndex) bool {
	if f := &t.plan.Funcs[callee]; t.heat() < 1 || !f.MayInline || f.Counts == nil || f.Counts.Calls() == 0 {
		return false
	}
	return float32(t.bodySize(callee)) <= min(t.heat()*inlineBytesPerHeat, maxHotInlineBytes)
}

func (t *Translator) inlines(callee wasm.FuncIndex) bool {
	allowance, mostLocals := inlineAllowance, uint32(maxInlineLocals)
	if t.isWorthInlining(callee) {
		allowance, mostLocals = hotInlineAllowance, 4*maxInlineLocals
	} else if !t.suits(t.plan.Funcs[callee].Inline) {
		return false
	}
	if t.depth == maxInlineDepth || t.inlineBytes > allowance+2*t.bodySize(t.f.Index) {
		return false
	}
	for i := range t.depth + 1 {
		if t.calls[i].index == callee {
			return false
		}
	}
	r := &t.calls[t.depth+1].reader
	if r.ResetBody(t.plan.Module, callee) != nil {
		return false
	}
	locals := uint32(0)
	for _, run := range r.Locals {
		locals += run.Count
	}
	return locals <= mostLocals
}

func (t *Translator) inline(callee wasm.FuncIndex) error {
	site := t.origin
	t.f.Inlines = append(t.f.Inlines, frametable.Inline{Parent: site.Inline, Site: site.Offset, Callee: callee})
	t.origin = frametable.Origin{Offset: t.plan.Module.Body(callee).Start, Inline: frametable.InlineID(len(t.f.Inlines))}
	t.inlineBytes += t.bodySize(callee)
	t.depth++
	err := t.body(callee)
	t.depth--
	t.origin = site
	return err
}
