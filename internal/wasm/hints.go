package wasm

// BranchHintSection is the custom section in which a producer says which way branches go.
const BranchHintSection = "metadata.code.branch_hint"

// BranchHints says, of some if and br_if instructions, whether the condition is likely to hold.
type BranchHints map[CodeOffset]bool

// BranchHints returns the module's hints. They change no behaviour, so as in any
// custom section, what is malformed is ignored.
func (m *Module) BranchHints() BranchHints {
	for _, s := range m.Sections {
		if s.ID == SectionCustom && s.Name == BranchHintSection {
			return m.readHints(cursor{buf: s.Contents})
		}
	}
	return nil
}

func (m *Module) readHints(c cursor) BranchHints {
	hints := BranchHints{}
	for range c.count("functions", MaxFuncs) {
		f := FuncIndex(c.u32())
		if int64(f) >= int64(len(m.Funcs)) || m.IsImportedFunc(f) {
			return nil
		}
		for range c.count("hints", MaxBodySize) {
			offset, value := c.u32(), c.bytes(c.u32())
			if body := m.Body(f); len(value) == 1 && value[0] <= 1 && offset < uint32(body.End-body.Start) {
				hints[body.Start+CodeOffset(offset)] = value[0] == 1
			}
		}
	}
	if c.err != nil {
		return nil
	}
	return hints
}
