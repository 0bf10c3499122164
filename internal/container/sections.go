package container

// Extent is where a section's contents lie in its file.
type Extent struct {
	Offset, Size uint64
}

// Offsets in the ELF header and in a section header.
const (
	sectionsOffsetAt = 0x28
	sectionSizeAt    = 0x3a
	sectionCountAt   = 0x3c
	extentOffsetAt   = 24
	extentSizeAt     = 32
)

// ReadSections returns the extents of a file's sections from FirstSection on, the last of which
// holds their names, and reports whether they are sound. The file must have passed ReadPreamble.
func ReadSections(file []byte) ([]Extent, bool) {
	size := uint64(len(file))
	at, count := le.Uint64(file[sectionsOffsetAt:]), uint64(le.Uint16(file[sectionCountAt:]))
	if at > size || size-at != count*sectionHeaderSize || count <= FirstSection {
		return nil, false
	}
	var sections []Extent
	for i := uint64(FirstSection); i < count; i++ {
		h := file[at+i*sectionHeaderSize:]
		e := Extent{le.Uint64(h[extentOffsetAt:]), le.Uint64(h[extentSizeAt:])}
		if e.Offset > at || e.Size > at-e.Offset {
			return nil, false
		}
		sections = append(sections, e)
	}
	return sections, true
}

// Padding counts the bytes that only align a sound file's sections.
func Padding(file []byte) int {
	sections, _ := ReadSections(file)
	padding := le.Uint64(file[sectionsOffsetAt:]) - uint64(le.Uint32(file[recordsAt:])) - uint64(le.Uint32(file[recordsSizeAt:]))
	for _, s := range sections {
		padding -= s.Size
	}
	return int(padding)
}
