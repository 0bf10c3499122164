package translate

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/wasm"
)

// Fuel is paid in advance, as a forecast says. Translator.credit is what has been paid and not yet used. Each
// instruction uses some, and wherever that is not what the forecast wants, a charge makes up the difference.
// It is zero at every call, return and check, so the count is exact there. An inlined body has the charges and
// the checks that it would have on its own.

// beginFuel makes the forecast for the body that is about to be read.
func (t *Translator) beginFuel(a *activation, index wasm.FuncIndex) error {
	t.f.Meter.Charge(forecastByteBytes * t.bodySize(index))
	t.credit = 0
	return a.forecast.read(t.plan, &a.reader, index, t.f.Meter)
}

// meteredInstruction translates the n'th instruction of a body, with its charges and checks.
func (t *Translator) meteredInstruction(in *wasm.Instr, n int) error {
	a := &t.calls[t.depth]
	s := a.forecast.steps[n]
	if n == 0 {
		t.checkFuel(entryCost)
	}
	if t.block != ir.NoBlock {
		t.settle(s.advance)
		t.credit -= s.cost
		if s.flow == bulk {
			t.chargeLength(t.top(1)[0])
		}
		if s.checks {
			t.checkFuel(0)
		}
	}
	if err := t.instruction(in); err != nil {
		return err
	}
	switch s.flow {
	case opensBlock, opensIf:
		l := t.labelAt(0)
		l.credit, l.otherwiseCredit = a.forecast.scopes[s.scope].target.advance, t.credit
	case opensLoop:
		t.checkFuel(0)
	case closes:
		if len(t.labels) == a.label && t.block != ir.NoBlock && t.plan.Funcs[a.index].ChecksFuelAtEnd {
			t.checkFuel(0)
		}
	}
	return nil
}

// checkFuel pays, and traps if the fuel does not cover all that has run.
func (t *Translator) checkFuel(cost fuel) { t.emit(ir.Inst{Op: ir.OpPoll, Imm: int64(cost)}) }

// settle pays or refunds whatever makes the credit as given.
func (t *Translator) settle(credit fuel) {
	if credit != t.credit {
		t.emit(ir.Inst{Op: ir.OpCharge, Imm: int64(credit - t.credit)})
		// A group runs out of memory at its start, which must not be before a charge.
		t.credit, t.group.block = credit, ir.NoBlock
	}
}

func (t *Translator) chargeLength(length ir.Value) {
	if t.typeOf(length) == ir.I64 {
		most := t.f.Const(ir.I64, maxLength)
		length = t.emit(ir.Inst{Op: ir.OpSelect, Type: ir.I64, Args: [3]ir.Value{t.compare(ir.LtU, length, most), length, most}})
	}
	t.emit(ir.Inst{Op: ir.OpCharge, Args: [3]ir.Value{t.widen(length)}})
}

// toll returns a block that settles the credit for a branch to l, and then goes there.
func (t *Translator) toll(l *label) ir.Block {
	b := t.f.NewBlock()
	t.f.Append(b, ir.Inst{Op: ir.OpCharge, Imm: int64(l.credit - t.credit), Origin: t.origin})
	t.f.Append(b, ir.Inst{Op: ir.OpJump, Origin: t.origin})
	t.f.Connect(b, l.target)
	l.tolls = append(l.tolls, b)
	return b
}

// placeTolls lays out the tolls of a label that is ending. They go before its target, unless they would be in
// the way of code that falls into it.
func (t *Translator) placeTolls(l *label) {
	if t.block == ir.NoBlock && l.op != wasm.OpLoop {
		t.f.Layout = append(t.f.Layout, l.tolls...)
	} else {
		t.lateTolls = append(t.lateTolls, l.tolls...)
	}
}
