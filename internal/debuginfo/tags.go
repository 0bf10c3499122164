package debuginfo

import "github.com/pithwasm/pith/internal/wasm"

// TagNamer is a Source that may know the names of tags.
type TagNamer interface {
	// TagNames returns the names by tag index.
	TagNames() wasm.NameMap
}

// TagName returns the name that the module gives a tag, or "". An image itself has none.
func (r *Resolver) TagName(tag wasm.TagIndex) string {
	return tagNames(r.Source).Name(uint32(tag))
}

func tagNames(src Source) wasm.NameMap {
	if namer, ok := src.(TagNamer); ok {
		return namer.TagNames()
	}
	return nil
}

// encodeTagNames returns a record with the index and the name of each named tag.
func encodeTagNames(src Source) []byte {
	var b []byte
	for _, n := range tagNames(src) {
		b = appendNaming(b, n)
	}
	return b
}

func (s *fileSource) TagNames() wasm.NameMap { return readNames(s.tagNames) }
