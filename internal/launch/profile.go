package launch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/profile"
)

// A recording is a profile that has been started, and where it goes.
type recording struct {
	path string
	stop func(io.Writer) error
}

// startProfiles fails now, not after a long run, if a profile has nowhere to go.
func (r *run) startProfiles() error {
	if err := errors.Join(r.checkProfilePath(r.CPUProfile), r.checkProfilePath(r.MemProfile)); err != nil {
		return err
	}
	if r.MemProfile != "" {
		if r.CPUProfile != "" && filepath.Base(r.CPUProfile) == filepath.Base(r.MemProfile) &&
			atomicfile.Same(filepath.Dir(r.CPUProfile), filepath.Dir(r.MemProfile)) {
			return fmt.Errorf("both profiles would be written to %s", r.MemProfile)
		}
		p, err := profile.StartMemory(r.MemProfileRate)
		if err != nil {
			return err
		}
		r.profiles = append(r.profiles, recording{r.MemProfile, p.Stop})
	}
	if r.CPUProfile != "" {
		p, err := profile.StartCPU()
		if err != nil {
			return err
		}
		r.profiles = append(r.profiles, recording{r.CPUProfile, p.Stop})
	}
	return nil
}

func (r *run) checkProfilePath(path string) error {
	if path == "" {
		return nil
	}
	if atomicfile.Same(path, r.Path) || atomicfile.Same(path, r.Path+".debug") {
		return fmt.Errorf("the profile would replace %s", path)
	}
	if err := atomicfile.Check(path); err != nil {
		return fmt.Errorf("cannot write the profile: %w", err)
	}
	return nil
}

func (r *run) saveProfiles() error {
	var errs []error
	for _, p := range r.profiles {
		r.useDebugFile()
		var data bytes.Buffer
		errs = append(errs, p.stop(&data), atomicfile.Write(atomicfile.File{Path: p.path, Data: data.Bytes()}))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("cannot write the profile: %w", err)
	}
	return nil
}
