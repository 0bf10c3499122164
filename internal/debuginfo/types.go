package debuginfo

import (
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// TypeNamer is a Source that may know the names of types.
type TypeNamer interface {
	// TypeNames returns the names by type index.
	TypeNames() wasm.NameMap
}

// TypeNames returns the names that the module gives its types. An image itself has none.
func (r *Resolver) TypeNames() wasm.NameMap {
	if namer, ok := r.Source.(TypeNamer); ok {
		return namer.TypeNames()
	}
	return nil
}

// encodeTypeNames returns a record with the index and the name of each named struct or array type.
func encodeTypeNames(types []wasm.SubType, src Source) []byte {
	namer, ok := src.(TypeNamer)
	if !ok || len(types) == 0 {
		return nil
	}
	var b []byte
	for _, n := range namer.TypeNames() {
		if int(n.Index) < len(types) && types[n.Index].Form != wasm.FormFunc {
			b = appendNaming(b, n)
		}
	}
	return b
}

func (s *fileSource) TypeNames() wasm.NameMap { return readNames(s.typeNames) }

func appendNaming(b []byte, n wasm.Naming) []byte {
	return wire.AppendBytes(wire.Append(b, n.Index), n.Name)
}

func readNames(record []byte) wasm.NameMap {
	var names wasm.NameMap
	for r := wire.NewReader(record); r.More(); {
		names = append(names, wasm.Naming{Index: r.Uint32(), Name: r.Text()})
	}
	return names
}
