// Package launch runs a program as "pith run" does: from a file that is an image or a module, with
// the settings and arguments of a command line.
package launch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/wasi"
)

// stackBytes is what Linux gives a program's main thread, and so what programs are written for.
const stackBytes = 8 << 20

// Program says what to run, and how.
type Program struct {
	Path string
	// Args follow the program's name, and are also the arguments of Invoke.
	Args []string
	// Invoke names the export to call in place of _start. Its results go to System.Stdout.
	Invoke string
	// Timeout, unless it is zero, limits the time for running. Compiling does not count.
	Timeout time.Duration
	// System is what the guest can reach. Its Args are set from the fields above.
	System wasi.Config
	Warn   func(error)
}

// Run runs the program. An error that the guest caused is a *pith.Trap, with all the names and
// lines that can be found.
func (p *Program) Run(ctx context.Context) error {
	config := p.System
	config.Args = append([]string{filepath.Base(p.Path)}, p.Args...)
	system, err := wasi.New(config)
	if err != nil {
		return err
	}
	defer system.Close()
	img, isImage, err := p.load(ctx)
	if err != nil {
		return err
	}
	defer img.Close()

	if p.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.Timeout)
		defer cancel()
	}
	err = p.run(ctx, img, system)
	_, exited := errors.AsType[*wasi.ExitError](err)
	if _, trapped := errors.AsType[*pith.Trap](err); trapped && !exited && isImage {
		if err := img.LoadDebugFile(p.Path + ".debug"); err != nil && !errors.Is(err, fs.ErrNotExist) {
			p.Warn(err)
		}
	}
	return err
}

// load opens an image, or compiles a module.
func (p *Program) load(ctx context.Context) (img *pith.Image, isImage bool, err error) {
	f, err := os.Open(p.Path)
	if err != nil {
		return nil, false, err
	}
	defer f.Close()
	// An image is mapped. A pipe cannot be read at an offset, and so is read below.
	var start [len(elfMagic)]byte
	if _, err := f.ReadAt(start[:], 0); err == nil && string(start[:]) == elfMagic {
		img, err := pith.Open(p.Path, nil)
		return img, true, err
	}
	data, err := io.ReadAll(f)
	if err != nil {
		return nil, false, err
	}
	if isImage = bytes.HasPrefix(data, []byte(elfMagic)); isImage {
		img, err = pith.Load(data, nil)
	} else {
		img, err = pith.Compile(ctx, data, &pith.CompileOptions{ModuleDir: filepath.Dir(p.Path), Warn: p.Warn})
	}
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", p.Path, err)
	}
	return img, isImage, nil
}

const elfMagic = "\x7fELF"

func (p *Program) run(ctx context.Context, img *pith.Image, system *wasi.System) error {
	var args []pith.Value
	if p.Invoke != "" {
		var err error
		if args, err = parseArguments(img, p.Invoke, p.Args); err != nil {
			return err
		}
	}
	inst, err := system.Instantiate(ctx, img, nil, pith.WithLimits(pith.Limits{StackBytes: stackBytes}))
	if err != nil {
		return err
	}
	defer inst.Close()

	switch {
	case p.Invoke == "_initialize": // instantiating has called it
		return nil
	case p.Invoke != "":
		results, err := inst.Call(ctx, p.Invoke, args...)
		for i := 0; i < len(results) && err == nil; i++ {
			_, err = fmt.Fprintln(p.System.Stdout, results[i])
		}
		return err
	case inst.Func("_start") == nil:
		return fmt.Errorf("%s is not a command, since it exports no function _start: use --invoke NAME (%s)", p.Path, describeExports(img))
	}
	return wasi.Start(ctx, inst)
}
