package tooling

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/wasi"
)

// Init is "pith build --init": it runs a module as far as the end of an export, and has an image start from there.
type Init struct {
	Export string
	// Settings are what the guest is granted.
	Settings launch.Settings
	// Output gets both of the guest's output streams, and its stack if it crashes.
	Output io.Writer
}

// initProgramName is the guest's only argument. The module's path would make the image depend on that.
const initProgramName = "app"

// Apply returns a build of module whose instances start where the export has ended.
//
// The module is compiled again, for this machine and with canonical NaNs. So it runs whatever the target is,
// and leaves the same bits on every machine.
func (i *Init) Apply(ctx context.Context, out *build.Output, module []byte, options pith.CompileOptions) (result *build.Output, err error) {
	if err := out.Image.Program.CheckSnapshot(); err != nil {
		return nil, err
	}
	options.CanonicalNaNs = true
	img, err := pith.Compile(ctx, module, &options)
	if err != nil {
		return nil, err
	}
	defer img.Close()
	if _, err := parseArguments(img, i.Export, nil); err != nil {
		return nil, err
	}
	var world fixedWorld
	defer world.close()
	output := struct{ io.Writer }{i.Output} // The guest must not see whether it is a terminal.
	program := launch.Program{Settings: i.Settings, Path: initProgramName, Image: img, Compiled: true, Stdout: output, Stderr: output, Command: "pith"}
	program.TrapUnknownImports, program.Configure = true, world.configure
	program.Enter = func(ctx context.Context, inst *pith.Instance) error {
		if _, err := callExport(ctx, inst, i.Export); err != nil {
			return err
		}
		return (*vm.Instance)(inst).Capture(func(state *image.State) (err error) {
			result, err = out.WithState(state)
			return err
		})
	}
	return result, explainEnd(program.Run(ctx))
}

// explainEnd makes a guest's end an error of the build, which has an exit code of its own.
func explainEnd(err error) error {
	if exit, ok := errors.AsType[*wasi.ExitError](err); ok {
		return fmt.Errorf("the guest exited with code %d, and did not return", exit.Code)
	}
	if errors.Is(err, launch.ErrStopped) {
		return errors.New("the guest crashed")
	}
	return err
}

// A fixedWorld takes all from WASI that would differ between two builds.
type fixedWorld struct {
	elapsed time.Duration
	roots   []*os.Root
}

// tick passes whenever the guest looks at a clock, so that one which waits by looking gets on.
const tick = time.Microsecond

func (w *fixedWorld) monotonic() time.Duration {
	w.elapsed += tick
	return w.elapsed
}

func (w *fixedWorld) configure(config *wasi.Config) error {
	config.Random, config.Monotonic = rand.NewChaCha8([32]byte{}), w.monotonic
	config.Now = func() time.Time { return epoch().Add(w.monotonic()) }
	config.Sleep = func(_ context.Context, d time.Duration) error {
		w.elapsed += min(d, math.MaxInt64/2-w.elapsed) // The clock must not wrap around.
		return nil
	}
	for i := range config.Mounts {
		mount := &config.Mounts[i]
		root, err := os.OpenRoot(mount.Dir)
		if err != nil {
			return fmt.Errorf("mounting %q: %w", mount.Path, err)
		}
		w.roots = append(w.roots, root)
		mount.Dir, mount.FS = "", wasi.Writable(timelessTree{root})
	}
	return nil
}

func (w *fixedWorld) close() {
	for _, root := range w.roots {
		_ = root.Close() // Nothing is written through a folder's own descriptor.
	}
}
