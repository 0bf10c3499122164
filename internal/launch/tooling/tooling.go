// Package tooling is what "pith run" adds to package launch: modules, which it compiles and caches, debug files,
// profiles, core dumps, and calls of any export.
package tooling

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/internal/vm"
)

// Program says what to run, and how. Its Image and Hooks are set by Run.
type Program struct {
	launch.Program
	launch.Trust
	// Invoke names the export to call in place of _start, with Args. Its results go to Stdout.
	Invoke string
	// CoreDump, if set, is a file for the guest's state at a crash.
	CoreDump string
	// Compile is for a module. Its ModuleDir, Warn, Fuel and CacheDir are ignored.
	Compile pith.CompileOptions
	Cache   Cache
	// DebugFiles, for an image whose debug file is not beside it, are as Paths of locate.Options.
	DebugFiles []string
	// CPUProfile and MemProfile, if set, are where to write profiles of the guest.
	CPUProfile, MemProfile string
	// MemProfileRate is as for profile.StartMemory.
	MemProfileRate int64
}

// A run is a Program that has been loaded.
type run struct {
	*Program
	isImage  bool
	profiles []recording

	loadDebugFile  func() error
	triedDebugFile bool
}

// Run is that of package launch, whose stacks then have all the names and lines that can be found.
func (p *Program) Run(ctx context.Context) error {
	r := &run{Program: p}
	if err := r.load(ctx); err != nil {
		return err
	}
	defer r.Image.Close()
	if err := r.checkFlags(); err != nil {
		return err
	}
	if r.isImage {
		path, err := r.findDebugFile(ctx)
		if err != nil {
			return err
		}
		defer r.holdDebugFile(path)()
	}
	if err := r.setHooks(); err != nil {
		return err
	}
	return p.Program.Run(ctx)
}

// load opens an image, or compiles a module.
func (r *run) load(ctx context.Context) error {
	img, module, err := r.Open(r.Path)
	if r.Image, r.isImage = img, img != nil; err != nil || r.isImage {
		return err
	}
	options := r.Compile
	options.ModuleDir, options.Warn, options.Fuel = filepath.Dir(r.Path), r.Warn, r.Fuel.Given()
	if r.Image, err = r.Cache.compile(ctx, module, options); err != nil {
		return fmt.Errorf("%s: %w", r.Path, err)
	}
	r.Compiled = true
	return nil
}

// checkFlags refuses a flag that would silently do nothing.
func (r *run) checkFlags() error {
	switch {
	case r.isImage && r.Compile.DebugSource != "":
		return fmt.Errorf("--debug-source applies only to a module, and %s is already compiled: give it to pith build", r.Path)
	case r.isImage && len(r.Compile.RefuseFeatures) != 0:
		return fmt.Errorf("--refuse-features applies only to a module, and %s is already compiled: give it to pith build", r.Path)
	case r.isImage:
		return checkKind(r.Path, r.Image.BuildOptions(), r.Compile)
	case len(r.DebugFiles) != 0:
		return fmt.Errorf("--debug applies only to an image, and %s is a module", r.Path)
	}
	return nil
}

// checkKind refuses an image, which has those build options, if its code is not of the kind that is asked for.
func checkKind(path string, built []string, asked pith.CompileOptions) error {
	// The usual kind is not among the options.
	differs := func(flag, value, unusual string) bool {
		return value != "" && (value == unusual) != slices.Contains(built, flag+"="+unusual)
	}
	var flags []string
	if asked.CanonicalNaNs && !slices.Contains(built, "--canonical-nans") {
		flags = append(flags, "--canonical-nans")
	}
	if differs("--checks", asked.Checks, "explicit") {
		flags = append(flags, "--checks")
	}
	if differs("--cpu", asked.CPU, "x86-64-v2") {
		flags = append(flags, "--cpu")
	}
	if flags == nil {
		return nil
	}
	return fmt.Errorf("%s cannot change %s, which is already compiled: give it to pith build", strings.Join(flags, " or "), path)
}

func (r *run) setHooks() (err error) {
	r.Hooks = launch.Hooks{Prepare: r.prepare, Symbolize: r.prepareTrace, Ended: r.ended}
	if r.CoreDump != "" {
		r.Dump = r.saveCoreDump
	}
	if r.CPUProfile != "" || r.MemProfile != "" {
		r.Save = r.saveProfiles
	}
	r.Enter, err = r.entry()
	return err
}

func (r *run) prepare() error {
	if err := r.CheckFormat(r.Path, r.Image.BuildOptions()); err != nil && r.isImage && r.loadDebugFile() != nil {
		return fmt.Errorf("%w, or put its debug file beside it (%w)", err, r.loadDebugFile())
	}
	if err := r.checkOutputs(); err != nil {
		return err
	}
	return r.startProfiles()
}

// prepareTrace must come before frames are looked up for printing.
func (r *run) prepareTrace() {
	if r.TraceFormat != launch.FormatRaw {
		r.useDebugFile()
	}
}

func (r *run) ended(store *pith.Store, inst *pith.Instance) {
	if r.MemProfile != "" {
		_ = (*vm.Store)(store).Census() // A store that was interrupted cannot, and its garbage counts as live.
	}
	if inst != nil {
		r.printCallCounts(inst)
	}
}
