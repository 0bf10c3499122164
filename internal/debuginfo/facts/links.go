// Package facts is what a debug file holds for the size profiler: the [Links] that the compiler
// made between pieces of code, and an [Outline] of the module. An image holds neither.
//
// Readers check only that a record is well formed. Whoever follows an index or an offset in it
// checks that against the image.
package facts

import (
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Links is what only the linker knows. Its record has the fields in this order, with numbers in
// LEB128, lists after their length, and Pieces running to the end.
type Links struct {
	// Funcs has an entry for every function of the module.
	Funcs []FuncFlags
	// Constants are the numbers and vectors that code reads, in address order.
	Constants []Extent
	// Tables are those that were built into the code.
	Tables []Table
	// Pieces are the stubs and functions, in address order.
	Pieces []Piece
}

// FuncFlags is what the compiler concluded about a function.
type FuncFlags uint8

// The flags.
const (
	// Reachable is set if the module can call the function, as far as is known before optimising.
	Reachable FuncFlags = 1 << iota
	NoReturn
	// NeverRan is set if the profile that guided the build knows the function, and has no call of it.
	NeverRan
)

// Extent is a run of bytes in the image's code.
type Extent struct {
	Start, Size uint32
}

// Table is a constant table.
type Table struct {
	Index wasm.TableIndex
	Extent
	// Funcs are the elements that are not null.
	Funcs []wasm.FuncIndex
}

// Piece is a function or a stub.
type Piece struct {
	Extent
	Role Role
	// Index and Type go with the Role. The type is canonical.
	Index      uint32
	Type       wasm.TypeIndex
	JumpTables Extent
	Sites      []Site
}

// Role says what a piece is for.
type Role uint8

// The roles.
const (
	Function     Role = iota // it is function Index
	ImportCall               // it calls imported function Index
	IndirectCall             // it calls a function of the given Type in table Index
	Support                  // any other stub or adapter
	Fragment                 // a run of instructions that functions share; its one Site, if any, is their call
	Entrance                 // it writes the record of the function at its one Site
	numRoles
)

// Site is a field that the linker filled in: see abi.Processor.Unlink.
type Site struct {
	// At counts from the start of the piece. Sites are in its order.
	At   uint32
	Kind SiteKind
	// Target is an offset in the image's code.
	Target uint32
}

// SiteSize is the width of a call's Site, and the least of any.
const SiteSize = 4

// SiteKind says what a site refers to.
type SiteKind uint8

// The kinds of site.
const (
	ToPiece SiteKind = iota
	ToConstant
	ToJumpTables
	ToTable

	siteKindBits = 2
)

// Encode returns the record of l. AppendPiece adds further pieces to it.
func (l *Links) Encode() []byte {
	b := wire.AppendList(nil, l.Funcs, wire.Append)
	b = wire.AppendList(b, l.Constants, appendExtent)
	b = wire.AppendList(b, l.Tables, func(b []byte, t Table) []byte {
		return wire.AppendList(appendExtent(wire.Append(b, t.Index), t.Extent), t.Funcs, wire.Append)
	})
	for i := range l.Pieces {
		b = AppendPiece(b, &l.Pieces[i])
	}
	return b
}

// AppendPiece adds a piece to a record, so that the sites of all need never be held at once.
func AppendPiece(b []byte, p *Piece) []byte {
	b = wire.Append(wire.Append(wire.Append(appendExtent(b, p.Extent), p.Role), p.Index), p.Type)
	b = wire.AppendCount(appendExtent(b, p.JumpTables), len(p.Sites))
	var at uint32
	for _, s := range p.Sites {
		b = wire.Append(wire.Append(b, uint64(s.At-at)<<siteKindBits|uint64(s.Kind)), s.Target)
		at = s.At
	}
	return b
}

// ReadLinks decodes a record, and reports whether it is well formed.
func ReadLinks(b []byte) (*Links, bool) {
	r := wire.NewReader(b)
	extent := func() Extent { return Extent{r.Uint32(), r.Uint32()} }
	l := &Links{
		Funcs:     wire.ReadList(&r, func() FuncFlags { return FuncFlags(r.Uint32()) }),
		Constants: wire.ReadList(&r, extent),
		Tables: wire.ReadList(&r, func() Table {
			return Table{wasm.TableIndex(r.Uint32()), extent(), wire.ReadList(&r, func() wasm.FuncIndex { return wasm.FuncIndex(r.Uint32()) })}
		}),
	}
	for r.More() {
		p := Piece{Extent: extent(), Role: Role(r.Below(uint64(numRoles))), Index: r.Uint32(), Type: wasm.TypeIndex(r.Uint32()), JumpTables: extent()}
		var at uint32
		p.Sites = wire.ReadList(&r, func() Site {
			head := r.Uint64()
			at += uint32(head >> siteKindBits)
			return Site{at, SiteKind(head & (1<<siteKindBits - 1)), r.Uint32()}
		})
		l.Pieces = append(l.Pieces, p)
	}
	return l, !r.Failed()
}

func appendExtent(b []byte, e Extent) []byte {
	return wire.Append(wire.Append(b, e.Start), e.Size)
}
