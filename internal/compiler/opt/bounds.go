package opt

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// bounds proves that accesses to memory cannot trap. A memory never shrinks, so an access is safe
// if one that dominates it reached as far from the same address, or if its address is a constant
// within the memory's least size. A safe access needs no site in the frame table, and a safe load
// may be moved past other traps or dropped.
type bounds struct {
	minMemory uint64
	reach     []uint32 // by address: how many bytes from it are known to exist
	undo      []shorterReach
}

type shorterReach struct {
	in      ir.Block
	address ir.Value
	reach   uint32
}

func (p *bounds) reset(values int, minMemory uint64) {
	p.minMemory, p.reach, p.undo = minMemory, scratch.Zeroed(p.reach, values), p.undo[:0]
}

// enter forgets what was learnt in blocks that do not dominate b.
func (p *bounds) enter(dom *ir.Dominators, b ir.Block) {
	for n := len(p.undo); n > 0 && !dom.Dominates(p.undo[n-1].in, b); n-- {
		p.reach[p.undo[n-1].address] = p.undo[n-1].reach
		p.undo = p.undo[:n-1]
	}
}

func (p *bounds) check(f *ir.Func, b ir.Block, in *ir.Inst) {
	address, reach := in.Args[0], in.Offset()+uint32(in.Aux)
	for len(p.reach) <= int(address) {
		p.reach = append(p.reach, 0)
	}
	c, constant := f.IntConst(address)
	constant = constant && in.Region() == f.Primary
	if reach <= p.reach[address] || constant && uint64(uint32(c))+uint64(reach) <= p.minMemory {
		in.Flags |= ir.Safe
		return
	}
	p.undo = append(p.undo, shorterReach{b, address, p.reach[address]})
	p.reach[address] = reach
}

// foldOffset makes a constant that is added to an address part of the access's offset, if the sum cannot wrap: because an access
// has reached farther from there, or because the other term is small. Accesses to one object then share an address, and its reach.
func (s *simplifier) foldOffset(in *ir.Inst) {
	base, c, ok := s.constantOperand(in.Args[0], ir.OpAdd)
	if !ok || c < 0 || in.Region() != s.f.Primary || in.IsAtomic() || int64(in.Offset())+c+int64(in.Aux) > abi.MemoryGuard {
		return
	}
	if int(base) < len(s.bounds.reach) && c < int64(s.bounds.reach[base]) || s.width(base) < 32 {
		in.Args[0], in.Imm = base, in.Imm+c
		s.growUses()
		s.uses[base]++
	}
}
