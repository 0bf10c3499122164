// Package regalloc assigns registers and stack slots to a function in SSA form. It sees operands,
// constraints and clobbers, and knows no target.
//
// It plans with the whole function in view, and then decides in one forward scan:
//
//  1. One walk over the instructions notes what each block does with values (survey.go). From that, liveness gives the
//     values that are live into each block, with the distance to each one's next use (liveness.go), and then
//     their ranges (range.go).
//  2. Values that a block parameter or a two-address instruction joins, and that are never live at
//     once, form a web (web.go).
//  3. Webs get a home register in order of what they gain by it, those that live across calls first.
//     Homes never overlap, so where pressure is low no moves are left at all (home.go).
//  4. The scan walks the blocks with predecessors first, and keeps each value in its home where it
//     can. A value without one borrows the register that is claimed last, and gives way to others by
//     the distance to its next use, which is what splits live ranges (scan.go, choose.go). Where paths
//     meet, and at loop headers, it chooses which values are resident (join.go).
//  5. A value that leaves its register is stored either where it leaves or once where it is defined,
//     whichever runs less often. Edges get the moves that their two ends disagree on (edge.go), and
//     webs that are never live at once share a slot (slot.go). Each call lists those of the references that live across it (roots.go).
//
// Invariants of the scan: a live value is in at most one register. If it is in none, or its register
// is not dirty, its web's slot holds it. A constant is never live: it is made again when needed.
//
// The cost is the sum of the sizes of the live sets, which a budget bounds, plus a sort of the webs. [Check] verifies a
// result without sharing any of this.
package regalloc

import "github.com/pithwasm/pith/internal/compiler/scratch"

// Allocator holds the algorithm's scratch memory. One is reused for many functions.
type Allocator struct {
	machine  *Machine
	f        *Func
	preds    scratch.Lists[BlockID, EdgeID]
	values   []value // by VReg
	sizeCost cost

	surveyor
	liveness
	ranger
	webs
	homes
	scanner
	joiner
	resolver
	rootLister
}

// value is what the allocator knows of a VReg.
type value struct {
	// web names its web. While webs are being joined, it is only the parent in a union-find forest.
	web VReg
	// entryDist is, for a parameter, the distance to its first use.
	entryDist distance
	// defCost and lazyCost are what it costs to store it where it is defined, and wherever it
	// leaves its register.
	defCost, lazyCost cost

	// During the scan.
	reg, home Reg // the latter is its web's
	constant  bool
	class     Class
	nextUse   distance
	liveIn    BlockID // one more than the block that is being entered, if it is live there
}

// cost weighs an instruction by how often it runs and by the bytes that it takes.
type cost = float32

// The cost of an instruction that never runs. One that runs once a call costs one more.
const (
	sizeCostForSpeed cost = 0.5
	sizeCostForSize  cost = 2
)

// New returns an Allocator for a machine.
func New(m *Machine) *Allocator {
	return &Allocator{machine: m}
}

// Allocate fills in the results in f. It gives up, and reports false, if liveness and the lists of roots take more steps
// than budget.
func (a *Allocator) Allocate(f *Func, budget int) bool {
	a.sizeCost = sizeCostForSpeed
	if f.Small {
		a.sizeCost = sizeCostForSize
	}
	a.f, a.budget = f, budget
	a.preds.Reset(len(f.Blocks))
	for i := range f.Edges {
		a.preds.Push(f.Edges[i].To, EdgeID(i))
	}
	a.resetSurvey()
	if !a.computeLiveness() {
		return false
	}
	a.findRanges()
	a.buildWebs()
	if !a.listRoots() {
		return false
	}
	a.assignHomes()
	a.resetJoins()
	a.scan()
	// The first scan shows which values a loop has no room for.
	if a.evictFromLoops() {
		a.scan()
	}
	a.planEdges()
	a.assignSlots()
	a.writeMoves()
	if len(a.machine.Shortest[Int]) > 0 {
		a.rename()
	}
	return true
}
