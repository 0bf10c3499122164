package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/internal/bundle"
	"github.com/pithwasm/pith/internal/facade"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/internal/launch/components"
	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/internal/wasm"
)

type bundleFlags struct {
	runner   string
	trust    launch.Trust
	settings launch.Settings
	// components are the settings that only a component has.
	components components.Settings
	// builtIn names the flags of the settings, and forModules those that compile.
	builtIn, forModules []string
	build               buildFlags
}

func newBundleCommand() *cobra.Command {
	var b bundleFlags
	cmd := &cobra.Command{
		Use:   "bundle [flags] -o OUT FILE",
		Short: "Make one executable from an image, a module or a component",
		Long: `Join an image and a runner into one executable, for the image's target. A module is built first.
So is a component, whose executable runs it as a command, or serves HTTP with it.

The flags that pith run has too are built in, and all of the executable's arguments are the guest's.
Its crashes symbolize with the image's debug file, which for a module goes to OUT.debug.`,
		Example: `  pith bundle -o app app.pith
  pith bundle --dir /var/lib/app::/data --max-memory 64MiB --crash-dir /var/crash/app -o app app.pith
  pith bundle --target windows/amd64 -o app.exe app.wasm
  pith bundle --addr :8080 --allow-connect api.example.com:443 -o server server.wasm`,
		Args:              oneFile,
		ValidArgsFunction: filesEndingIn("pith", "wasm"),
		RunE:              func(cmd *cobra.Command, args []string) error { return b.bundle(cmd, args[0]) },
	}
	flags := cmd.Flags()
	b.builtIn = flagsAddedBy(flags, func() {
		addRunFlags(cmd, &b.settings)
		b.components.AddFlags(sharedFlags{flags})
	})
	b.forModules = flagsAddedBy(flags, func() { b.build.addFlags(cmd) })
	b.trust.AddFlags(sharedFlags{flags})
	flags.StringVarP(&b.build.save.Path, "output", "o", "", "write the executable to `OUT`")
	flags.StringVar(&b.runner, "runner", "", "take the runner from `FILE`, and not from beside pith")
	return cmd
}

func flagsAddedBy(flags *pflag.FlagSet, add func()) (names []string) {
	var before []string
	flags.VisitAll(func(f *pflag.Flag) { before = append(before, f.Name) })
	add()
	flags.VisitAll(func(f *pflag.Flag) {
		if !slices.Contains(before, f.Name) {
			names = append(names, f.Name)
		}
	})
	return names
}

func (b *bundleFlags) bundle(cmd *cobra.Command, input string) error {
	if b.build.save.Path == "" {
		return usageError(cmd, errors.New("expected -o and the executable's name"))
	}
	if err := b.settings.Check(); err != nil {
		return usageError(cmd, err)
	}
	if err := b.build.check(cmd, input); err != nil {
		return err
	}
	contents, err := b.trust.Read(input)
	if err != nil {
		return err
	}
	if launch.IsELF(contents) {
		return b.bundleImage(cmd, input, contents)
	}
	return b.bundleModule(cmd, input, contents)
}

func (b *bundleFlags) bundleImage(cmd *cobra.Command, input string, contents []byte) error {
	img, err := image.Load(contents, image.OpenOptions{})
	if err != nil {
		return fmt.Errorf("%s: %w", input, err)
	}
	for _, name := range b.forModules {
		if cmd.Flags().Changed(name) && (name != "target" || b.build.config.Target != img.Target) {
			return fmt.Errorf("--%s cannot change %s, which is already compiled: give it to pith build", name, input)
		}
	}
	runner, err := b.findRunner(cmd, img.Program.Has(image.FeatureComponent), img.Target)
	if err != nil {
		return err
	}
	executable, err := b.join(cmd, runner, input, img)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(atomicfile.File{Path: b.build.save.Path, Data: executable, Executable: true}); err != nil {
		return err
	}
	return b.describe(cmd, runner, executable, img)
}

func (b *bundleFlags) bundleModule(cmd *cobra.Command, input string, module []byte) error {
	runner, err := b.findRunner(cmd, wasm.IsComponent(module), b.build.config.Target)
	if err != nil {
		return err
	}
	b.build.config.Target, b.build.request.Fuel = cmp.Or(b.build.config.Target, runner.target), b.settings.Fuel.Given()
	out, err := b.build.compile(cmd, input, module)
	if err != nil {
		return err
	}
	executable, err := b.join(cmd, runner, input, out.Image)
	if err != nil {
		return err
	}
	b.build.save.Bundle = executable
	if err := out.Save(b.build.save); err != nil {
		return err
	}
	return b.describe(cmd, runner, executable, out.Image)
}

// join refuses now what the bundle would refuse on the device.
func (b *bundleFlags) join(cmd *cobra.Command, runner *runnerFile, input string, img *image.Image) ([]byte, error) {
	options := strings.Fields(img.Options)
	err := errors.Join(runner.checkRuns(input, img), b.settings.CheckImage(input, options), b.settings.CheckFormat(input, options))
	if err != nil {
		return nil, err
	}
	check := b.checkModule
	if img.Program.Has(image.FeatureComponent) {
		check = b.checkComponent
	}
	if err := check(input, img); err != nil {
		return nil, err
	}
	executable, err := bundle.Make(runner.contents, bundle.Contents{Image: img.Bytes(), Flags: b.givenFlags(cmd.Flags())})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", runner.path, err)
	}
	return executable, nil
}

func (b *bundleFlags) checkModule(input string, img *image.Image) error {
	if !slices.ContainsFunc(img.Program.Exports, isStart) {
		return fmt.Errorf("%s is not a command, since it exports no function _start", input)
	}
	return cmp.Or(b.components.CheckModule(input), b.settings.CheckImports(input, img.Program.Imports))
}

func (b *bundleFlags) checkComponent(input string, img *image.Image) error {
	p, err := b.components.Program(&launch.Program{Settings: b.settings, Path: input, Image: facade.Image(img).(*pith.Image)})
	if err != nil {
		return err
	}
	return p.CheckForRunner()
}

func isStart(e wasm.Export) bool { return e.Name == "_start" && e.Kind == wasm.ExternFunc }

// givenFlags returns the flags to build in, as arguments for a runner.
func (b *bundleFlags) givenFlags(flags *pflag.FlagSet) (args []string) {
	for _, name := range b.builtIn {
		flag := flags.Lookup(name)
		if !flag.Changed {
			continue
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			args = append(args, "--"+name+"="+value)
		}
	}
	return args
}

func (b *bundleFlags) describe(cmd *cobra.Command, runner *runnerFile, executable []byte, img *image.Image) error {
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "%s: %d bytes for %v, of which the image has %d, build ID %v\n",
		printable.String(b.build.save.Path), len(executable), runner.target, len(img.Bytes()), img.BuildID)
	return err
}
