package launch

import (
	"errors"
	"slices"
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
