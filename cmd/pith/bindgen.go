package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/internal/component/bindgen"
	"github.com/pithwasm/pith/internal/inspect"
)

func newBindgenCommand() *cobra.Command {
	var output, pkg string
	cmd := &cobra.Command{
		Use:   "bindgen [flags] FILE",
		Short: "Write typed Go for a component's imports and exports",
		Long: `Write typed Go for the imports and the exports of a component, or of its image.

The imports of WASI 0.2 are left to package wasi/preview2.`,
		Example: `  pith bindgen --package plugin -o plugin/bindings.go plugin.wasm
  //go:generate pith bindgen -o bindings.go plugin.wasm`,
		Args:              oneFile,
		ValidArgsFunction: filesEndingIn("wasm", "pith"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if atomicfile.Same(args[0], output) {
				return fmt.Errorf("%s is the input, and would be overwritten", output)
			}
			file, err := inspect.Open(args[0], warner(cmd))
			if err != nil {
				return err
			}
			world, err := file.World()
			if err != nil {
				return err
			}
			source, err := bindgen.Generate(world, cmp.Or(pkg, os.Getenv("GOPACKAGE"), "bindings"))
			if err != nil {
				return err
			} else if output != "" {
				return atomicfile.Write(atomicfile.File{Path: output, Data: source})
			}
			_, err = cmd.OutOrStdout().Write(source)
			return err
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE`, and not to standard output")
	cmd.Flags().StringVar(&pkg, "package", "", "give the package that `NAME` (default: that of go generate, or else bindings)")
	return cmd
}
