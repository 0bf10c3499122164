// Package runner runs the scripts of the WebAssembly test suite on Pith, through its public API.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/test/wast"
)

// Options says how to run a script.
type Options struct {
	// Compile configures the compiler.
	Compile pith.CompileOptions
	// SaveDir, if set, is a folder in which each image is saved, to be run from there.
	SaveDir string
	// Stress forces a collection at every allocation.
	Stress bool
	// Snapshots, if set, replaces instances by those of their snapshots between actions, and counts how often.
	Snapshots *int
}

// Failure is a command that did not do what the script says.
type Failure struct {
	Line    int
	Message string
}

// Run runs a script in stores of its own. The error is for a fault outside any command.
func Run(ctx context.Context, commands []wast.Command, options Options) (Counts, []Failure, error) {
	r := &runner{
		options:     options,
		definitions: map[string]*module{},
		instances:   map[string]*instance{},
		registered:  map[string]*instance{},
	}
	var counts Counts
	var failures []Failure
	if err := r.newStore(); err != nil {
		return counts, nil, errors.Join(err, r.close())
	}
	for _, c := range commands {
		if c.Kind == wast.AssertMalformed && c.Module.Quoted {
			counts.TextSyntax++
			continue
		}
		err := r.command(ctx, c)
		switch {
		case c.Kind == wast.Register && !errors.Is(err, errUndefined):
		case err == nil:
			counts.Passed++
		case errors.Is(err, errEarlier):
			counts.Failed++
		default:
			counts.Failed++
			failures = append(failures, Failure{c.Line, err.Error()})
		}
	}
	return counts, failures, r.close()
}

var (
	// errEarlier is the outcome of a command that depends on one whose failure has been reported.
	errEarlier   = errors.New("an earlier command failed")
	errUndefined = errors.New("the script has no such module")
)

// passOn returns the outcome for the commands that depend on one whose outcome was err.
func passOn(err error) error {
	if err == nil {
		return nil
	}
	return errEarlier
}

// module is a definition. It has an image unless it has a reason why not.
type module struct {
	image   *pith.Image
	imports []wasm.Import
	missing error
}

// instance can be used unless it has a reason why not.
type instance struct {
	*pith.Instance
	missing      error
	isRegistered bool
	actions      uint
}

type runner struct {
	options Options
	store   *pith.Store
	imports pith.Imports
	images  []*pith.Image

	// The latest definition and instance are also under "".
	definitions map[string]*module
	instances   map[string]*instance
	registered  map[string]*instance
	// linked is set once the store may hold something that a later module can reach.
	linked bool
}

func (r *runner) newStore() error {
	r.store, r.imports = pith.NewStore(pith.Limits{}), pith.Imports{}
	if r.options.Stress {
		(*vm.Store)(r.store).Stress()
	}
	return errors.Join(r.refuel(), defineSpectest(&r.imports, r.store))
}

func (r *runner) refuel() error {
	if !r.options.Compile.Fuel {
		return nil
	}
	return r.store.SetFuel(math.MaxUint64)
}

func (r *runner) close() error {
	err := r.store.Close()
	for _, img := range r.images {
		err = errors.Join(err, img.Close())
	}
	return err
}

func (r *runner) command(ctx context.Context, c wast.Command) error {
	if err := r.refuel(); err != nil {
		return err
	}
	switch c.Kind {
	case wast.Define:
		m, err := r.compile(ctx, c.Module)
		r.definitions[""], r.definitions[c.ID] = m, m
		return err
	case wast.DefineAndInstantiate:
		m, err := r.compile(ctx, c.Module)
		r.definitions[""], r.definitions[c.ID] = m, m
		return cmp.Or(err, r.addInstance(ctx, c.ID, m))
	case wast.Instantiate:
		if r.definitions[c.Of] == nil {
			return errUndefined
		}
		return r.addInstance(ctx, c.ID, r.definitions[c.Of])
	case wast.Register:
		inst := r.instances[c.Of]
		if inst == nil {
			return errUndefined
		}
		r.registered[c.Text], r.linked, inst.isRegistered = inst, true, true
		if inst.Instance != nil {
			r.imports.DefineInstance(c.Text, inst.Instance)
		}
		return nil
	case wast.AssertMalformed, wast.AssertInvalid:
		return r.assertRejected(ctx, c)
	}
	if c.Module != nil {
		return r.assertNoInstance(ctx, c)
	}
	return r.assertAction(ctx, c)
}

// compile returns a module even with an error, so that later commands can be accounted for.
func (r *runner) compile(ctx context.Context, source *wast.Module) (m *module, err error) {
	m = &module{}
	defer func() { m.missing = passOn(err) }()
	binary, err := source.Binary()
	if err != nil {
		return m, fmt.Errorf("assembling: %w", err)
	}
	decoded, err := wasm.Decode(binary)
	if err != nil {
		return m, err
	}
	m.imports = decoded.Imports
	img, err := pith.Compile(ctx, binary, &r.options.Compile)
	if err != nil {
		return m, err
	}
	if r.options.SaveDir != "" {
		path := filepath.Join(r.options.SaveDir, fmt.Sprintf("%d.pith", len(r.images)))
		if err := errors.Join(img.Save(path, nil), img.Close()); err != nil {
			return m, err
		}
		if img, err = pith.Open(path, nil); err != nil {
			return m, err
		}
	}
	m.image, r.images = img, append(r.images, img)
	return m, nil
}

func (r *runner) addInstance(ctx context.Context, id string, m *module) error {
	// Some scripts have dozens of 64-bit memories, and an emulator takes 400 MB for each that is open.
	if !r.linked && r.instances[""] != nil {
		if err := errors.Join(r.store.Close(), r.newStore()); err != nil {
			return err
		}
	}
	r.linked = r.linked || id != ""
	created, err := r.instantiate(ctx, m)
	inst := &instance{Instance: created, missing: passOn(err)}
	r.instances[""], r.instances[id] = inst, inst
	if err != nil {
		r.abandonShared(m, inst.missing)
	}
	return err
}

// timeout stops code that was compiled into an endless loop.
const timeout = time.Minute

func (r *runner) instantiate(ctx context.Context, m *module) (*pith.Instance, error) {
	if m.missing != nil {
		return nil, m.missing
	}
	r.linked = r.linked || len(m.imports) > 0
	for _, im := range m.imports {
		if from := r.registered[im.Module]; from != nil && from.missing != nil {
			return nil, from.missing
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return m.image.Instantiate(ctx, &r.imports, pith.WithStore(r.store))
}

// abandonShared gives up the instances whose memories or tables m would have shared. As m never
// ran, they may no longer hold what the script expects.
func (r *runner) abandonShared(m *module, reason error) {
	for _, im := range m.imports {
		from := r.registered[im.Module]
		if from != nil && from.missing == nil && (im.Kind == wasm.ExternMemory || im.Kind == wasm.ExternTable) {
			from.missing = reason
		}
	}
}

func (r *runner) assertRejected(ctx context.Context, c wast.Command) error {
	binary, err := c.Module.Binary()
	if err != nil {
		return fmt.Errorf("assembling: %w", err)
	}
	img, err := pith.Compile(ctx, binary, &r.options.Compile)
	if err == nil {
		r.images = append(r.images, img)
		return fmt.Errorf("the module compiled, want %q", c.Text)
	}
	if !errors.As(err, new(*wasm.Error)) {
		return fmt.Errorf("got %w, want %q", err, c.Text)
	}
	return nil
}

// assertNoInstance checks that a valid module fails to link, or traps as it starts.
func (r *runner) assertNoInstance(ctx context.Context, c wast.Command) error {
	m, compileErr := r.compile(ctx, c.Module)
	_, err := r.instantiate(ctx, m)
	if errors.Is(err, errEarlier) {
		if c.Kind == wast.AssertTrap {
			r.abandonShared(m, err)
		}
		return cmp.Or(compileErr, err)
	}
	switch {
	case c.Kind == wast.AssertTrap && isTrap(err, c.Text):
	case c.Kind == wast.AssertUnlinkable && errors.As(err, new(*pith.LinkError)) && strings.Contains(err.Error(), c.Text):
	case err == nil:
		return fmt.Errorf("the module was instantiated, want %q", c.Text)
	default:
		return fmt.Errorf("instantiating: got %s, want %q", describeError(err), c.Text)
	}
	return nil
}

// isTrap reports whether err is the trap that a script describes, perhaps with an index after it.
func isTrap(err error, message string) bool {
	var trap *pith.Trap
	if nullTraps.MatchString(message) {
		message = pith.TrapNullReference.String()
	}
	return errors.As(err, &trap) && strings.HasPrefix(message, trap.Kind.String())
}

// nullTraps matches the scripts' words for TrapNullReference, which does not say of what type.
var nullTraps = regexp.MustCompile(`^null \w+ reference$`)

func describeError(err error) string {
	if trap := new(pith.Trap); errors.As(err, &trap) {
		return fmt.Sprintf("trap %q", trap.Message())
	}
	return fmt.Sprintf("error %q", err)
}
