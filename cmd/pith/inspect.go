package main

import (
	"github.com/spf13/cobra"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/inspect"
)

func newInspectCommand() *cobra.Command {
	var function string
	var frames, asJSON, asWIT bool
	var debugPaths []string
	var target arch.Target
	var compileMemory uint64
	cmd := &cobra.Command{
		Use:   "inspect [flags] FILE",
		Short: "Show what an image, a bundle, a module or a debug file holds",
		Long: `Show the header, features, imports and exports of an image, a bundle, a module or a debug file.
Those of a component are its world, in WIT.

For --func and --frames, a module is compiled in memory, and an image is read together
with its debug file, if that is beside it or given with -d.`,
		Example: `  pith inspect app.pith
  pith inspect --json app.pith
  pith inspect --func main app.pith
  pith inspect --frames --func 42 app.wasm`,
		Args:              oneFile,
		ValidArgsFunction: filesEndingIn("pith", "wasm", "debug"),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := inspect.Open(args[0], warner(cmd))
			if err != nil {
				return err
			}
			file.CompileMemory, file.DebugPaths = compileMemory, debugPaths
			if err := file.SetTarget(target); err != nil {
				return err
			}
			switch {
			case asJSON:
				return file.WriteJSON(cmd.OutOrStdout())
			case asWIT:
				return file.WriteWIT(cmd.OutOrStdout())
			case frames:
				return file.ListFrames(cmd.Context(), cmd.OutOrStdout(), function)
			case function != "":
				return file.Disassemble(cmd.Context(), cmd.OutOrStdout(), function)
			}
			return file.Summarize(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&function, "func", "", "disassemble the function with this `NAME|INDEX`")
	cmd.Flags().BoolVar(&frames, "frames", false, "list the frame table: each call and trap, with its wasm offset")
	cmd.Flags().BoolVar(&asJSON, "json", false, "write JSON, whose shape is stable")
	cmd.Flags().BoolVar(&asWIT, "wit", false, "write only a component's world, as a WIT file")
	cmd.MarkFlagsMutuallyExclusive("json", "wit", "func")
	cmd.MarkFlagsMutuallyExclusive("json", "wit", "frames")
	cmd.Flags().StringArrayVarP(&debugPaths, "debug", "d", nil, "look for the debug file in `FILE|DIR` (repeatable)")
	addTargetFlag(cmd, &target, "compile a module for `OS/ARCH`: "+targetChoices())
	addCompileMemoryFlag(cmd, &compileMemory)
	return cmd
}
