package tooling

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/atomicfile"
)

// saveCoreDump writes the guest's state to a file that only its owner can read.
func (r *run) saveCoreDump(store *pith.Store, trap *pith.Trap) error {
	r.useDebugFile()
	err := atomicfile.Write(atomicfile.File{Path: r.CoreDump, Private: true, Stream: func(w io.Writer) error {
		return store.WriteCoreDump(w, filepath.Base(r.Path), trap)
	}})
	if err != nil {
		return fmt.Errorf("cannot write the core dump: %w", err)
	}
	unknown := func(f pith.Frame) bool { return f.IsGuest() && !f.HasFunc }
	if r.isImage && r.loadDebugFile() != nil && slices.ContainsFunc(trap.ShortTrace().Frames, unknown) {
		return fmt.Errorf("%s has memories and globals but no frames: those take the image's debug file, "+
			"or an image built with --call-stack-features=func-idx", r.CoreDump)
	}
	return nil
}
