package tooling

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/profile"
)

// A recording is a profile that has been started, and where it goes.
type recording struct {
	path string
	stop func(io.Writer) error
}

func (r *run) startProfiles() error {
	if r.MemProfile != "" {
		p, err := profile.StartMemory(r.MemProfileRate)
		if err != nil {
			return err
		}
		r.profiles = append(r.profiles, recording{r.MemProfile, p.Stop})
	}
	if r.PGOOut != "" {
		r.profiles = append(r.profiles, recording{r.PGOOut, r.Image.WritePGO})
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
