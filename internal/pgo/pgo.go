// Package pgo has the counts that guide a build: where a function is counted, the file that holds the counts, and
// how they are matched with a module that may have changed since. It knows no target and no IR.
//
// A function's counters are numbered in the order of its instructions, whether those can be reached or not:
//
//	0                       its calls
//	if, br_if, br_on_*      how often it ran, and how often it went on to the next instruction
//	br_table                one for each label, the default last. The first of several equal ones counts for all.
//
// Its call_indirect instructions are numbered likewise, and each has its most frequent callees.
package pgo

import (
	"github.com/pithwasm/pith/internal/wasm"
)

// A Place is where an instruction is in the numbering.
type Place struct{ Counter, Indirect uint32 }

// Start returns the place of a function's first instruction.
func Start() Place { return Place{Counter: 1} }

// Forks reports whether op either goes on to the next instruction or branches.
func Forks(op wasm.Opcode) bool {
	switch op {
	case wasm.OpIf, wasm.OpBrIf, wasm.OpBrOnNull, wasm.OpBrOnNonNull, wasm.OpBrOnCast, wasm.OpBrOnCastFail:
		return true
	}
	return false
}

// Pass moves from the place of an instruction to that of the next.
func (p *Place) Pass(in *wasm.Instr) {
	switch {
	case Forks(in.Op):
		p.Counter += 2
	case in.Op == wasm.OpBrTable:
		p.Counter += uint32(len(in.Targets)) + 1
	case in.Op == wasm.OpCallIndirect:
		p.Indirect++
	}
}

// Counts is what is known of one function.
type Counts struct {
	// Counters is empty if the function never ran.
	Counters []uint64
	// Callees are by rising Site.
	Callees []Callee
}

// Calls returns how often the function was called.
func (c *Counts) Calls() uint64 {
	if len(c.Counters) == 0 {
		return 0
	}
	return c.Counters[0]
}

// A Callee is a function that a call_indirect has called at least Count times.
type Callee struct {
	Site  uint32
	Func  wasm.FuncIndex
	Count uint64
}
