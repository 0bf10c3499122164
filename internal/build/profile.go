package build

import (
	"errors"
	"fmt"
	"os"

	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/pgo"
	"github.com/pithwasm/pith/internal/wasm"
)

// Profiles are files of counts.
type Profiles []*pgo.File

// ReadProfiles returns the files at some paths.
func ReadProfiles(paths []string) (files Profiles, err error) {
	for _, path := range paths {
		contents, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		f, err := pgo.Decode(path, contents)
		if err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

// ID returns the Code.PGO of a build that they all guide.
func (p Profiles) ID() string {
	if len(p) == 0 {
		return ""
	}
	return pgo.ID(p)
}

// named returns those that have an ID, which may be all of them or one.
func (p Profiles) named(id string) (Profiles, error) {
	if p.ID() == id {
		return p, nil
	}
	for i := range p {
		if p[i:i+1].ID() == id {
			return p[i : i+1], nil
		}
	}
	if len(p) == 0 {
		return nil, fmt.Errorf("the build used the profile %s: give the same files with --pgo", id)
	}
	return nil, fmt.Errorf("the build used the profile %s, and the files given with --pgo make %s", id, p.ID())
}

// UseProfiles has the build guided by the files at some paths, if there are any.
func (c *Config) UseProfiles(paths []string) (err error) {
	c.Profiles, err = ReadProfiles(paths)
	c.PGO = c.Profiles.ID()
	return err
}

// prepareCounts matches the profile that guides the build, or makes the table in which the image records one.
func (b *builder) prepareCounts(m *wasm.Module) error {
	err := b.budget.Do(func(meter *budget.Meter) (err error) {
		switch {
		case b.Counting && b.PGO != "":
			return errors.New("a build that records a profile cannot also use one")
		case b.Counting:
			b.counts = pgo.NewTable(m, meter)
		case b.PGO != "":
			var files Profiles
			if files, err = b.Profiles.named(b.PGO); err == nil {
				b.profile, err = pgo.Match(m, files, meter)
			}
		}
		return err
	})
	if err == nil && b.profile != nil && b.profile.Changed > 0 {
		b.Warn(fmt.Errorf("%d of %d functions are new or have changed since the profile was recorded, and are built without it", b.profile.Changed, len(m.Bodies)))
	}
	return err
}
