package link

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
)

// A call that cannot reach its target goes to a veneer, which is a jump that can. Veneers lie in islands between
// pieces of code. An image in which all calls reach has none.
//
// The pieces are divided, in order, into groups, each with an island at its end. A group is as long as it can
// be for its first byte to reach the end of an island that has a veneer for every target of the group. That
// layout is right, and stays so if veneers whose calls all reach without them are dropped, since no distance
// grows. A few rounds of that leave hardly any spare veneer. Each takes time in proportion to the relocations.

// Veneer describes the veneers of a target whose calls do not reach all of an image.
type Veneer struct {
	// For is the relative field that needs them. Its symbols are code, and it has no addend.
	For RelocKind
	// Bytes start with a field of the given kind, which reaches everything.
	Bytes string
	Kind  RelocKind
}

// An island follows the last of the pieces that use it.
type island struct {
	group []*piece
	// targets has one for each veneer, in order.
	targets []*piece
	start   uint32
}

// islandMark is what a target knows of the island that is being worked on.
type islandMark struct {
	// visit is the linker's, if that island has a veneer for it.
	visit uint32
	at    uint32
}

const (
	shrinkRounds = 4
	// veneerBytes is the memory that it takes to consider a veneer.
	veneerBytes = 16
)

// placeVeneers lays the code out again with islands, if a call needs one.
func (l *linker) placeVeneers() {
	v := l.Format.Veneer
	if v == nil {
		return
	}
	field := &l.Format.Fields[v.For]
	if int64(l.size) <= min(field.Max, -field.Min) || len(l.targetsOf(l.pieces, nil, l.isFar)) == 0 {
		return
	}
	l.makeGroups(field.Max)
	l.placeCode()
	for range shrinkRounds {
		for _, is := range l.islands {
			is.targets = l.targetsOf(is.group, is.targets[:0], l.isFar)
		}
		before := l.size
		if l.placeCode(); l.size == before {
			break
		}
	}
	for _, is := range l.islands {
		slices.SortStableFunc(is.targets, func(p, q *piece) int { return int(veneerKind(p)) - int(veneerKind(q)) })
	}
}

func (l *linker) isFar(from *piece, r Reloc, to *piece) bool {
	return !l.Format.Fields[r.Kind].holds(int64(to.start) - int64(from.start) - int64(r.At))
}

func always(*piece, Reloc, *piece) bool { return true }

// targetsOf returns those targets of a group's calls for which one call is wanted, without repeats. It reuses room.
func (l *linker) targetsOf(group, room []*piece, wanted func(*piece, Reloc, *piece) bool) []*piece {
	l.visit++
	for _, p := range group {
		room = l.appendTargets(room, p, wanted)
	}
	return room
}

func (l *linker) appendTargets(targets []*piece, p *piece, wanted func(*piece, Reloc, *piece) bool) []*piece {
	l.meter.Poll()
	for _, r := range p.Relocs {
		if r.Kind != l.Format.Veneer.For {
			continue
		}
		if to := l.piece(r.To); to.veneer.visit != l.visit && wanted(p, r, to) {
			to.veneer.visit, targets = l.visit, append(targets, to)
		}
	}
	return targets
}

func (l *linker) makeGroups(reach int64) {
	for rest := l.pieces; len(rest) > 0; {
		l.visit++
		is, size := new(island), 0
		for i, p := range rest {
			targets := l.appendTargets(is.targets, p, always)
			if size += len(p.Bytes); i > 0 && int64(size+len(targets)*len(l.Format.Veneer.Bytes)) > reach {
				break
			}
			is.group, is.targets = rest[:i+1], targets
		}
		l.meter.Charge(veneerBytes * len(is.targets))
		is.group[len(is.group)-1].island = is
		l.islands, rest = append(l.islands, is), rest[len(is.group):]
	}
}

// writeIsland writes the veneers, and patches the group's calls that need them.
func (l *linker) writeIsland(code []byte, is *island) error {
	v, at := l.Format.Veneer, is.start
	for _, to := range is.targets {
		copy(code[at:], v.Bytes)
		if err := l.Format.Patch(Reloc{Kind: v.Kind}, code[at:], at, to.start); err != nil {
			return err
		}
		to.veneer.at = at
		at += uint32(len(v.Bytes))
	}
	for _, p := range is.group {
		l.meter.Poll()
		for _, r := range p.Relocs {
			if !l.needsVeneer(p, r) {
				continue
			}
			if err := l.Format.Patch(r, code[p.start:], p.start, l.piece(r.To).veneer.at); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *linker) needsVeneer(p *piece, r Reloc) bool {
	return l.islands != nil && r.Kind == l.Format.Veneer.For && l.isFar(p, r, l.piece(r.To))
}

// veneerKind tells a debugger what the stack is like in a veneer. Only a switch of stacks makes a frame before it jumps.
func veneerKind(to *piece) abi.CodeKind {
	if to.symbol.Kind() == Callee && to.symbol.Callee().SwitchesStacks() {
		return abi.Adapter
	}
	return abi.LeafStub
}

// appendIsland appends a stub for the veneers of each kind.
func (l *linker) appendIsland(stubs []Stub, is *island) []Stub {
	size := uint32(len(l.Format.Veneer.Bytes))
	for i, to := range is.targets {
		if i == 0 || veneerKind(to) != veneerKind(is.targets[i-1]) {
			stubs = append(stubs, Stub{abi.VeneersName, veneerKind(to), is.start + uint32(i)*size, 0})
		}
		stubs[len(stubs)-1].Size += size
	}
	return stubs
}
