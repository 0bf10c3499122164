package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// logFiles are the inputs of triage, and the errors from opening them.
type logFiles struct {
	args []string
	err  error
}

// findLogs checks the arguments before any time is spent on them.
func findLogs(args []string) (*logFiles, error) {
	for _, arg := range args {
		if _, err := os.Stat(arg); err != nil && arg != "-" {
			return nil, err
		}
	}
	if len(args) == 0 {
		args = []string{"-"}
	}
	return &logFiles{args: args}, nil
}

// all yields each log, open.
func (l *logFiles) all(yield func(string, io.Reader) bool) {
	for _, arg := range l.args {
		if arg == "-" && !yield("stdin", os.Stdin) || arg != "-" && !l.walk(arg, yield) {
			return
		}
	}
}

// walk yields a file, or the regular files below a folder. There it passes over names that start with
// a dot, as drafts of crash files do, and links, such as one to the newest of rotated logs.
func (l *logFiles) walk(path string, yield func(string, io.Reader) bool) bool {
	file, err := os.Open(path)
	if err != nil {
		l.err = errors.Join(l.err, err)
		return true
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.IsDir() {
		return yield(path, file)
	}
	entries, err := file.ReadDir(0)
	l.err = errors.Join(l.err, err)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") && (e.IsDir() || e.Type().IsRegular()) && !l.walk(filepath.Join(path, e.Name()), yield) {
			return false
		}
	}
	return true
}
