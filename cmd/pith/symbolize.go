package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/internal/debuginfo/locate"
	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/symbolize"
)

type symbolizeFlags struct {
	symbolFlags
	input, output string
	addresses     []string
	json          bool
}

func newSymbolizeCommand() *cobra.Command {
	var s symbolizeFlags
	cmd := &cobra.Command{
		Use:   "symbolize [flags]",
		Short: "Turn the stack traces in a log into source lines",
		Long: `Copy a log, and rewrite the stack frames in it as functions and source positions.

Each frame names its image's build ID. The debug file with that ID is looked for in the files and
folders given with -d, then on the servers in DEBUGINFOD_URLS. If it is lost, --wasm rebuilds it.
--wasm also decodes the traces of WAMR, Wasmtime, Wasmer, V8 and SpiderMonkey, and a Dart debug file
decodes Dart's.

Frames that cannot be resolved stay as they were, and make the exit code 1.`,
		Example: `  pith symbolize -d app.pith.debug < crash.log
  journalctl -f -u app | pith symbolize -d symbols/
  pith symbolize --wasm app.wasm -i crash.log --json
  pith symbolize -d app.pith.debug --address 0x1a3`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usageError(cmd, fmt.Errorf("unexpected argument %q: give a log with -i, and a debug file with -d", args[0]))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return s.run(cmd) },
	}
	s.define(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&s.input, "input", "i", "-", "read the log from `IN`")
	flags.StringVarP(&s.output, "output", "o", "-", "write to `OUT`")
	flags.BoolVar(&s.json, "json", false, "write only the traces, each as one line of JSON")
	flags.StringSliceVar(&s.addresses, "address", nil, "look up `ADDRESS` in the one debug file, or as an offset in the one module (repeatable)")
	cmd.MarkFlagsMutuallyExclusive("address", "input")
	return cmd
}

func (s *symbolizeFlags) run(cmd *cobra.Command) error {
	symbolizer, err := s.symbolizer(cmd)
	if err != nil {
		return err
	}
	frames, err := s.addressFrames(cmd)
	if err != nil {
		return err
	}
	in := os.Stdin
	if s.input != "-" {
		if in, err = os.Open(s.input); err != nil {
			return err
		}
		defer in.Close()
	}
	out, err := s.create(in)
	if err != nil {
		return err
	}
	switch {
	case frames != nil:
		err = s.lookUp(cmd, symbolizer, out, frames)
	case s.json:
		err = symbolizer.Traces(cmd.Context(), in, func(t symbolize.Trace) error { return json.NewEncoder(out).Encode(t) })
	default:
		err = symbolizer.Log(cmd.Context(), out, in)
	}
	err = s.excuse(cmd, err)
	if out != os.Stdout {
		err = errors.Join(err, out.Close())
	}
	return err
}

// create opens the output, unless that would destroy an input.
func (s *symbolizeFlags) create(in *os.File) (*os.File, error) {
	if s.output == "-" {
		return os.Stdout, nil
	}
	inputs := slices.Concat(s.options.DebugFiles, s.options.Modules, s.options.ObfuscationMaps, []string{s.options.DebugSource})
	inInfo, inErr := in.Stat()
	outInfo, outErr := os.Stat(s.output)
	isLog := inErr == nil && outErr == nil && outInfo.Mode().IsRegular() && os.SameFile(inInfo, outInfo)
	if isLog || slices.ContainsFunc(inputs, func(path string) bool { return atomicfile.Same(path, s.output) }) {
		return nil, fmt.Errorf("%s is an input, and would be overwritten", s.output)
	}
	return os.Create(s.output)
}

// addressFrames returns a frame for each --address.
func (s *symbolizeFlags) addressFrames(cmd *cobra.Command) ([]symbolize.Frame, error) {
	if len(s.addresses) == 0 {
		return nil, nil
	}
	if len(s.options.DebugFiles)+len(s.options.Modules) != 1 {
		return nil, usageError(cmd, errors.New("--address needs exactly one debug file or one module"))
	}
	var id string
	if len(s.options.DebugFiles) == 1 {
		var err error
		if id, err = locate.BuildID(s.options.DebugFiles[0]); err != nil {
			return nil, err
		}
	}
	var frames []symbolize.Frame
	for _, text := range s.addresses {
		// As for addr2line, an address is hexadecimal with or without "0x".
		address, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "0x"), 16, 32)
		if err != nil || address == 0 {
			return nil, usageError(cmd, fmt.Errorf("%q is not an address, which is a hexadecimal number from 0x1 to 0xffffffff", text))
		}
		if id == "" {
			frames = append(frames, symbolize.Frame{Offset: uint32(address)})
		} else {
			frames = append(frames, symbolize.Frame{BuildID: id, Address: uint32(address), Exact: true})
		}
	}
	return frames, nil
}

// lookUp prints the frames at each address: as lines that start with it, or as one array of JSON.
func (s *symbolizeFlags) lookUp(cmd *cobra.Command, symbolizer *symbolize.Symbolizer, w io.Writer, addresses []symbolize.Frame) error {
	frames, lookupErr := symbolizer.Frames(cmd.Context(), addresses)
	out := bufio.NewWriter(w)
	for _, native := range traces.Native(frames) {
		if s.json {
			if err := json.NewEncoder(out).Encode(native); err != nil {
				return err
			}
			continue
		}
		for _, f := range native {
			if f.Name == "" && f.HasFunc {
				f.Name = fmt.Sprintf("$f%d", f.Func)
			}
			f.Name = cmp.Or(f.Name, "??")
			fmt.Fprintf(out, "%#x: %s\n", cmp.Or(f.Address, f.Offset), traces.AppendSource(nil, &f))
		}
	}
	return cmp.Or(out.Flush(), lookupErr)
}
