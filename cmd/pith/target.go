package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/pithwasm/pith/internal/abi/arch"
)

// targetFlag is a flag that is zero only if it is not given.
type targetFlag struct{ *arch.Target }

func (f targetFlag) Set(name string) (err error) {
	*f.Target, err = arch.ParseTarget(name)
	return err
}

func (targetFlag) Type() string { return "target" }

// targetsFlag is a flag that can be repeated.
type targetsFlag struct{ list *[]arch.Target }

func (f targetsFlag) Set(name string) error {
	target, err := arch.ParseTarget(name)
	*f.list = append(*f.list, target)
	return err
}

func (f targetsFlag) String() string {
	var names []string
	for _, target := range *f.list {
		names = append(names, target.String())
	}
	return strings.Join(names, ",")
}

func (targetsFlag) Type() string { return "targets" }

func addTargetFlag(cmd *cobra.Command, target *arch.Target, usage string) {
	cmd.Flags().Var(targetFlag{target}, "target", usage)
	completeWith(cmd, "target", arch.TargetNames())
}

// targetChoices completes the usage of a flag that says what to compile for.
func targetChoices() string {
	return strings.Join(arch.TargetNames(), ", ") + " (default: this machine, if it is one of them)"
}
