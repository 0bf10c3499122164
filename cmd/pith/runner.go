package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/image"
)

// A runnerFile is the executable of a runner, of this version.
type runnerFile struct {
	name     string
	path     string
	contents []byte
	target   arch.Target
}

// findRunner reads the runner that the user has named, or else the one for a target, which may be zero.
func (b *bundleFlags) findRunner(cmd *cobra.Command, isComponent bool, target arch.Target) (r *runnerFile, err error) {
	name := bundle.ModuleRunner
	if isComponent {
		name = bundle.ComponentRunner
	}
	if b.runner != "" {
		r, err = readRunner(b.runner)
	} else {
		r, err = runnerBesidePith(name, cmp.Or(target, image.DefaultTarget()))
	}
	switch {
	case err != nil:
		return nil, err
	case isComponent && r.name != name:
		return nil, fmt.Errorf("%s runs only core modules, and a component needs %s", r.path, name)
	case atomicfile.Same(r.path, b.build.save.Path):
		return nil, fmt.Errorf("%s is the runner, and would be overwritten", b.build.save.Path)
	case bundle.NeedsLoader(r.contents):
		warner(cmd)(fmt.Errorf("%s is not static, so the bundle needs the same C library: build the runner with CGO_ENABLED=0", r.path))
	}
	return r, nil
}

func readRunner(path string) (*runnerFile, error) {
	contents, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	switch r, ok := bundle.FindRunner(contents); {
	case !ok:
		return nil, fmt.Errorf("%s is not a runner, which is the executable of pith-run", path)
	case r.IsBundle():
		return nil, fmt.Errorf("%s is a bundle already, and not a plain runner", path)
	case r.Version != pith.Version:
		return nil, fmt.Errorf("%s is the runner of Pith %q, and this is Pith %s: take both from one release", path, r.Version, pith.Version)
	default:
		target, err := arch.ParseTarget(r.Target)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return &runnerFile{r.Name, path, contents, target}, nil
	}
}

// runnerBesidePith looks for the target's own name, and then for the plain one.
func runnerBesidePith(name string, target arch.Target) (*runnerFile, error) {
	command, err := os.Executable()
	if err == nil {
		command, err = filepath.EvalSymlinks(command)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find the folder that pith is in, so give --runner: %w", err)
	}
	own := filepath.Join(filepath.Dir(command), bundle.RunnerName(name, target))
	for _, path := range []string{own, filepath.Join(filepath.Dir(command), name+filepath.Ext(own))} {
		r, err := readRunner(path)
		if err == nil && r.target == target {
			return r, nil
		} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	system, processor, _ := strings.Cut(target.String(), "/")
	return nil, fmt.Errorf("there is no runner for %v beside pith. Copy %s from that target's release archive to %s, name it with --runner, or make it in a clone of Pith:\n"+
		"  CGO_ENABLED=0 GOOS=%s GOARCH=%s go build -trimpath -ldflags='-s -w' -o '%s' ./cmd/%s",
		target, name+filepath.Ext(own), own, system, processor, own, name)
}

// checkRuns refuses an image that the runner could not run. Explicit code asks nothing of a system.
func (r *runnerFile) checkRuns(path string, img *image.Image) error {
	if r.target == img.Target || r.target.Arch() == img.Target.Arch() && img.Program.Has(image.FeatureExplicit) {
		return nil
	}
	return fmt.Errorf("%s is for %v, and the runner %s is for %v", path, img.Target, r.path, r.target)
}
