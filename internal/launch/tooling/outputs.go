package tooling

import (
	"fmt"
	"path/filepath"

	"github.com/pithwasm/pith/internal/atomicfile"
)

// checkOutputs fails now, not after a long run, if a file that was asked for has nowhere to go.
func (r *run) checkOutputs() error {
	outputs := []struct{ what, path string }{{"profile", r.CPUProfile}, {"profile", r.MemProfile}, {"profile", r.PGOOut}, {"core dump", r.CoreDump}}
	for i, o := range outputs {
		if o.path == "" {
			continue
		}
		if atomicfile.Same(o.path, r.Path) || atomicfile.Same(o.path, r.Path+".debug") {
			return fmt.Errorf("the %s would replace %s", o.what, o.path)
		}
		if err := atomicfile.Check(o.path); err != nil {
			return fmt.Errorf("cannot write the %s: %w", o.what, err)
		}
		for _, other := range outputs[:i] {
			switch {
			case filepath.Base(o.path) != filepath.Base(other.path) || !atomicfile.Same(filepath.Dir(o.path), filepath.Dir(other.path)):
			case o.what == other.what:
				return fmt.Errorf("both profiles would be written to %s", o.path)
			default:
				return fmt.Errorf("both a profile and the core dump would be written to %s", o.path)
			}
		}
	}
	return nil
}
