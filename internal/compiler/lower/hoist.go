package lower

import (
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// The allocator makes a constant again in each block that needs it. A target whose instructions take few
// constants asks for a copy instead, which is made before the loop and is a value like any other.

type hoister struct {
	// hoisted has, by block, the copies to make before its last instruction. It is stale unless hoisting is set.
	hoisted  scratch.Lists[ir.Block, hoistedConstant]
	hoisting bool
}

type hoistedConstant struct {
	constant, copy regalloc.VReg
	t              ir.Type
}

// maxHoisted is how many constants of each class one loop gets.
var maxHoisted = [...]int{regalloc.Int: 10, regalloc.Float: 20}

// Hoist returns a copy of a constant of type t that is made before the root's loop, or else the constant itself.
func (s *Selector) Hoist(nest *layout.Nest, t ir.Type, constant regalloc.VReg) regalloc.VReg {
	ahead, ok := nest.Ahead(s.current)
	if !ok {
		return constant
	}
	if !s.hoisting {
		s.hoisted.Reset(len(s.Source.Blocks))
		s.hoisting = true
	}
	room := maxHoisted[classOf(t)]
	for h := range s.hoisted.All(ahead) {
		if h.t == t && s.Out.Constants[h.constant] == s.Out.Constants[constant] {
			return h.copy
		}
		if classOf(h.t) == classOf(t) {
			room--
		}
	}
	if room == 0 {
		return constant
	}
	h := hoistedConstant{constant, s.newVReg(t), t}
	s.Out.VRegs[h.copy].Root = false
	s.hoisted.Push(ahead, h)
	return h.copy
}

// Block returns the block that the root is in.
func (s *Selector) Block() ir.Block { return s.current }

func (s *Selector) placeHoisted() {
	if !s.hoisting {
		return
	}
	for h := range s.hoisted.All(s.current) {
		s.rename(s.machine.Copy(h.t, h.constant), h.copy)
		s.finishRoot()
	}
}
