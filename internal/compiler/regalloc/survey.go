package regalloc

import (
	"math"

	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// surveyor makes the only walk over the instructions before the scan. It goes backwards, and so has seen all of a
// value's uses when it comes to the definition. Most values never leave their block, and it finishes with those: it gives
// them their range, their costs and the distances between their uses. Of the others it leaves a mention in each block.
type surveyor struct {
	surveys  []blockSurvey // by block
	mentions []mention
	trails   []trail // by VReg
	// met has the last operand of each value that the current block names.
	met     []int32
	repeats []repeat
	// tied has the instructions with an operand that is Tied or Near, last first.
	tied []InstID
}

type blockSurvey struct {
	length distance
	// The first mentions are its imports, which are defined elsewhere. The others are defined in it and live out of it.
	mentions Span
	imports  int32
	// calls counts those whose roots must be listed.
	calls int32
}

// mention is what a block does with a value that is live in others too.
type mention struct {
	v VReg
	// operand is the last to name it, whose next use is not in the block.
	operand int32
	// For an import: the distance to its first use, and where its last one ends.
	firstUse distance
	end      position
}

// mentionBytes is the memory of one.
const mentionBytes = 16

// trail is what the walk has seen of a value.
type trail struct {
	// inst is the earliest instruction to name it, or unseen. operand is where that does, and dist how far it is from its block's start.
	inst    InstID
	operand int32
	dist    distance
	// interval is its range in that block, whose start is set by the definition.
	interval
	// escapes is set if another block or an edge uses it.
	escapes, defined bool
}

const unseen InstID = math.MaxInt32

// repeat is an operand whose value an earlier one of its instruction has too.
type repeat struct{ operand, first int32 }

func (a *Allocator) resetSurvey() {
	f := a.f
	a.values, a.table = scratch.Zeroed(a.values, len(f.VRegs)), scratch.Zeroed(a.table, len(f.VRegs))
	a.trails, a.hasRoots = scratch.Zeroed(a.trails, len(f.VRegs)), false
	for i, info := range f.VRegs {
		v, w := &a.values[i], &a.table[i]
		v.web, v.entryDist, v.reg, v.constant, v.class = VReg(i), far, NoReg, info.Constant, info.Class
		w.size, w.hint, w.home = info.Size, NoReg, NoReg
		a.trails[i].inst = unseen
		if info.Root {
			a.hasRoots = true
		}
	}
	a.surveys = scratch.Zeroed(a.surveys, len(f.Blocks))
	a.mentions, a.repeats, a.tied = scratch.Emptied(a.mentions, len(f.Operands)/2), a.repeats[:0], a.tied[:0]
}

func (a *Allocator) importsOf(b BlockID) []mention {
	return a.mentions[a.surveys[b].mentions.Start:][:a.surveys[b].imports]
}

func (a *Allocator) survey(b BlockID) {
	f, block := a.f, &a.f.Blocks[b]
	succs := f.SuccsOf(b)
	for i := range succs {
		for _, arg := range f.ValuesIn(succs[i].Args) {
			a.trails[arg].escapes = true
		}
		if succs[i].To <= b {
			a.stale.Add(b)
		}
	}
	met := a.surveyInsts(b)
	start := readAt(block.First)
	for _, p := range f.ValuesIn(block.Params) {
		v, t := &a.values[p], &a.trails[p]
		if t.inst < block.End {
			v.entryDist = t.dist
		} else {
			t.escapes, t.end = t.escapes || t.inst != unseen, start+1
		}
		t.define(start, block)
		a.table[p].joined, v.defCost, v.def = true, block.Freq+a.sizeCost, block.First
	}
	a.leaveMentions(b, met)
}

// surveyInsts returns the last operand of each value that the instructions of b name.
func (a *Allocator) surveyInsts(b BlockID) []int32 {
	f, block, survey := a.f, &a.f.Blocks[b], &a.surveys[b]
	insts, each := f.Insts[block.First:block.End], block.Freq+a.sizeCost
	var now int64
	operands := 0
	for i := range insts {
		now += int64(insts[i].length())
		operands += insts[i].Operands.Len()
	}
	survey.length, a.met = clamp(now), scratch.Resized(a.met, operands)
	a.budget -= len(insts)
	met, defined := 0, 0
	for i := block.End - 1; i >= block.First; i-- {
		in := &f.Insts[i]
		now -= int64(in.length())
		if a.hasRoots && in.Call {
			survey.calls++
			a.budget -= met - defined // for listRoots
		}
		var freedoms Freedom
		for j := in.Operands.Start; j < in.Operands.End; j++ {
			op := &f.Operands[j]
			t, w := &a.trails[op.V], &a.table[op.V]
			a.met[met] = j
			if t.inst >= block.End {
				t.escapes = t.escapes || t.inst != unseen
				t.dist, t.end = never, 0
				met++
			}
			if t.inst == i {
				a.repeats = append(a.repeats, repeat{j, t.operand})
			} else {
				a.nextUses[j], t.inst, t.operand, t.dist = t.dist, i, j, clamp(now)
			}
			if op.Fixed != NoReg && !a.values[op.V].constant {
				w.addHint(op.Fixed, each)
			}
			if op.Role.IsUse() {
				w.uses, t.end, freedoms = w.uses+each, max(t.end, writeAt(i)+position(op.Role-Use)), freedoms|op.Freedom
				continue
			}
			t.end, defined = max(t.end, writeAt(i)+1), defined+1
			t.define(writeAt(i)-position(op.Role-Def), block)
			w.defs, a.values[op.V].defCost, a.values[op.V].def = each, each, i+1
		}
		if freedoms&(Tied|Near) != 0 {
			a.tied = append(a.tied, i)
		}
	}
	return a.met[:met]
}

// define completes the range of a value in its own block.
func (t *trail) define(start position, block *Block) {
	t.start, t.defined = start, true
	if t.escapes {
		t.end = readAt(block.End)
	}
}

func (a *Allocator) leaveMentions(b BlockID, met []int32) {
	survey, start, exports := &a.surveys[b], len(a.mentions), met[:0]
	for _, j := range met {
		v := a.f.Operands[j].V
		switch t := &a.trails[v]; {
		case t.defined && t.escapes:
			exports = append(exports, j)
		case !t.defined && !a.values[v].constant:
			a.mentions = append(a.mentions, mention{v, j, t.dist, t.end})
		}
	}
	survey.imports = int32(len(a.mentions) - start)
	for _, j := range exports {
		a.mentions = append(a.mentions, mention{v: a.f.Operands[j].V, operand: j})
	}
	survey.mentions = Span{int32(start), int32(len(a.mentions))}
	a.f.Meter.Charge(mentionBytes * survey.mentions.Len())
}
