package host

import (
	"io"
	"slices"
)

// Random fills b from source.
func Random(op Op, source io.Reader, b []byte) error {
	for chunk := range slices.Chunk(b, chunkSize) {
		if op.Stopped() {
			return ErrIntr
		}
		if _, err := io.ReadFull(source, chunk); err != nil {
			return err
		}
	}
	return nil
}
