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
	// callsBefore is by instruction.
	callsBefore []int32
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
	// readable is the first instruction that can read it.
	readable InstID
	// latest is the last instruction to name it, or unseen if an edge does. It escapes unless that is in its own block.
	latest InstID
	// def is the cost of its definition, once that has been seen, and uses that of its uses.
	def, uses cost
}

func (t *trail) isDefined() bool { return t.def != 0 }

const unseen InstID = math.MaxInt32

// repeat is an operand whose value an earlier one of its instruction has too.
type repeat struct{ operand, first int32 }

func (a *Allocator) resetSurvey() {
	f := a.f
	values, table, trails := scratch.Zeroed(a.values, len(f.VRegs)), scratch.Zeroed(a.table, len(f.VRegs)), scratch.Zeroed(a.trails, len(f.VRegs))
	a.values, a.table, a.trails, a.hasRoots = values, table, trails, false
	for i, info := range f.VRegs {
		v, w := &values[i], &table[i]
		v.web, v.entryDist, v.reg, v.constant, v.class = VReg(i), far, NoReg, info.Constant, info.Class
		w.size, w.hint, w.home = info.Size, NoReg, NoReg
		trails[i].inst = unseen
		if info.Root {
			a.hasRoots = true
		}
	}
	callsBefore, calls := scratch.Resized(a.callsBefore, len(f.Insts)+1), int32(0)
	for i := range f.Insts {
		callsBefore[i] = calls
		if f.Insts[i].Call {
			calls++
		}
	}
	a.callsBefore, callsBefore[len(f.Insts)] = callsBefore, calls
	a.surveys, a.met = scratch.Zeroed(a.surveys, len(f.Blocks)), scratch.Resized(a.met, len(f.VRegs))
	a.mentions, a.repeats, a.tied = scratch.Emptied(a.mentions, len(f.Operands)/2), a.repeats[:0], a.tied[:0]
}

func (a *Allocator) callsIn(b *Block) int32 { return a.callsBefore[b.End] - a.callsBefore[b.First] }

func (a *Allocator) importsOf(b BlockID) []mention {
	return a.mentions[a.surveys[b].mentions.Start:][:a.surveys[b].imports]
}

func (a *Allocator) survey(b BlockID) {
	f, block := a.f, &a.f.Blocks[b]
	succs := f.SuccsOf(b)
	for i := range succs {
		for _, arg := range f.ValuesIn(succs[i].Args) {
			a.trails[arg].latest = unseen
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
			t.end = start + 1
		}
		t.define(start, block.End, block.Freq+a.sizeCost)
		a.table[p].joined = true
	}
	a.leaveMentions(b, met)
}

// surveyInsts returns the last operand of each value that the instructions of b name.
func (a *Allocator) surveyInsts(b BlockID) []int32 {
	f, block, survey := a.f, &a.f.Blocks[b], &a.surveys[b]
	first, end, each := block.First, block.End, block.Freq+a.sizeCost
	now := int64(end-first) + int64(a.callsIn(block))*int64(afterCall-1)
	survey.length = clamp(now)
	a.budget -= int(end - first)
	trails, met := a.trails, 0
	for i := end - 1; i >= first; i-- {
		in := &f.Insts[i]
		now -= int64(in.length())
		start, here, freedoms := in.Operands.Start, clamp(now), Freedom(0)
		ops, next := f.Operands[start:in.Operands.End], a.nextUses[start:in.Operands.End]
		for j := range ops {
			op, t := &ops[j], &trails[ops[j].V]
			dist, last := t.dist, t.end
			a.met[met] = start + int32(j)
			if t.inst >= end {
				dist, last = never, 0
				met++
			}
			if t.inst == i {
				a.repeats = append(a.repeats, repeat{start + int32(j), t.operand})
			} else {
				next[j], t.inst, t.operand, t.dist, t.latest = dist, i, start+int32(j), here, max(t.latest, i)
			}
			if op.Role.IsUse() {
				t.uses, t.end, freedoms = t.uses+each, max(last, writeAt(i)+position(op.Role-Use)), freedoms|op.Freedom
			} else {
				t.end = max(last, writeAt(i)+1)
				t.define(writeAt(i)-position(op.Role-Def), end, each)
			}
		}
		if freedoms&(Tied|Near) != 0 {
			a.tied = append(a.tied, i)
		}
		if in.Clobbers != 0 {
			a.addHints(ops, each)
		}
	}
	return a.met[:met]
}

func (a *Allocator) addHints(ops []Operand, each cost) {
	for j := range ops {
		if op := &ops[j]; op.Fixed != NoReg && !a.values[op.V].constant {
			a.table[op.V].addHint(op.Fixed, each)
		}
	}
}

// define completes the range of a value in its own block, which stops at end.
func (t *trail) define(start position, end InstID, c cost) {
	t.start, t.def, t.readable = start, c, InstID(start+1)/2
	if t.latest >= end {
		t.end = readAt(end)
	}
}

func (a *Allocator) leaveMentions(b BlockID, met []int32) {
	operands, trails, mentions, end := a.f.Operands, a.trails, a.mentions, a.f.Blocks[b].End
	survey, start, exports := &a.surveys[b], len(mentions), 0
	for _, j := range met {
		v := operands[j].V
		switch t := &trails[v]; {
		case t.isDefined():
			met[exports] = j
			if t.latest >= end {
				exports++
			}
		case !a.values[v].constant:
			mentions = append(mentions, mention{v, j, t.dist, t.end})
		}
	}
	survey.imports = int32(len(mentions) - start)
	for _, j := range met[:exports] {
		mentions = append(mentions, mention{v: operands[j].V, operand: j})
	}
	a.mentions, survey.mentions = mentions, Span{int32(start), int32(len(mentions))}
	a.f.Meter.Charge(mentionBytes * survey.mentions.Len())
}
