package launch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/debuginfo/locate"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/trace"
	"github.com/pithwasm/pith/wasi"
)

// TraceFormat is the form in which a stack is printed. It is a flag's value.
type TraceFormat string

// The forms. The zero value stands for FormatText.
const (
	FormatText TraceFormat = "text"
	FormatRaw  TraceFormat = "raw" // the text, with only what the image itself keeps
	FormatWAMR TraceFormat = "wamr"
	FormatJSON TraceFormat = "json"
)

// TraceFormats lists the names that Set takes.
func TraceFormats() []string {
	return []string{string(FormatText), string(FormatRaw), string(FormatWAMR), string(FormatJSON)}
}

// Set chooses the form with that name.
func (f *TraceFormat) Set(name string) error {
	if !slices.Contains(TraceFormats(), name) {
		return errors.New("choose from text, raw, wamr and json")
	}
	*f = TraceFormat(name)
	return nil
}

func (f *TraceFormat) String() string { return string(*f) }

// Type names the value in a usage message.
func (*TraceFormat) Type() string { return "FORMAT" }

// ErrStopped is the error of a guest that trapped or was interrupted. Its stack has been printed.
var ErrStopped = errors.New("the guest was stopped")

// checkFormat refuses to start a guest whose crash could not be printed as asked.
func (r *run) checkFormat() error {
	if r.TraceFormat != FormatWAMR || !r.isImage {
		return nil
	}
	if err := r.loadDebugFile(); err != nil && !r.keepsOffsets() {
		return fmt.Errorf("--trace-format wamr needs offsets in the .wasm, which %s does not keep: "+
			"build it with --call-stack-features=func-idx,ip,trap-ip, or put its debug file beside it (%w)", r.Path, err)
	}
	return nil
}

// keepsOffsets reports whether the image itself has the wasm offsets of its calls.
func (r *run) keepsOffsets() bool {
	return slices.Contains(build.LayerNamesIn(strings.Join(r.img.BuildOptions(), " ")), "ip")
}

// findDebugFile returns the path of an image's debug file. Only one that the user has asked for must exist.
func (r *run) findDebugFile(ctx context.Context) (string, error) {
	if len(r.DebugFiles) == 0 {
		return debuginfo.PathBeside(r.Path, r.img.BuildID()), nil
	}
	finder, err := locate.New(locate.Options{Paths: r.DebugFiles})
	if err != nil {
		return "", err
	}
	path, err := finder.Find(ctx, r.img.BuildID())
	if err != nil {
		return "", fmt.Errorf("%s has the build ID %s: %w", r.Path, r.img.BuildID(), err)
	}
	return path, nil
}

// holdDebugFile sets loadDebugFile. Reading the file waits until it is needed, but it is opened now,
// so that a guest whose image is rebuilt while it runs keeps its names and lines.
func (r *run) holdDebugFile(path string) (release func()) {
	held, err := os.Open(path)
	r.loadDebugFile = sync.OnceValue(func() error {
		loadErr := r.img.LoadDebugFile(path)
		if loadErr != nil && err == nil && r.img.LoadDebugFile(sys.PathOf(held)) == nil {
			return nil
		}
		return loadErr
	})
	return func() { held.Close() }
}

// useDebugFile completes the frames of an image if it has a debug file.
func (r *run) useDebugFile() {
	if !r.isImage || r.triedDebugFile {
		return
	}
	r.triedDebugFile = true
	if err := r.loadDebugFile(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		r.Warn(err)
	}
}

// prepareTrace must come before frames are looked up for printing.
func (r *run) prepareTrace() {
	if r.TraceFormat != FormatRaw {
		r.useDebugFile()
	}
}

// report tells of the crash that err is, if it is one, and returns what is left to say.
func (r *run) report(err error) error {
	trap, isTrap := errors.AsType[*pith.Trap](err)
	reason, interrupted := r.interruption(err)
	exit, exited := errors.AsType[*wasi.ExitError](err)
	switch {
	case interrupted && !isTrap: // between two calls, so with no stack
		r.crashed(pith.Trace{Kind: trace.KindInterrupt, Message: reason}, nil)
		return ErrStopped
	case !isTrap:
		return inCommandsWords(err)
	case exited && (exit.Code == 0 || !r.TraceExit && !errors.Is(trap, pith.ErrLimit)):
		return exit
	}
	r.prepareTrace()
	t := trap.ShortTrace()
	if t.Limit != nil {
		t.Limit.Setting = flags[t.Limit.Setting]
	}
	if exited {
		t.Kind, t.Cause = trace.KindExit, ""
		r.crashed(t, trap)
		return exit
	}
	if interrupted {
		t.Message = reason
	}
	r.crashed(t, trap)
	return ErrStopped
}

// crashed prints a crash, and writes the files that were asked for. The trap is nil if there is none.
func (r *run) crashed(t pith.Trace, trap *pith.Trap) {
	if r.TraceFormat == FormatRaw && !r.isImage {
		t.Frames = traces.Addresses(t.Frames) // as from an image that was built with no options
	}
	var errs []error
	// The files come first, since standard error may be a pipe that is full or broken.
	if r.CrashDir != "" {
		if err := r.saveCrash(t); err != nil {
			errs = append(errs, fmt.Errorf("cannot write the crash file: %w", err))
		}
	}
	if r.CoreDump != "" && trap != nil {
		errs = append(errs, r.saveCoreDump(trap))
	}
	if t.Kind == trace.KindExit && !r.TraceExit {
		t = pith.Trace{Kind: t.Kind, Message: t.Message, Limit: t.Limit}
	}
	r.print(t)
	if err := errors.Join(errs...); err != nil {
		r.Warn(err)
	}
}

func (r *run) print(t pith.Trace) {
	// If standard error fails, there is nowhere to say so.
	switch out := r.System.Stderr; r.TraceFormat {
	case FormatJSON:
		_ = json.NewEncoder(out).Encode(t)
	case FormatWAMR:
		fmt.Fprint(out, traces.WAMR(t))
	default:
		fmt.Fprint(out, t.String())
	}
}
