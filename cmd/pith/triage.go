package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pithwasm/pith/internal/triage"
	"github.com/pithwasm/pith/symbolize"
)

type triageFlags struct {
	symbolFlags
	format, since string
	failOnNew     bool
}

var triageFormats = []string{"text", "json"}

func newTriageCommand() *cobra.Command {
	var t triageFlags
	cmd := &cobra.Command{
		Use:   "triage [flags] [FILE|DIR...]",
		Short: "Group the crashes in logs and crash files",
		Long: `Read logs and crash files, or standard input, and print each distinct crash once, most frequent
first, with its count, cause, builds and symbolized stack. Debug files are found as for "pith symbolize".

Frames that cannot be resolved, and traces that cannot be read whole, make the exit code 1.`,
		Example: `  pith triage -d symbols/ /var/log/app/ crashes/
  journalctl -u app | pith triage -d symbols/ --format json > known.json
  pith triage -d symbols/ --since known.json --fail-on-new test.log`,
		RunE: t.run,
	}
	t.define(cmd)
	flags := cmd.Flags()
	flags.StringVar(&t.format, "format", "text", "write the report as `text|json`")
	flags.StringVar(&t.since, "since", "", "mark the groups that the report `OLD.json` lacks as new")
	flags.BoolVar(&t.failOnNew, "fail-on-new", false, "exit with 3 if any group is new")
	cobra.CheckErr(cmd.MarkFlagFilename("since", "json"))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(triageFormats, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (t *triageFlags) run(cmd *cobra.Command, args []string) error {
	if !slices.Contains(triageFormats, t.format) {
		return usageError(cmd, fmt.Errorf("--format is text or json, not %q", t.format))
	}
	if t.failOnNew && t.since == "" {
		return usageError(cmd, errors.New("--fail-on-new needs --since, with the report that has the known groups"))
	}
	known, err := t.readKnown()
	if err != nil {
		return err
	}
	symbolizer, err := t.symbolizer(cmd)
	if err != nil {
		return err
	}
	logs, err := findLogs(args)
	if err != nil {
		return err
	}
	groups, missing := symbolizer.Triage(cmd.Context(), logs.all)
	if _, ok := errors.AsType[*symbolize.MissingError](missing); missing != nil && !ok {
		return missing
	}
	report := triage.New(groups)
	if known != nil {
		report.MarkNew(known)
	}
	write := report.WriteText
	if t.format == "json" {
		write = report.WriteJSON
	}
	err = errors.Join(write(cmd.OutOrStdout()), logs.err, t.excuse(cmd, missing))
	if n := report.NewGroups(); err == nil && t.failOnNew && n > 0 {
		return triage.NewGroupsError(n)
	}
	return err
}

func (t *triageFlags) readKnown() (triage.Known, error) {
	if t.since == "" {
		return nil, nil
	}
	file, err := os.Open(t.since)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	known, err := triage.ReadKnown(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.since, err)
	}
	return known, nil
}
