// Package tooling is what "pith run" adds to package launch: modules, which it compiles and caches, debug files,
// profiles, core dumps, and calls of any export. It also runs a guest for "pith build --init".
package tooling

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/internal/launch/components"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/wasi"
)

// Program says what to run, and how. Its Image and Hooks are set by Run.
type Program struct {
	launch.Program
	launch.Trust
	// Invoke names the export to call in place of _start, with Args. Its results go to Stdout.
	Invoke string
	// Components has the settings that only a component has.
	Components components.Settings
	// TraceWASI logs each call of WASI to Stderr.
	TraceWASI bool
	// CoreDump, if set, is a file for the guest's state at a crash.
	CoreDump string
	// Compile is for a module. Its ModuleDir, Warn, Fuel and CacheDir are ignored.
	Compile pith.CompileOptions
	Cache   Cache
	// DebugFiles, for an image whose debug file is not beside it, are as Paths of locate.Options.
	DebugFiles []string
	// CPUProfile and MemProfile, if set, are where to write profiles of the guest.
	CPUProfile, MemProfile string
	// PGOOut, if set, is where to write the counts that guide a build.
	PGOOut string
	// MemProfileRate is as for profile.StartMemory.
	MemProfileRate int64
}

// A run is a Program that has been loaded.
type run struct {
	*Program
	isImage bool
	// component is nil for a core module.
	component *components.Program
	profiles  []recording

	loadDebugFile  func() error
	triedDebugFile bool
}

// Run is that of package launch, whose stacks then have all the names and lines that can be found.
func (p *Program) Run(ctx context.Context) error {
	return p.loaded(ctx, func(r *run) error {
		if err := r.setHooks(); err != nil {
			return err
		}
		return p.Program.Run(ctx)
	})
}

// loaded calls use once the program has its image, and has found any debug file.
func (p *Program) loaded(ctx context.Context, use func(*run) error) error {
	r := &run{Program: p}
	if err := r.load(ctx); err != nil {
		return err
	}
	defer r.Image.Close()
	if err := cmp.Or(r.checkFlags(), r.findComponent()); err != nil {
		return err
	}
	if r.isImage {
		path, err := r.findDebugFile(ctx)
		if err != nil {
			return err
		}
		defer r.holdDebugFile(path)()
	}
	return use(r)
}

// load opens an image, or compiles a module.
func (r *run) load(ctx context.Context) (err error) {
	compile := func(options *pith.CompileOptions) (*pith.Image, error) { return pith.CompileFile(ctx, r.Path, options) }
	// A digest must be that of the very bytes that are compiled.
	if r.SHA256 != "" || !isModuleFile(r.Path) {
		img, module, err := r.Open(r.Path)
		if r.Image, r.isImage = img, img != nil; err != nil || r.isImage {
			return err
		}
		compile = func(options *pith.CompileOptions) (*pith.Image, error) {
			img, err := pith.Compile(ctx, module, options)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", r.Path, err)
			}
			return img, nil
		}
	}
	options := r.Compile
	options.ModuleDir, options.Warn, options.Fuel = filepath.Dir(r.Path), r.Warn, r.Fuel.Given()
	options.RecordPGO = r.PGOOut != ""
	r.Image, err = r.Cache.use(options, compile)
	r.Compiled = true
	return err
}

// isModuleFile reports whether path is a file that can be read twice, and starts as a module does.
func isModuleFile(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := sys.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var start [4]byte
	_, err = f.ReadAt(start[:], 0)
	return err == nil && string(start[:]) == "\x00asm"
}

// checkFlags refuses a flag that would silently do nothing.
func (r *run) checkFlags() error {
	switch {
	case r.isImage && r.Compile.DebugSource != "":
		return fmt.Errorf("--debug-source applies only to a module, and %s is already compiled: give it to pith build", r.Path)
	case r.isImage && len(r.Compile.RefuseFeatures) != 0:
		return fmt.Errorf("--refuse-features applies only to a module, and %s is already compiled: give it to pith build", r.Path)
	case r.isImage && r.PGOOut != "":
		return fmt.Errorf("--pgo-out applies only to a module, and %s is already compiled: run the .wasm", r.Path)
	case r.isImage:
		return checkKind(r.Path, r.Image, r.Compile)
	case len(r.DebugFiles) != 0:
		return fmt.Errorf("--debug applies only to an image, and %s is a module", r.Path)
	}
	return nil
}

// checkKind refuses an image if its code is not of the kind that is asked for.
func checkKind(path string, img *pith.Image, asked pith.CompileOptions) error {
	target, err := arch.ParseTarget(string(img.Target()))
	if err != nil {
		return err
	}
	built := build.CodeIn(img.BuildOptions()).Spelt(target)
	var flags []string
	if asked.CanonicalNaNs && !built.CanonicalNaNs {
		flags = append(flags, "--canonical-nans")
	}
	if asked.Checks != "" && build.Checks(asked.Checks) != built.Checks {
		flags = append(flags, "--checks")
	}
	if asked.CPU != "" && abi.CPU(asked.CPU) != built.CPU {
		flags = append(flags, "--cpu")
	}
	if flags == nil {
		return nil
	}
	return fmt.Errorf("%s cannot change %s, which is already compiled: give it to pith build", strings.Join(flags, " or "), path)
}

func (r *run) setHooks() (err error) {
	r.Hooks = launch.Hooks{Prepare: r.prepare, Symbolize: r.prepareTrace, Ended: r.ended}
	if r.TraceWASI {
		r.DefineWASI = func(imports *pith.Imports) { wasi.DefineTraced(imports, r.Stderr) }
	}
	if r.CoreDump != "" {
		r.Dump = r.saveCoreDump
	}
	if r.CPUProfile != "" || r.MemProfile != "" || r.PGOOut != "" {
		r.Save = r.saveProfiles
	}
	if r.component != nil {
		return r.setComponentHooks()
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
