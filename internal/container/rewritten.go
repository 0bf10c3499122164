package container

import (
	"bytes"
	"fmt"
)

// rewrittenError is about a file that a tool for ELF files has laid out anew.
type rewrittenError struct{ kind Kind }

func (e rewrittenError) Error() string {
	return fmt.Sprintf("the %v was rewritten by a tool such as strip or objcopy; use it as Pith wrote it, "+
		"and keep packaging from stripping it", e.kind)
}

func (rewrittenError) Unwrap() error { return ErrDamaged }

// isWholeELF reports whether the ELF header in b accounts for a file of that size. Tools put the
// section headers last, as Pith does, unless they drop them.
func isWholeELF(b []byte, size uint64) bool {
	if len(b) < headerSize {
		return false
	}
	at, count, each := le.Uint64(b[sectionsOffsetAt:]), le.Uint16(b[sectionCountAt:]), le.Uint16(b[sectionSizeAt:])
	return count == 0 && at == 0 || at+uint64(count)*uint64(each) == size
}

// BadChecksum returns the error for a file that passed ReadPreamble but not its checksum. A tool
// may keep the size, but it orders the names of the sections its own way.
func (k Kind) BadChecksum(file []byte) error {
	if sections, ok := ReadSections(file); ok {
		names := sections[len(sections)-1]
		at := uint64(le.Uint32(file[le.Uint64(file[sectionsOffsetAt:])+sectionHeaderSize:]))
		if 1 < at && at < names.Size && bytes.HasPrefix(file[names.Offset+at:], []byte(buildIDSection+"\x00")) {
			return rewrittenError{k}
		}
	}
	return k.Damaged("its checksum does not match")
}
