package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pithwasm/pith/internal/size"
	sizereport "github.com/pithwasm/pith/internal/size/report"
)

func newSizeCommand() *cobra.Command {
	s := sizeFlags{textTop: 20}
	cmd := s.command(&cobra.Command{
		Use:   "size [flags] FILE...",
		Short: "Show what takes the room in images",
		Long: `Divide each image into parts that add up to its size, or group its bytes with --by.
Also give its size when compressed with zstd.

A FILE is an image, a bundle, or a module to compile first. A debug file is looked for beside it,
then in the files and folders given with -d, then on the servers in DEBUGINFOD_URLS.

The exit code is 3 if a size is over --budget or --max-growth.`,
		Example: `  pith size app.pith
  pith size --by package,function --top 5 app.pith
  pith size -o size.html app.pith
  pith size --budget 2MB app.pith plugin.pith
  pith size --compressed --budget 500kB app.pith`,
	}, 1, anyNumber, func(images []*size.Image, q *sizereport.Query) (*sizereport.Report, error) {
		return sizereport.Size(images, q), nil
	})
	s.addBuildFlags(cmd)
	s.addListFlags(cmd)
	s.addSortFlag(cmd)
	s.addGroupingFlags(cmd)
	cmd.Flags().StringVar(&s.budget, "budget", "", "fail if the images together are larger than `SIZE`, such as 2MB")
	cmd.Flags().BoolVar(&s.compressed, "compressed", false, "hold the compressed size to --budget")
	cmd.AddCommand(newSizeWhyCommand(), newSizeDiffCommand(), newSizeDuplicatesCommand(), newSizeOptionsCommand())
	return cmd
}

func newSizeWhyCommand() *cobra.Command {
	s := sizeFlags{textTop: 10, maxFiles: 1}
	var chains int
	cmd := s.command(&cobra.Command{
		Use:   "why [flags] FILE [FUNCTION]",
		Short: "Show what keeps a function in an image, and what would go with it",
		Long: `Show the shortest chains of calls to a function from an export, the start function or a table,
and what would go if it went. Also list the functions that were wholly inlined or dropped.

FUNCTION is an index, a name, the name of an export or an import, or a part of just one name.`,
		Example: `  pith size why app.pith printf_core
  pith size why app.pith 412
  pith size why --top 0 app.pith       list every function that has no code`,
	}, 1, 2, func(images []*size.Image, q *sizereport.Query) (*sizereport.Report, error) {
		if chains < 0 {
			return nil, errors.New("the number of chains is negative")
		}
		q.Chains = chains
		return sizereport.Explain(images[0], s.operand, q)
	})
	s.addBuildFlags(cmd)
	s.addListFlags(cmd)
	s.addSortFlag(cmd)
	cmd.Flags().IntVar(&chains, "chains", defaultChains, "show the `N` shortest chains, and the shortest from any other kind of root")
	return cmd
}

func newSizeDiffCommand() *cobra.Command {
	s := sizeFlags{textTop: 20, keys: []sizereport.Key{sizereport.ByItem}}
	cmd := s.command(&cobra.Command{
		Use:   "diff [flags] OLD NEW",
		Short: "Show what is new, gone, grown and shrunk",
		Long: `Compare two images. Functions are matched by name, less Rust's hashes, and those that have no
name by their code, so shifted indexes make no noise.

The exit code is 3 if NEW is over --budget or --max-growth.`,
		Example: `  pith size diff old.pith new.pith
  pith size diff --by package,generic -o diff.html old.pith new.pith
  pith size diff --target linux/amd64 --target linux/arm64 app.wasm app.wasm
  pith size diff --max-growth 1% old.pith new.pith
  pith size diff --format markdown old.pith new.pith`,
	}, 2, 2, func(images []*size.Image, q *sizereport.Query) (*sizereport.Report, error) {
		return sizereport.Compare(images[0], images[1], q), nil
	})
	s.addBuildFlags(cmd)
	s.addListFlags(cmd)
	s.addSortFlag(cmd)
	s.addGroupingFlags(cmd)
	cmd.Flags().StringVar(&s.budget, "budget", "", "fail if NEW is larger than `SIZE`, such as 2MB")
	cmd.Flags().StringVar(&s.maxGrowth, "max-growth", "", "fail if NEW has grown by more than `LIMIT`, such as 1% or 10kB")
	cmd.Flags().BoolVar(&s.compressed, "compressed", false, "hold the compressed size to --budget and --max-growth")
	return cmd
}

func newSizeDuplicatesCommand() *cobra.Command {
	s := sizeFlags{textTop: 10}
	cmd := s.command(&cobra.Command{
		Use:   "duplicates [flags] FILE...",
		Short: "Find repeated functions and data, within and across images",
		Long: `Find functions that are identical apart from their patched sites, functions that differ only in
constants, and repeated data, each with the bytes that sharing one copy would save.`,
		Example: `  pith size duplicates app.pith
  pith size duplicates --top 3 app.pith plugins/*.pith`,
	}, 1, anyNumber, func(images []*size.Image, q *sizereport.Query) (*sizereport.Report, error) {
		return sizereport.FindDuplicates(images, q), nil
	})
	s.addBuildFlags(cmd)
	s.addListFlags(cmd)
	return cmd
}

func newSizeOptionsCommand() *cobra.Command {
	var s sizeFlags
	cmd := &cobra.Command{
		Use:   "options [flags] APP.wasm",
		Short: "Show what each trace option would cost a module",
		Long: `Show the size of a module's image with each trace option of "pith build".

The module is compiled once, and again for each option that records frames. An image with its
debug file is much quicker, and gives the other options.`,
		Example: `  pith size options app.wasm
  pith size options -O size app.wasm`,
	}
	s.addCodeFlags(cmd)
	return s.command(cmd, 1, 1, func(images []*size.Image, q *sizereport.Query) (*sizereport.Report, error) {
		return sizereport.PriceOptions(cmd.Context(), images[0], q)
	})
}

// anyNumber is the most arguments of a command that takes any number.
const anyNumber = -1

func argumentsBetween(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) == 0:
			return usageError(cmd, errors.New("expected an image or a module"))
		case len(args) < least:
			return usageError(cmd, fmt.Errorf("expected %d files, but got %d", least, len(args)))
		case most != anyNumber && len(args) > most:
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}
