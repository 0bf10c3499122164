package main

// A fault replaces the one occurrence of old in a file of internal/compiler.
type fault struct{ name, file, old, new string }

// faults are mistakes that a compiler's author could make, and that leave most programs right.
var faults = []fault{
	{"address-does-not-wrap", "target/amd64/select_memory.go",
		"return s.addressOfSum(inLinear32, s.matchSum(in))", "return s.addressOfSum(inLinear, s.matchSum(in))"},
	{"load-passes-a-trap", "lower/absorb.go",
		", in.CanTrap() && load.accesses+1 != root.accesses:", ":"},
	{"absorbed-load-loses-its-offset", "target/amd64/build.go",
		"s.Last().Origin = b.origin", ""},
	{"other-address-cannot-alias", "opt/forward.go",
		"e.base == other.base && ", "e.base != other.base || "},
	{"first-access-proves-all", "opt/bounds.go",
		"reach <= p.reach[address] ||", "0 < p.reach[address] ||"},
	{"dispatch-value-is-lost", "opt/dispatch.go",
		"return o.uses[v] == 1", "return o.uses[v] >= 1"},
	{"truth-is-inverted", "opt/truth.go",
		"if cond == ir.Eq {", "if cond == ir.Eq && len(data.Preds) != 2 {"},
	{"inlined-locals-keep-values", "translate/translate.go",
		"if t.depth > 0 {", "if t.depth > 1 {"},
	{"wrong-kind-of-trap", "translate/call.go",
		"t.trapIf(t.isZero(ref), abi.TrapNullElement)", "t.trapIf(t.isZero(ref), abi.TrapSignature)"},
	{"zero-clobbers-flags", "target/amd64/emit_move.go",
		" && !e.flagsLive:", ":"},
	{"swap-drops-upper-half", "target/amd64/emit_move.go",
		"e.exchange(from, to, m.Size)", "e.exchange(from, to, 4)"},
	{"byte-shift-leaks", "target/amd64/select_vector_integer.go",
		"s.each(l, math.MaxUint8>>n)", "s.each(l, math.MaxUint8>>(n-1))"},
	{"argument-not-stored-for-handler", "regalloc/scan.go",
		"a.clean(a.values[arg].reg)", "_ = arg"},
	{"handler-saves-too-little", "emit/frame.go",
		"fr.Saved = c.CalleeSaved | c.Context.Set()", "fr.Saved |= c.Context.Set()"},
	{"third-root-is-not-listed", "emit/safepoint.go",
		"slices.Sort(s.Roots)", "slices.Sort(s.Roots); s.Roots = s.Roots[:min(len(s.Roots), 2)]"},
	{"record-is-stale-at-a-join", "instrument/record_offsets.go",
		"met := o.atStart[to].meet(atEnd); met != o.atStart[to]", "met := o.atStart[to].meet(atEnd); !o.atStart[to].reached"},
}
