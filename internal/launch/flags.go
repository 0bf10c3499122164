package launch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/bytesize"
)

// Settings are the flags that "pith run", pith-run and a bundle share.
type Settings struct {
	// Dirs, ReadOnlyDirs, Env and Listen are as the user wrote them.
	Dirs, ReadOnlyDirs, Env, Listen []string
	// TrapUnknownImports links a function that nothing defines, and traps when it is called.
	TrapUnknownImports bool

	// Timeout, unless it is zero, limits the time for running.
	Timeout                      time.Duration
	Fuel                         Fuel
	MaxMemory, MaxHeap, MaxStack bytesize.Positive
	MaxThreads                   Threads

	// TraceFormat is the form of the stacks that are printed. TraceExit asks for one also when the guest
	// exits with a code other than 0.
	TraceFormat TraceFormat
	TraceExit   bool
	// CrashDir, if set, is a folder that gets a file for each such stack.
	CrashDir string
}

// A FlagSet is what the libraries for flags have in common. A runner uses the smaller one.
type FlagSet interface {
	BoolVar(p *bool, name string, value bool, usage string)
	StringVar(p *string, name, value, usage string)
	StringArrayVar(p *[]string, name string, value []string, usage string)
	DurationVar(p *time.Duration, name string, value time.Duration, usage string)
	Var(value Value, name, usage string)
}

// A Value is that of a flag with a type of its own.
type Value interface {
	Set(string) error
	String() string
	Type() string
}

// AddFlags lets flags set s.
func (s *Settings) AddFlags(flags FlagSet) {
	s.TraceFormat = FormatText
	flags.StringArrayVar(&s.Dirs, "dir", nil, "give the guest a directory, `HOST[::GUEST]`; can be repeated")
	flags.StringArrayVar(&s.ReadOnlyDirs, "read-only-dir", nil, "like --dir, for a `HOST[::GUEST]` that it cannot change")
	flags.StringArrayVar(&s.Env, "env", nil, "set a variable, `NAME[=VALUE]`, by default to its value where the guest runs; can be repeated")
	flags.StringArrayVar(&s.Listen, "tcplisten", nil, "give the guest a socket that listens at `ADDRESS`, such as 127.0.0.1:8080; can be repeated")
	flags.BoolVar(&s.TrapUnknownImports, "trap-unknown-imports", false, "let the guest import functions other than WASI's, and trap if it calls one")
	flags.DurationVar(&s.Timeout, "timeout", 0, "stop the guest after a `DURATION`, such as 500ms or 2m")
	flags.Var(&s.Fuel, "fuel", "stop the guest with a trap after about `N` instructions, at the same one in every run")
	flags.Var(&s.MaxMemory, "max-memory", "let the guest's linear memories grow to no more than `SIZE`, such as 64MiB")
	flags.Var(&s.MaxHeap, "max-heap", "trap if the guest's reachable structs and arrays pass `SIZE`")
	flags.Var(&s.MaxStack, "max-stack", "trap if the guest's native stack passes `SIZE` (default 8MiB)")
	flags.Var(&s.MaxThreads, "max-threads", fmt.Sprintf("let the guest spawn no more than `N` threads at a time (default %d)", defaultThreads))
	flags.Var(&s.TraceFormat, "trace-format", "print stacks in `FORMAT`: text, raw (with no debug information), wamr or json")
	flags.BoolVar(&s.TraceExit, "trace-exit", false, "print the stack also when the guest exits with a code other than 0")
	flags.StringVar(&s.CrashDir, "crash-dir", "", fmt.Sprintf(
		"also write each crash as a JSON file in `DIR`, with the end of the guest's standard error; the last %d are kept", maxCrashFiles))
}

// Check finds the mistakes that are the same on any machine.
func (s *Settings) Check() error {
	_, err := s.mounts()
	for _, address := range s.Listen {
		_, addressErr := parseAddress(address)
		err = errors.Join(err, addressErr)
	}
	if s.Timeout < 0 {
		err = errors.Join(err, errors.New("the timeout is negative"))
	}
	return err
}

// CheckImage refuses an image, which has those build options, if it cannot be limited as s says.
func (s *Settings) CheckImage(path string, options []string) error {
	if s.Fuel.Given() && !build.CodeIn(options).Fuel {
		return fmt.Errorf("--fuel cannot limit %s, which does not count fuel: make it with pith build --fuel", path)
	}
	return nil
}

// CheckFormat refuses an image whose crash could not be printed as s says, if it has no debug file.
func (s *Settings) CheckFormat(path string, options []string) error {
	if s.TraceFormat == FormatWAMR && !slices.Contains(build.LayerNamesIn(strings.Join(options, " ")), "ip") {
		return fmt.Errorf("--trace-format wamr needs offsets in the .wasm, which %s does not keep: "+
			"build it with --call-stack-features=func-idx,ip,trap-ip", path)
	}
	return nil
}
