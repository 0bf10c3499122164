package stubs

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// entrance writes the record of a function whose caller could not, and goes on to the function.
func (m *Maker) entrance(f wasm.FuncIndex) {
	r := m.plan.Funcs[f].Record
	field := func(offset int32) Operand { return m.sp.at(m.machine.FrameAtEntry + offset) }
	m.Move(4, field(abi.RecordOffset), number(int64(r.Offset)))
	if r.Func != 0 {
		m.Move(4, field(abi.RecordFunc), number(int64(r.Func)))
	}
	if r.Shape != 0 {
		m.copy(field(abi.RecordShape), number(int64(r.Shape)))
		p, offset := m.machine.Passing(), int32(-abi.StandardHeaderSize)
		for _, param := range m.plan.Module.FuncType(f).Params {
			offset -= image.RecordedSize(param.Kind)
			m.recordArgument(field(offset), &p, param)
		}
	}
	m.JumpTo(symbol(link.FuncSymbol(f)))
}

func (m *Maker) recordArgument(to Operand, p *lower.Passing, param wasm.ValType) {
	t := ir.TypeOf(param, m.plan.Module.Types)
	r, place := p.Next(t)
	from := register(r)
	if r == regalloc.NoReg {
		from = m.slot(place)
	}
	switch {
	case param.Kind == wasm.KindRef:
		m.NonZero(t.Size(), m.reference, from)
		m.Move(4, to, m.reference)
	case r == regalloc.NoReg:
		m.copyBytes(t.Size(), to, from)
	default:
		m.Move(t.Size(), to, from)
	}
}
