// Pith-run runs images, and does nothing else. "pith bundle" joins it with one image, whose executable it then is.
//
// Run "pith-run --help" for its flags.
package main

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

func main() {
	p := launch.Program{Command: "pith-run", Exits: true, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	err := load(&p, os.Args)
	if err == nil && p.Image != nil {
		err = run(&p)
	}
	os.Exit(launch.ExitCode(os.Stderr, p.Command, err))
}

// load fills in p from the bundle that this is, or else from the arguments. It leaves it without an image if they
// ask only for help or the version.
func load(p *launch.Program, args []string) error {
	flags := newFlags()
	p.AddFlags(flags)
	own, err := bundle.Own()
	if own.Image == nil && err == nil {
		return loadFile(p, flags, args[1:])
	}
	p.Command, p.Path, p.Args = filepath.Base(args[0]), args[0], args[1:]
	if err := errors.Join(err, flags.Parse(own.Flags)); err != nil {
		return err
	}
	p.Image, err = pith.Load(own.Image, nil)
	return err
}

func loadFile(p *launch.Program, flags flagSet, args []string) error {
	var trust launch.Trust
	trust.AddFlags(flags)
	version := flags.Bool("version", false, "print the version")
	switch err := errors.Join(flags.Parse(args), p.Check()); {
	case errors.Is(err, flag.ErrHelp):
		_, err = fmt.Print(flags.help())
		return err
	case err != nil:
		return usageError(err)
	case *version:
		_, err = fmt.Println("pith-run", pith.Version)
		return err
	case flags.NArg() == 0:
		return usageError(errors.New("expected an image to run"))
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

func run(p *launch.Program) error {
	if err := p.CheckFormat(p.Path, p.Image.BuildOptions()); err != nil {
		return err
	}
	return p.Run(context.Background())
}
