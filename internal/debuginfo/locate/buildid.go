package locate

import (
	"debug/elf"
	"encoding/hex"
	"fmt"
	"os"

	"github.com/pithwasm/pith/internal/debuginfo"
)

// BuildID returns the build ID of the debug file at path, in lower-case hexadecimal.
func BuildID(path string) (string, error) {
	// One of Pith's own has no DWARF if its module has no code.
	if id, err := debuginfo.ReadBuildID(path); err == nil {
		return id.String(), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	f, err := elf.NewFile(file)
	if err != nil {
		return "", fmt.Errorf("%s is not a debug file, or is damaged: %w", path, err)
	}
	if f.Section(".debug_info") == nil {
		if f.Section(".note.pith") != nil {
			return "", fmt.Errorf("%s is an image, not a debug file: give the .debug file that was built with it", path)
		}
		return "", fmt.Errorf("%s is not a debug file: it has no DWARF", path)
	}
	if section := f.Section(".note.gnu.build-id"); section != nil {
		// A note is the sizes of its owner and its contents, its type, "GNU\0", and the contents.
		const start = 16
		if note, err := section.Data(); err == nil && len(note) > start {
			if size := f.ByteOrder.Uint32(note[4:]); uint64(size) <= uint64(len(note)-start) {
				return hex.EncodeToString(note[start:][:size]), nil
			}
		}
	}
	return "", fmt.Errorf("%s has no build ID", path)
}
