package wasm

// A proposal is an extension of WebAssembly that this package cannot read. It knows only the bytes with
// which each one begins, so that a module that uses one is refused by name, and not called malformed.
type proposal string

const (
	components        proposal = "the component model"
	compactImports    proposal = "compact imports"
	customDescriptors proposal = "custom descriptors"
	halfPrecision     proposal = "half-precision floats"
	memoryControl     proposal = "memory control"
	sharedEverything  proposal = "shared-everything threads"
	stringReferences  proposal = "reference-typed strings"
)

// proposedOpcodes has the numbers, from first to last, that proposals take after a prefix byte.
var proposedOpcodes = [...]struct {
	prefix      byte
	first, last uint32
	proposal    proposal
}{
	{prefixGC, 0x20, 0x26, customDescriptors},
	{prefixGC, 0x80, 0xb8, stringReferences},
	{prefixMisc, 0x12, 0x12, memoryControl},
	{prefixMisc, 0x30, 0x31, halfPrecision},
	{prefixSIMD, 0x120, 0x14f, halfPrecision},
	{prefixAtomic, 0x4f, 0x72, sharedEverything},
}

// The bytes with which proposals begin other things.
const (
	codeString, codeStringViewWTF8 = 0x67, 0x66
	codeShared, codeExact          = 0x65, 0x62
	codeDescribes, codeDescriptor  = 0x4c, 0x4d

	// These are in place of the kind of an import.
	codeExactFunc                      = 0x20
	codeImportList, codeImportsOfAType = 0x7f, 0x7e

	globalShared = 0x02
)

// refuse fails at a construct of p. It does nothing if p is empty, and so the caller goes on to say what
// is malformed, which counts only if this has not failed.
func (c *cursor) refuse(pos int, p proposal) {
	if p != "" && c.err == nil {
		c.failAt(pos, "%s", needs(string(p)))
		c.err.lacks = p
	}
}

func proposalOfOpcode(prefix byte, n uint32) proposal {
	for _, row := range proposedOpcodes {
		if row.prefix == prefix && row.first <= n && n <= row.last {
			return row.proposal
		}
	}
	return ""
}

// proposalOfType goes by the first byte of a value type, a heap type or a type's definition.
func proposalOfType(code byte) proposal {
	switch code {
	case codeString, codeStringViewWTF8:
		return stringReferences
	case codeShared:
		return sharedEverything
	case codeExact, codeDescribes, codeDescriptor:
		return customDescriptors
	}
	return ""
}

// proposalOfImport goes by an import's name and the byte after it.
func proposalOfImport(name string, kind byte) proposal {
	switch {
	case kind == codeExactFunc:
		return customDescriptors
	case name == "" && (kind == codeImportList || kind == codeImportsOfAType):
		return compactImports
	}
	return ""
}
