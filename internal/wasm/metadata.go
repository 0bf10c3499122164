package wasm

// Metadata returns a module's name and its custom sections. It checks only the header, and the size and order
// of the sections.
func Metadata(binary []byte) (name string, custom []Section, err error) {
	sections, splitErr := splitSections(binary, nil)
	if splitErr != nil {
		return "", nil, splitErr
	}
	for _, s := range sections {
		if s.ID == SectionCustom {
			custom = append(custom, s)
		}
	}
	const moduleName = 0
	names, _ := (&Module{Sections: custom}).Custom("name")
	for c := (cursor{buf: names.Contents}); c.more(); {
		if id, sub := c.u8(), (cursor{buf: c.bytes(c.u32())}); id == moduleName && c.err == nil {
			name = sub.name()
		}
	}
	return name, custom, nil
}
