package link

import (
	"cmp"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/debuginfo/facts"
	"github.com/pithwasm/pith/internal/wasm"
)

// links returns the record of what has been laid out and patched, for the size profiler.
func (l *linker) links() []byte {
	head := facts.Links{Funcs: make([]facts.FuncFlags, len(l.Plan.Funcs)), Tables: l.tableFacts()}
	for i, f := range l.Plan.Funcs {
		if f.Reachable {
			head.Funcs[i] |= facts.Reachable
		}
		if f.NoReturn {
			head.Funcs[i] |= facts.NoReturn
		}
		if f.Counts != nil && f.Counts.Calls() == 0 {
			head.Funcs[i] |= facts.NeverRan
		}
	}
	for c, offset := range l.constants {
		head.Constants = append(head.Constants, facts.Extent{Start: offset, Size: uint32(c.Size)})
	}
	slices.SortFunc(head.Constants, func(a, b facts.Extent) int { return cmp.Compare(a.Start, b.Start) })

	record := head.Encode()
	var sites []facts.Site
	for _, p := range l.pieces {
		l.meter.Poll()
		sites = sites[:0]
		for _, r := range p.Relocs {
			sites = append(sites, facts.Site{At: r.At, Kind: siteKind(r.To.Kind()), Target: l.offsetOf(p, r.To)})
		}
		fact := facts.Piece{Extent: facts.Extent{Start: p.start, Size: uint32(len(p.Bytes))}, Role: facts.Support, Sites: sites}
		if len(p.Data) > 0 {
			fact.JumpTables = facts.Extent{Start: p.data, Size: uint32(len(p.Data))}
		}
		switch c, isCallee := p.symbol.Callee(), p.symbol.Kind() == Callee; {
		case p.kind == abi.Function:
			fact.Role, fact.Index = facts.Function, uint32(p.index)
		case p.symbol.Kind() == Entrance:
			fact.Role = facts.Entrance
		case p.kind == abi.Fragment:
			fact.Role = facts.Fragment
		case isCallee && c.Kind() == ir.CallFunc:
			fact.Role, fact.Index = facts.ImportCall, uint32(c.Func())
		case isCallee && c.Kind() == ir.CallIndirect:
			fact.Role, fact.Index, fact.Type = facts.IndirectCall, uint32(c.Table()), c.Type()
		}
		record = facts.AppendPiece(record, &fact)
	}
	return record
}

func (l *linker) tableFacts() []facts.Table {
	var tables []facts.Table
	for i, offset := range l.tables {
		if offset == unplaced {
			continue
		}
		index := wasm.TableIndex(i)
		t := facts.Table{Index: index, Extent: facts.Extent{Start: offset, Size: l.Stubs.TableSize(index)}}
		for _, e := range l.Plan.Tables[i].Elements {
			t.Funcs = append(t.Funcs, e.Func)
		}
		tables = append(tables, t)
	}
	return tables
}

func siteKind(kind SymbolKind) facts.SiteKind {
	switch kind {
	case OwnConstant:
		return facts.ToConstant
	case OwnData:
		return facts.ToJumpTables
	case Table:
		return facts.ToTable
	}
	return facts.ToPiece
}
