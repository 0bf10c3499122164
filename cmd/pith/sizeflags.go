package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/debuginfo/locate"
	"github.com/pithwasm/pith/internal/size"
	"github.com/pithwasm/pith/internal/size/render"
	sizereport "github.com/pithwasm/pith/internal/size/report"
)

// defaultChains is how many chains lead to a function, in "pith size why" and in every page.
const defaultChains = 3

// sizeFlags is what "pith size" and its subcommands share.
type sizeFlags struct {
	// These are the defaults of --top for text, and of --by for a format that draws no tree.
	textTop int
	keys    []sizereport.Key
	// If maxFiles is set, an argument after that many is the operand.
	maxFiles int
	operand  string

	opener            size.Opener
	request           build.Request
	by, profiles      []string
	format, output    string
	top               int
	filter, sort      string
	budget, maxGrowth string
	compressed        bool
}

type makeReport func([]*size.Image, *sizereport.Query) (*sizereport.Report, error)

func (s *sizeFlags) command(cmd *cobra.Command, leastArgs, mostArgs int, report makeReport) *cobra.Command {
	cmd.Args = argumentsBetween(leastArgs, mostArgs)
	cmd.ValidArgsFunction = cobra.FixedCompletions([]cobra.Completion{"pith", "wasm"}, cobra.ShellCompDirectiveFilterFileExt)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if s.maxFiles > 0 && len(args) > s.maxFiles {
			args, s.operand = args[:s.maxFiles], args[s.maxFiles]
		}
		return s.run(cmd, args, report)
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&s.opener.Paths, "debug", "d", nil, "look for debug files in `FILE|DIR` (repeatable)")
	flags.StringVar(&s.format, "format", "", "write `FORMAT`: "+strings.Join(render.Formats(), ", ")+" (default: by the extension of OUT, or text)")
	flags.StringVarP(&s.output, "output", "o", "-", "write to `OUT`")
	addCompileMemoryFlag(cmd, &s.opener.Build.MemoryLimit)
	completeWith(cmd, "format", render.Formats())
	return cmd
}

func completeWith(cmd *cobra.Command, flag string, choices []string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

func (s *sizeFlags) addCodeFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&s.request.Optimize, "optimize", "O", "", "compile modules for this `GOAL`: speed or size")
	completeWith(cmd, "optimize", build.GoalNames())
	cmd.Flags().StringArrayVar(&s.profiles, "pgo", nil, "compile modules with the profile in `FILE` (repeatable)")
	addRequestFlags(cmd, &s.request, ", for modules")
	cmd.Flags().Var(targetsFlag{&s.opener.Targets}, "target", "compile modules for `OS/ARCH`, given once or for each: "+targetChoices())
	completeWith(cmd, "target", arch.TargetNames())
}

func (s *sizeFlags) addBuildFlags(cmd *cobra.Command) {
	s.addCodeFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&s.request.Features, "call-stack-features", nil, "compile modules with this `LIST`, as for pith build")
	flags.StringVar(&s.request.Frames, "frames", "", "compile modules with this `KIND` of frames")
	flags.BoolVar(&s.request.PerfProfiling, "enable-perf-profiling", false, "compile modules to count and time every call")
	flags.BoolVar(&s.request.Obfuscate, "obfuscate", false, "compile modules with tokens for names")
}

func (s *sizeFlags) addListFlags(cmd *cobra.Command) {
	cmd.Flags().IntVar(&s.top, "top", 0, fmt.Sprintf("show `N` entries of each list, or 0 for all (default: %d in text and Markdown, otherwise all)", s.textTop))
	cmd.Flags().StringVar(&s.filter, "filter", "", "show only what has a name that matches `REGEXP`")
}

func (s *sizeFlags) addSortFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.sort, "sort", "", "sort by `COLUMN`: "+strings.Join(sizereport.Orders(), ", "))
	completeWith(cmd, "sort", sizereport.Orders())
}

func (s *sizeFlags) addGroupingFlags(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&s.by, "by", nil, "group by `KEYS`, outermost first: "+strings.Join(sizereport.Keys(), ", "))
	completeWith(cmd, "by", sizereport.Keys())
}

func (s *sizeFlags) query(cmd *cobra.Command, format render.Format) (q *sizereport.Query, err error) {
	q = &sizereport.Query{Top: s.top, Unchanged: format.TreeKeys != nil, Chains: defaultChains}
	if s.top < 0 {
		return nil, errors.New("the number after --top is negative")
	}
	if q.By, err = sizereport.ParseKeys(s.by); err != nil {
		return nil, err
	}
	if q.Sort, err = sizereport.ParseOrder(s.sort); err != nil {
		return nil, err
	}
	if s.filter != "" {
		if q.Filter, err = regexp.Compile(s.filter); err != nil {
			return nil, fmt.Errorf("--filter: %w", err)
		}
	}
	hasTop := cmd.Flags().Changed("top")
	if format.IsText && !hasTop {
		q.Top = s.textTop
	}
	switch {
	case q.By != nil:
	case format.TreeKeys != nil:
		q.By = format.TreeKeys
	case hasTop || s.filter != "" || s.sort != "": // which the list of parts has no use for
		q.By = []sizereport.Key{sizereport.ByItem}
	default:
		q.By = s.keys
	}
	return q, nil
}

// limits takes a flag that is given, but empty, for a mistake: in CI it is an unset variable.
func (s *sizeFlags) limits(cmd *cobra.Command) (sizereport.Limits, error) {
	limits := sizereport.Limits{Compressed: s.compressed}
	hasBudget, hasGrowth := cmd.Flags().Changed("budget"), cmd.Flags().Changed("max-growth")
	if s.compressed && !hasBudget && !hasGrowth {
		return limits, errors.New("--compressed says which size a limit is for, and no limit is given: the report has both sizes without it")
	}
	var budgetErr, growthErr error
	if hasBudget {
		limits.Budget, budgetErr = sizereport.ParseBudget(s.budget)
	}
	if hasGrowth {
		limits.Growth, growthErr = sizereport.ParseGrowth(s.maxGrowth)
	}
	return limits, errors.Join(budgetErr, growthErr)
}

func (s *sizeFlags) run(cmd *cobra.Command, paths []string, report makeReport) error {
	format, formatErr := render.Choose(s.format, s.output)
	q, queryErr := s.query(cmd, format)
	limits, limitErr := s.limits(cmd)
	options, optionsErr := s.request.Options()
	if err := errors.Join(formatErr, queryErr, limitErr, optionsErr); err != nil {
		return usageError(cmd, err)
	}
	if format.IsBinary && s.output == "-" && term.IsTerminal(int(os.Stdout.Fd())) {
		return usageError(cmd, fmt.Errorf("%s is not text: give a file with -o", format.Name))
	}
	isOutput := func(path string) bool {
		return atomicfile.Same(path, s.output) || atomicfile.Same(path+".debug", s.output)
	}
	if slices.ContainsFunc(slices.Concat(paths, s.opener.Paths, s.profiles), isOutput) {
		return fmt.Errorf("%s is an input, and would be overwritten", s.output)
	}

	s.opener.Build.Options, s.opener.Servers, s.opener.Warn = options, locate.ServersFromEnv(), warner(cmd)
	if err := s.opener.Build.UseProfiles(s.profiles); err != nil {
		return err
	}
	images, err := s.opener.Open(cmd.Context(), paths)
	if err != nil {
		return err
	}
	r, err := report(images, q)
	if err != nil {
		return err
	}
	if s.output == "-" {
		err = format.Write(cmd.OutOrStdout(), r)
	} else {
		var b bytes.Buffer
		if err = format.Write(&b, r); err == nil {
			err = atomicfile.Write(atomicfile.File{Path: s.output, Data: b.Bytes()})
		}
	}
	if err != nil {
		return err
	}
	return r.Check(limits)
}
