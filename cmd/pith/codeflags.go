package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/wasm"
)

// addMachineFlags is for every command that may compile a module. The usage of each flag ends with when.
func addMachineFlags(cmd *cobra.Command, checks, cpu *string, canonicalNaNs *bool, when string) {
	flags := cmd.Flags()
	flags.StringVar(checks, "checks", "", "the `KIND` of checks: guard (pages and signals, on Linux) or explicit"+when)
	flags.StringVar(cpu, "cpu", "", "the `LEVEL` of the processor: "+strings.Join(build.CPUNames(), ", ")+when)
	flags.BoolVar(canonicalNaNs, "canonical-nans", false, "give every NaN that arithmetic makes the same bits"+when)
	completeWith(cmd, "checks", build.ChecksNames())
	completeWith(cmd, "cpu", build.CPUNames())
}

// addRequestFlags is addMachineFlags for a command that does not run what it compiles.
func addRequestFlags(cmd *cobra.Command, r *build.Request, when string) {
	addMachineFlags(cmd, &r.Checks, &r.CPU, &r.CanonicalNaNs, when)
	addFuelFlag(cmd, &r.Fuel, when)
}

func addFuelFlag(cmd *cobra.Command, fuel *bool, when string) {
	cmd.Flags().BoolVar(fuel, "fuel", false, "count the instructions that run, for pith run --fuel"+when)
}

func addRefuseFlag(cmd *cobra.Command, lists *[]string) {
	cmd.Flags().StringArrayVar(lists, "refuse-features", nil, "refuse a module that uses any feature of a `LIST`, such as simd,gc,threads")
	completeWith(cmd, "refuse-features", wasm.FeatureIDs())
}
