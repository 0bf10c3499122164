package launch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/build"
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
