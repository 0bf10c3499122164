package debuginfo

import "github.com/pithwasm/pith/internal/wasm"

// AccessNamer is a Source that may know which type and field an instruction acts on.
type AccessNamer interface {
	// Access describes the instruction at an offset, as in "struct.get Point.x". It returns "" unless
	// that can fail on a null or a cast, and the module names its type or its field.
	Access(at wasm.CodeOffset) string
}

// Access describes the instruction at a Frame's Offset. An image itself has no such names.
func (r *Resolver) Access(fileOffset uint32) string {
	namer, names := r.Source.(AccessNamer)
	if at, ok := r.CodeOffset(fileOffset); ok && names && at > 0 {
		return namer.Access(at)
	}
	return ""
}

// CodeOffset is the inverse of a Frame's Offset. Of several copies of a core module, it takes the first.
func (r *Resolver) CodeOffset(fileOffset uint32) (wasm.CodeOffset, bool) {
	for i := 1; i < len(r.Joined); i++ { // The last is the glue.
		m := r.Joined[i-1]
		if at := wasm.CodeOffset(fileOffset - m.FileOffset); at < r.Joined[i].Code-m.Code {
			return m.Code + at, true
		}
	}
	return wasm.CodeOffset(fileOffset - r.CodeStart), len(r.Joined) == 0 && fileOffset >= r.CodeStart
}

func (m *model) addAccesses(offsets bitSet, src Source) {
	namer, ok := src.(AccessNamer)
	if !ok {
		return
	}
	var last string
	for at := range offsets.all {
		if access := namer.Access(wasm.CodeOffset(at)); access != last {
			m.accesses.add(at, place{colFunction: m.number(access)})
			last = access
		}
	}
}

func (s *fileSource) Access(at wasm.CodeOffset) string {
	p, _ := s.accesses.find(uint32(at))
	return s.string(p[colFunction])
}
