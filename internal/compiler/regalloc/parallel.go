package regalloc

import "github.com/pithwasm/pith/internal/compiler/scratch"

// sequencer orders moves that are meant to happen at once, so that none overwrites what another has
// yet to read. It takes linear time.
type sequencer struct {
	f      *Func
	places []moveEnds // by Loc; all zero between calls
	// spare is a slot for breaking cycles, made when first needed.
	spare Loc
}

type moveEnds struct {
	readers int32
	writer  int32 // one more than the index of the move that has yet to write here
}

func (s *sequencer) reset(f *Func) {
	s.f, s.spare = f, Constant
	s.places = scratch.Zeroed(s.places, maxRegs+len(f.Slots)+1)
}

// write appends the moves to the function's. Two with one destination must be the same.
func (s *sequencer) write(moves []Move) {
	for i, m := range moves {
		if m.From == m.To || s.places[m.To].writer != 0 {
			continue
		}
		s.places[m.To].writer = int32(i + 1)
		if m.From != Constant {
			s.places[m.From].readers++
		}
	}
	for _, m := range moves {
		s.unwind(moves, m.To)
	}
	// What is left is cycles.
	for _, m := range moves {
		if s.places[m.To].writer != 0 && !s.swapCycle(moves, m.To) {
			s.breakCycle(moves, m.To)
		}
	}
}

// unwind makes the move into a place that nothing still reads, then the one that this frees, and so on.
func (s *sequencer) unwind(moves []Move, to Loc) {
	for to != Constant && s.places[to].writer != 0 && s.places[to].readers == 0 {
		m := moves[s.places[to].writer-1]
		s.f.Moves = append(s.f.Moves, m)
		s.places[to].writer = 0
		to = m.From
		if to != Constant {
			s.places[to].readers--
		}
	}
}

// swapCycle does a cycle by exchanges, if it is all among registers that can be swapped.
func (s *sequencer) swapCycle(moves []Move, start Loc) bool {
	var size uint8
	for at := start; size == 0 || at != start; {
		m := &moves[s.places[at].writer-1]
		if !at.IsReg() || s.f.VRegs[m.V].Class != Int {
			return false
		}
		size, at = max(size, m.Size), m.From
	}
	for at := start; ; {
		m := moves[s.places[at].writer-1]
		s.places[at] = moveEnds{}
		if m.From == start {
			return true
		}
		m.Size, m.Swap = size, true
		s.f.Moves, at = append(s.f.Moves, m), m.From
	}
}

func (s *sequencer) breakCycle(moves []Move, to Loc) {
	if s.spare == Constant {
		s.spare = s.f.newSlot(16)
	}
	m := &moves[s.places[to].writer-1]
	from := m.From
	s.f.Moves = append(s.f.Moves, Move{From: from, To: s.spare, V: m.V, Size: m.Size})
	m.From = s.spare
	s.places[from].readers--
	s.places[s.spare].readers++
	s.unwind(moves, from)
}
