// Package runner is the main program of pith-run and of pith-run-component, and so of every bundle.
package runner

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/launch"
)

// A Runner is what differs between them.
type Runner struct {
	Name string
	// About opens the help.
	About string
	// Own returns what has been added to the executable.
	Own func() (bundle.Contents, error)
	// AddFlags, unless it is nil, adds to those that every runner has.
	AddFlags func(launch.FlagSet)
	Run      func(context.Context, *launch.Program) error
}

// Main runs an image, and exits.
func Main(r *Runner) {
	p := launch.Program{Command: r.Name, Exits: true, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	err := r.load(&p, os.Args)
	if err == nil && p.Image != nil {
		err = r.run(&p)
	}
	os.Exit(launch.ExitCode(os.Stderr, p.Command, err))
}

// load fills in p from the bundle that this is, or else from the arguments. It leaves it without an image if they
// ask only for help or the version.
func (r *Runner) load(p *launch.Program, args []string) error {
	flags := newFlags(r.Name)
	p.AddFlags(flags)
	if r.AddFlags != nil {
		r.AddFlags(flags)
	}
	own, err := r.Own()
	if own.Image == nil && err == nil {
		return r.loadFile(p, flags, args[1:])
	}
	p.Command, p.Path, p.Args = filepath.Base(args[0]), args[0], args[1:]
	if err := errors.Join(err, flags.Parse(own.Flags)); err != nil {
		return err
	}
	p.Image, err = pith.Load(own.Image, nil)
	return err
}

func (r *Runner) loadFile(p *launch.Program, flags flagSet, args []string) error {
	var trust launch.Trust
	trust.AddFlags(flags)
	version := flags.Bool("version", false, "print the version")
	switch err := errors.Join(flags.Parse(args), p.Check()); {
	case errors.Is(err, flag.ErrHelp):
		_, err = fmt.Print(flags.help(r.About))
		return err
	case err != nil:
		return flags.usageError(err)
	case *version:
		_, err = fmt.Println(r.Name, pith.Version)
		return err
	case flags.NArg() == 0:
		return flags.usageError(errors.New("expected an image to run"))
	}
	p.Path, p.Args = flags.Arg(0), flags.Args()[1:]
	img, contents, err := trust.Open(p.Path)
	if img == nil && err == nil {
		_, err = pith.Load(contents, nil) // which says what the file is
		return fmt.Errorf("%s: %w", p.Path, err)
	}
	p.Image = img
	return err
}

func (r *Runner) run(p *launch.Program) error {
	if err := p.CheckFormat(p.Path, p.Image.BuildOptions()); err != nil {
		return err
	}
	return r.Run(context.Background(), p)
}
