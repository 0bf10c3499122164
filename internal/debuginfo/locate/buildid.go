package locate

import (
	"debug/elf"
	"encoding/hex"
	"fmt"
	"os"

	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/filekind"
)

// BuildID returns the build ID of the debug file at path, in lower-case hexadecimal.
func BuildID(path string) (string, error) {
	// One of Pith's own has no DWARF if its module has no code.
	id, pithErr := debuginfo.ReadBuildID(path)
	if pithErr == nil {
		return id.String(), nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	f, err := elf.NewFile(file)
	if err != nil || f.Section(".debug_info") == nil {
		start := make([]byte, container.PreambleSize)
		n, _ := file.ReadAt(start, 0) // a short file is of no kind
		switch kind := container.Identify(start[:n]); {
		case kind == container.Image:
			return "", fmt.Errorf("%s is an image, not a debug file: give the .debug file that was built with it", path)
		case kind == container.DebugFile || filekind.Compressed(start[:n]) != "":
			return "", pithErr
		case err != nil:
			return "", fmt.Errorf("%s is not a debug file, or is damaged: %w", path, err)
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
