package amd64

import (
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/wasm"
)

// reg is a register. Its low four bits are its number in an instruction.
type reg = regalloc.Reg

const (
	rax reg = iota
	rcx
	rdx
	rbx
	rsp
	rbp
	rsi
	rdi
	r8
	r9
	r10
	r11
	r12
	r13
	r14
	r15
	xmm0
	xmm1
	xmm2
	xmm3

	noReg = regalloc.NoReg

	contextReg   reg = x86.Context
	referenceReg reg = x86.Reference
	// scratchXMM is never allocated. It carries moves between slots, and is the operand that scalar
	// instructions take their unused lanes from.
	scratchXMM = xmm0 + 15
)

const (
	integerRegs regalloc.RegSet = (1<<16 - 1) &^ (1<<rsp | 1<<rbp | 1<<contextReg)
	vectorRegs  regalloc.RegSet = 1<<scratchXMM - 1<<xmm0
	calleeSaved regalloc.RegSet = 1<<rbx | 1<<rsi | 1<<rdi | 1<<r12 | 1<<r13 | 1<<r14
	callerSaved                 = (integerRegs | vectorRegs) &^ calleeSaved
)

var machine = regalloc.Machine{
	Allocatable: [...]regalloc.RegSet{regalloc.Int: integerRegs, regalloc.Float: vectorRegs},
	CalleeSaved: calleeSaved,
}

var integerArgs = [...]reg{rax, rdx, rcx, r8, r9, r10}

const vectorArgs = 8

// passing hands out the places of a list of arguments, or of results, in order.
type passing struct {
	integers, vectors reg
	overflow          int32
}

// next returns a register, or noReg and a place in the context.
func (p *passing) next(t ir.Type) (reg, address) {
	switch {
	case t.InVectorRegister() && p.vectors < vectorArgs:
		p.vectors++
		return xmm0 + p.vectors - 1, address{}
	case !t.InVectorRegister() && int(p.integers) < len(integerArgs):
		p.integers++
		return integerArgs[p.integers-1], address{}
	}
	p.overflow += int32(t.Size())
	return noReg, address{space: inContext, disp: -p.overflow}
}

// ContextScratch returns the bytes below the context that calls in m may use.
func ContextScratch(m *wasm.Module) uint32 {
	var most int32
	for i := range m.Types {
		for _, list := range [][]wasm.ValType{m.Types[i].Func.Params, m.Types[i].Func.Results} {
			var p passing
			if len(m.Tags) > 0 {
				p.next(ir.I64) // a throw passes the tag before its values
			}
			for _, t := range list {
				p.next(ir.TypeOf(t, m.Types))
			}
			most = max(most, p.overflow)
		}
	}
	return uint32(most)
}
