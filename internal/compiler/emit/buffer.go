package emit

import (
	"slices"

	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// Buffer collects the machine code of one function or stub.
//
// Jumps to labels take no room in Code: they wait in a list until Finish knows how far each goes.
// So a place in the code is a Mark, which also counts the jumps before it, and has an offset only
// once the jumps have their sizes.
type Buffer struct {
	// Code is where a target appends all instructions but jumps.
	Code   []byte
	jumps  []Jump
	placed []Jump // those that the finished code has
	relays []relay
	// These are for sorting relays.
	spareRelays []relay
	places      []int32
	labels      []Mark
	relocs      []pendingReloc
	// growth has, by a count of jumps, the bytes that so many take.
	growth []uint32

	constants []link.Constant
	// lastBound is where a label was bound last.
	lastBound Mark
	joins     int
}

// Mark is a place in a Buffer.
type Mark struct{ bytes, jumps uint32 }

// Label is what a jump goes to.
type Label int32

// Cond is the condition of a jump, in a target's own numbering but for two rules: the lowest bit
// negates it, and the two highest choose among Encoding.Jumps.
type Cond uint16

// JumpClass is the unit of those two bits, and Always makes a jump unconditional.
const (
	JumpClass Cond = 1 << 14
	Always         = JumpClass
)

// Negated returns the condition that holds when c does not.
func (c Cond) Negated() Cond { return c ^ 1 }

// Jump is a jump to a label. Once the code is finished, it takes the Size bytes from At, and the
// label is Distance bytes from their end.
type Jump struct {
	At       uint32
	Distance int32
	target   Label
	Cond     Cond
	Size     uint8
	role     jumpRole
	// drops is how many bytes of Buffer.Code, from At, it takes the place of.
	drops uint8
}

type jumpRole uint8

const (
	taken jumpRole = iota
	// padding is the room before a loop that ends at the label.
	padding
	// vanished takes no room, since nothing leads to it.
	vanished
)

// JumpSize says how long the jumps of one class are. A short one covers the distances from Min to Max,
// and a long one any within a function.
type JumpSize struct {
	Short, Long uint8
	Min, Max    int32
}

// Encoding describes a target's jumps.
type Encoding struct {
	Jumps [4]JumpSize
	// WriteJumps encodes each jump in the gap that has been left for it.
	WriteJumps func(code []byte, jumps []Jump)
	// Pad fills a gap with instructions that do nothing. It is nil if loops are not aligned.
	Pad    func(gap []byte)
	Tables TableFormat
}

type pendingReloc struct {
	at   Mark
	to   link.Symbol
	kind link.RelocKind
}

// Reset empties the buffer.
func (b *Buffer) Reset() {
	b.Code, b.jumps, b.labels, b.lastBound, b.joins = b.Code[:0], b.jumps[:0], b.labels[:0], Mark{}, b.joins+1
	b.relocs, b.constants, b.relays = b.relocs[:0], b.constants[:0], b.relays[:0]
}

// Here returns the end of the code so far.
func (b *Buffer) Here() Mark { return Mark{uint32(len(b.Code)), uint32(len(b.jumps))} }

// NewLabel returns a label that the caller binds.
func (b *Buffer) NewLabel() Label {
	b.labels = append(b.labels, Mark{})
	return Label(len(b.labels) - 1)
}

// Bind puts l at the end of the code so far.
func (b *Buffer) Bind(l Label) { b.labels[l], b.lastBound, b.joins = b.Here(), b.Here(), b.joins+1 }

// Joins returns a number that changes at each place that control can reach other than from the code before it.
func (b *Buffer) Joins() int { return b.joins }

// LabelHere returns a label for a jump back to this place.
func (b *Buffer) LabelHere() Label {
	l := b.NewLabel()
	b.Bind(l)
	return l
}

// Jump adds a jump to a label, taken if cc holds.
func (b *Buffer) Jump(cc Cond, target Label) {
	b.jumps = append(b.jumps, Jump{At: uint32(len(b.Code)), target: target, Cond: cc})
}

// JumpAhead jumps to a new label, which the caller binds.
func (b *Buffer) JumpAhead(cc Cond) Label {
	l := b.NewLabel()
	b.Jump(cc, l)
	return l
}

// Relocate notes that the field which is encoded next depends on where a symbol goes.
func (b *Buffer) Relocate(kind link.RelocKind, to link.Symbol) {
	b.relocs = append(b.relocs, pendingReloc{b.Here(), to, kind})
}

// Constant returns a symbol for c.
func (b *Buffer) Constant(c link.Constant) link.Symbol {
	// The linker finds the repeats that are farther apart.
	const window = 16
	first := max(len(b.constants)-window, 0)
	i := slices.Index(b.constants[first:], c)
	if i < 0 {
		i = len(b.constants) - first
		b.constants = append(b.constants, c)
	}
	return link.OwnConstant.Symbol(uint32(first + i))
}

// Offset returns where m is in the finished code.
func (b *Buffer) Offset(m Mark) uint32 {
	if int(m.jumps) < len(b.jumps) {
		m.bytes = min(m.bytes, b.jumps[m.jumps].At) // It may be among the bytes that the jump drops.
	}
	return m.bytes + b.growth[m.jumps]
}

// endOf returns where the i'th jump ends in the finished code.
func (b *Buffer) endOf(i int) uint32 { return b.jumps[i].At + b.growth[i] + uint32(b.jumps[i].Size) }

// LabelOffset returns where l is in the finished code.
func (b *Buffer) LabelOffset(l Label) uint32 { return b.Offset(b.labels[l]) }

// MaxRelaxations bounds the rounds in which jumps are sized. Each jump that grows can push another out of reach,
// so a contrived chain would take a round a jump; after these, a margin makes sure of an end.
const MaxRelaxations = 12

// relax starts with every jump short, and lengthens those that cannot reach until all can.
func (b *Buffer) relax(sizes *[4]JumpSize) (hasPadding bool) {
	for i := range b.jumps {
		j := &b.jumps[i]
		switch j.role {
		case taken:
			j.Size = sizes[j.Cond/JumpClass].Short
		case padding:
			j.Size, hasPadding = maxPadding, true
		}
	}
	b.growth = scratch.Resized(b.growth, len(b.jumps)+1)
	b.growth[0] = 0
	for round, grew := 0, true; grew; round++ {
		for i, j := range b.jumps {
			b.growth[i+1] = b.growth[i] + uint32(j.Size) - uint32(j.drops)
		}
		margin := int64(1)
		if round == MaxRelaxations {
			margin = mostGrowth(sizes) // as if all between were short jumps about to grow
		}
		grew = false
		for i := range b.jumps {
			j := b.measure(i)
			size, reach := &sizes[j.Cond/JumpClass], margin*int64(j.Distance)
			if j.Size != size.Long && (reach < int64(size.Min) || reach > int64(size.Max)) && j.role == taken {
				j.Size, grew = size.Long, true
			}
		}
	}
	return hasPadding
}

// measure sets the distance of the i'th jump.
func (b *Buffer) measure(i int) *Jump {
	j := &b.jumps[i]
	j.Distance = int32(b.LabelOffset(j.target) - b.Offset(Mark{j.At + uint32(j.drops), uint32(i + 1)}))
	return j
}

// mostGrowth returns the most times that a jump is longer than a short one, rounded up.
func mostGrowth(sizes *[4]JumpSize) (times int64) {
	for _, size := range sizes {
		if size.Short > 0 {
			times = max(times, int64((size.Long+size.Short-1)/size.Short))
		}
	}
	return times
}

// Finish sizes the jumps, and returns the code in memory of its own.
func (b *Buffer) Finish(encoding *Encoding) link.Code {
	hasPadding := b.relax(&encoding.Jumps)
	if b.useRelays(&encoding.Jumps) {
		b.relax(&encoding.Jumps)
	}
	aligned := hasPadding && b.trimPadding()
	out, done := make([]byte, b.Offset(b.Here())), uint32(0)
	b.placed = b.placed[:0]
	for i, j := range b.jumps {
		copy(out[done+b.growth[i]:], b.Code[done:j.At])
		done, j.At = j.At+uint32(j.drops), j.At+b.growth[i]
		switch j.role {
		case taken:
			b.placed = append(b.placed, j)
		case padding:
			encoding.Pad(out[j.At:][:j.Size])
		}
	}
	copy(out[done+b.growth[len(b.jumps)]:], b.Code[done:])
	encoding.WriteJumps(out, b.placed)
	code := link.Code{Bytes: out, Aligned: aligned, Relocs: make([]link.Reloc, len(b.relocs))}
	for i, r := range b.relocs {
		code.Relocs[i] = link.Reloc{To: r.to, At: b.Offset(r.at), Kind: r.kind}
	}
	code.Constants = append(code.Constants, b.constants...)
	return code
}
