package translate

import (
	"math"
	"slices"

	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/wasm"
)

// A forecast chooses how much fuel has been paid in advance at each instruction of a body: the cost of the
// likeliest path from there to the next place where the count must be exact, which is a call, a loop or a way
// out. Code on that path then needs no charge, and any other edge makes up the difference.
//
// The count is right whatever the forecast. But a trap forfeits the advance, so it must depend on nothing but the
// module, and is never negative. It takes one walk forwards, to match branches with labels, and one backwards.
type forecast struct {
	steps  []step
	scopes []scope
	open   []int32
}

// The memory that each byte of a body may take in a forecast.
const forecastByteBytes = 32

// step is an instruction.
type step struct {
	tariff
	advance fuel
	// scope is the one that it opens, divides, closes or branches to.
	scope int32
}

// scope is a block, loop, if or try, or the body.
type scope struct {
	// target is the outlook of a branch to it, and otherwise that of an if whose condition is false.
	target, otherwise outlook
	// loops counts those that it is in, itself included.
	loops int32
	// arrivals counts the ways to its target.
	arrivals      int32
	isLoop, split bool
}

// outlook is what lies ahead of a place.
type outlook struct {
	advance fuel
	// loops is the depth of the innermost loop that may go round again, or doomed.
	loops int32
}

// doomed is for a place that leads only to a trap or an exception.
const doomed = -1

// read makes the forecast for a body.
func (c *forecast) read(p *plan.Plan, r *wasm.Reader, index wasm.FuncIndex, meter *budget.Meter) error {
	if err := r.ResetBody(p.Module, index); err != nil {
		return err
	}
	c.steps, c.scopes, c.open = c.steps[:0], append(c.scopes[:0], scope{}), append(c.open[:0], 0)
	for length, falls := uint64(math.MaxUint64), true; r.More(); {
		meter.Poll()
		in, err := r.Next()
		if err != nil {
			return err
		}
		s := step{tariff: tariffOf(p, in)}
		if s.flow == bulk && length <= maxShortLength {
			s.tariff = tariff{cost: s.cost + fuel(length)}
		}
		s.scope = c.scopeOf(in, s.flow, falls)
		c.steps = append(c.steps, s)
		length, falls = math.MaxUint64, s.flow != jumps && s.flow != leaves && s.flow != fails
		if in.Op == wasm.OpI32Const || in.Op == wasm.OpI64Const {
			length = in.Imm
		}
	}
	c.lookAhead()
	return nil
}

// scopeOf keeps track of the open scopes. falls says whether the last instruction can go on to this one.
func (c *forecast) scopeOf(in *wasm.Instr, f flow, falls bool) int32 {
	last := len(c.open) - 1
	id := c.open[last]
	switch f {
	case opensBlock, opensIf:
		return c.begin(scope{loops: c.scopes[id].loops})
	case opensLoop:
		loops := c.scopes[id].loops + 1
		return c.begin(scope{target: outlook{loops: loops}, loops: loops, arrivals: 1, isLoop: true})
	case startsArm, closes:
		if falls {
			c.scopes[id].arrivals++
		}
		if f == closes {
			c.open = c.open[:last]
		}
	case jumps, forks:
		id = c.open[last-int(in.Index)]
		c.scopes[id].arrivals++
	}
	return id
}

func (c *forecast) begin(s scope) int32 {
	id := int32(len(c.scopes))
	c.scopes, c.open = append(c.scopes, s), append(c.open, id)
	return id
}

func (c *forecast) lookAhead() {
	var next outlook
	for i := range slices.Backward(c.steps) {
		s := &c.steps[i]
		switch scope := &c.scopes[s.scope]; s.flow {
		case closes:
			if !scope.isLoop {
				scope.target, scope.otherwise = next, next
			}
		case startsArm:
			scope.otherwise, scope.split, next = next, true, scope.target
		case opensIf:
			next = likelier(next, scope.otherwise, !scope.split && scope.arrivals > 0)
		case opensLoop:
			next = outlook{loops: scope.loops - 1}
		case jumps:
			next = scope.target
		case forks:
			next = likelier(next, scope.target, scope.arrivals > 1)
		case calls, bulk:
			next.advance = 0
		case leaves:
			next = outlook{}
		case fails:
			next = outlook{loops: doomed}
		}
		next.advance += s.cost
		s.advance = next.advance
	}
}

// likelier chooses the side of a branch that gets no charge. A charge on the way to a target that is shared
// needs a block and a jump of its own, which only a rare edge can afford.
func likelier(onward, taken outlook, shared bool) outlook {
	switch {
	case onward.loops > taken.loops:
		return onward
	case onward.loops < taken.loops, shared, onward.advance < taken.advance:
		return taken
	}
	return onward
}
