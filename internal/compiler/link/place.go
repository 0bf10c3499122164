package link

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// reserve returns the offset of the next size bytes at the given alignment.
func (l *linker) reserve(size, align int) uint32 {
	start := (l.size + uint64(align) - 1) &^ uint64(align-1)
	l.size = start + uint64(size)
	return uint32(start)
}

// warmth puts the hottest functions first, then those that ran at all, then those of which nothing is known. Within
// each rank they keep the module's order, in which callers are near their callees.
func (l *linker) warmth(p *piece) int {
	if p.kind != abi.Function || l.Plan.Funcs[p.index].Counts == nil {
		return 0
	}
	const hottest = 32
	switch heat := float32(l.Plan.Funcs[p.index].Heat) / l.Plan.Hot; {
	case heat >= hottest:
		return 3
	case heat >= 1:
		return 2
	case heat > 0:
		return 1
	}
	return -1
}

func (l *linker) sortPieces() {
	slices.SortStableFunc(l.pieces, func(p, q *piece) int {
		return cmp.Or(cmp.Compare(p.kind, q.kind), cmp.Compare(l.warmth(q), l.warmth(p)), cmp.Compare(p.index, q.index))
	})
}

// moveGapToFront takes the gap that aligns the constants from after the code to before it. When a function
// grows, those that follow it then keep their distance from the constants, and so their bytes: a delta from one
// release to the next is smaller. But those before it move, which changes their entries in constant tables.
// So the gap stays where it is if there are more of those.
func (l *linker) moveGapToFront() {
	distances, entries, align := 0, 0, uint64(1)
	for _, p := range l.pieces {
		for _, r := range p.Relocs {
			if kind := r.To.Kind(); (kind == OwnConstant || kind == OwnData) && l.Format.Fields[r.Kind].Relative {
				distances++
			}
		}
		for _, c := range p.Constants {
			align = max(align, uint64(c.Size))
		}
	}
	for i, offset := range l.tables {
		if offset != unplaced {
			entries += len(l.Plan.Tables[i].Elements)
		}
	}
	if distances > entries {
		l.gap = uint32(-l.size % align)
		l.placeCode()
	}
}

func (l *linker) placeCode() {
	l.size = uint64(l.gap)
	l.program.StubsStart, l.program.AdaptersStart, l.program.FunctionsStart = l.gap, l.gap, l.gap
	for _, p := range l.pieces {
		if p.Aligned {
			l.reserve(0, image.CodeAlign)
		}
		p.start = l.reserve(len(p.Bytes), 1)
		if p.island != nil {
			p.island.start = l.reserve(len(p.island.targets)*len(l.Format.Veneer.Bytes), 1)
		}
		if p.kind < abi.LeafStub {
			l.program.StubsStart = uint32(l.size)
		}
		if p.kind < abi.Adapter {
			l.program.AdaptersStart = uint32(l.size)
		}
		if p.kind < abi.Function {
			l.program.FunctionsStart = uint32(l.size)
		}
	}
	l.program.ConstantsStart = uint32(l.size)
}

// placeData puts the constants first, widest first, so that only the first needs padding.
func (l *linker) placeData() {
	for size := uint8(16); size >= 4; size /= 2 {
		for _, p := range l.pieces {
			for _, c := range p.Constants {
				if _, placed := l.constants[c]; c.Size == size && !placed {
					l.meter.Charge(constantBytes)
					l.constants[c] = l.reserve(int(size), int(size))
				}
			}
		}
	}
	for _, p := range l.pieces {
		p.data = l.reserve(len(p.Data), 1)
	}
	for i, offset := range l.tables {
		if offset != unplaced {
			l.tables[i] = l.reserve(int(l.Stubs.TableSize(wasm.TableIndex(i))), 1)
		}
	}
}

func (l *linker) write() error {
	code := bytes.Repeat([]byte{l.Format.Padding}, int(l.size))
	for _, p := range l.pieces {
		l.meter.Poll()
		copy(code[p.start:], p.Bytes)
		copy(code[p.data:], p.Data)
		for _, r := range p.Relocs {
			if l.needsVeneer(p, r) {
				continue
			}
			if err := l.Format.Patch(r, code[p.start:], p.start, l.offsetOf(p, r.To)); err != nil {
				return err
			}
		}
	}
	for _, is := range l.islands {
		if err := l.writeIsland(code, is); err != nil {
			return err
		}
	}
	l.program.Safepoints = l.safepoints()
	for c, offset := range l.constants {
		copy(code[offset:], c.Bytes[:c.Size])
	}
	for i, offset := range l.tables {
		if offset == unplaced {
			continue
		}
		// No call has the type of an element that cannot be reached, so its offset is never read.
		l.Stubs.WriteTable(code[offset:], wasm.TableIndex(i), func(f wasm.FuncIndex) uint32 {
			l.meter.Poll()
			if !l.Plan.Funcs[f].Reachable {
				return 0
			}
			return l.function(f).start
		})
	}
	l.program.Code = code
	return nil
}

func (l *linker) safepoints() []byte {
	var all []frametable.Safepoint
	for _, p := range l.pieces {
		for _, s := range p.Safepoints {
			s.Return += p.start
			if s.Pad != 0 {
				s.Pad += p.start
			}
			all = append(all, s)
		}
	}
	return frametable.EncodeSafepoints(all)
}

func (l *linker) offsetOf(from *piece, s Symbol) uint32 {
	switch s.Kind() {
	case OwnConstant:
		return l.constants[from.Constants[s.Index()]]
	case OwnData:
		return from.data
	case Table:
		return l.tables[s.Index()]
	}
	return l.piece(s).start
}
