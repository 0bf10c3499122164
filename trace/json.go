package trace

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/traces/fold"
	"github.com/pithwasm/pith/internal/traces/syntax"
)

// jsonVersion would change only if a field's meaning did. New fields do not change it.
const jsonVersion = 1

// plainTrace is a Trace without its methods.
type plainTrace Trace

type jsonTrace struct {
	Version int `json:"pith_trace"`
	plainTrace
	Fingerprint string `json:"fingerprint,omitempty"`
}

// MarshalJSON writes the trace, and its fingerprint if it has one, in a form that "pith symbolize"
// reads. If that would take more than 64 KiB, it leaves out what [Trace.Shorten] does.
func (t Trace) MarshalJSON() (text []byte, err error) {
	fingerprint := t.Fingerprint()
	measure := func(t *Trace) int {
		j := jsonTrace{jsonVersion, plainTrace(*t), fingerprint}
		if j.Frames == nil {
			j.Frames = []Frame{}
		}
		text, err = json.Marshal(j)
		return len(text) + len("\n")
	}
	if len(t.Frames) > fold.MaxShown || !t.mayFit(syntax.MaxSize) || measure(&t) > syntax.MaxSize {
		t.Stderr = lastLines(t.Stderr, syntax.MaxSize/2)
		t.fit(syntax.MaxSize, measure)
	}
	return text, err
}

// lastLines returns the last lines that take at most size bytes of JSON.
func lastLines(lines []string, size int) []string {
	for i, line := range slices.Backward(lines) {
		quoted, _ := json.Marshal(line) // no string fails
		size -= len(quoted) + len(",")
		if size < 0 {
			return append([]string{fmt.Sprintf("…(%d lines omitted)…", i+1)}, lines[i+1:]...)
		}
	}
	return lines
}

// UnmarshalJSON reads what MarshalJSON wrote, in this or any other version of Pith.
func (t *Trace) UnmarshalJSON(data []byte) error {
	j := jsonTrace{Version: jsonVersion}
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	if j.Version != jsonVersion {
		return fmt.Errorf("the trace has format %d, and this version of Pith reads format %d", j.Version, jsonVersion)
	}
	*t = Trace(j.plainTrace)
	return nil
}

type jsonFrame struct {
	Host          bool     `json:"host,omitempty"`
	FiberBoundary bool     `json:"fiber_boundary,omitempty"`
	BuildID       string   `json:"build_id,omitempty"`
	Address       uint32   `json:"address,omitempty"`
	Exact         bool     `json:"exact,omitempty"`
	Func          *uint32  `json:"func,omitempty"`
	Offset        uint32   `json:"offset,omitempty"`
	Name          string   `json:"name,omitempty"`
	File          string   `json:"file,omitempty"`
	Line          uint32   `json:"line,omitempty"`
	Column        uint32   `json:"column,omitempty"`
	Inlined       Inlining `json:"inlined,omitempty"`
	Values        string   `json:"values,omitempty"`
	Access        string   `json:"access,omitempty"`
}

// MarshalJSON writes the fields that are known.
func (f Frame) MarshalJSON() ([]byte, error) {
	j := jsonFrame{f.Host, f.FiberBoundary, f.BuildID, f.Address, f.Exact, nil, f.Offset, f.Name, f.File, f.Line, f.Column, f.Inlined, f.Values, f.Access}
	if f.HasFunc {
		j.Func = &f.Func
	}
	return json.Marshal(j)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (f *Frame) UnmarshalJSON(data []byte) error {
	var j jsonFrame
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	*f = Frame{j.Host, j.FiberBoundary, j.BuildID, j.Address, j.Exact, 0, j.Func != nil, j.Offset, j.Name, j.File, j.Line, j.Column, j.Inlined, j.Values, j.Access}
	if f.HasFunc {
		f.Func = *j.Func
	}
	return nil
}

var inliningNames = [...]string{NotInlined: "", InlinedByPith: "pith", InlinedInModule: "module"}

// MarshalText returns "pith", "module" or nothing.
func (i Inlining) MarshalText() ([]byte, error) {
	if int(i) >= len(inliningNames) {
		return nil, fmt.Errorf("unknown kind of inlining %d", i)
	}
	return []byte(inliningNames[i]), nil
}

// UnmarshalText reads what MarshalText wrote.
func (i *Inlining) UnmarshalText(text []byte) error {
	for kind, name := range inliningNames {
		if name == string(text) {
			*i = Inlining(kind)
			return nil
		}
	}
	return fmt.Errorf("unknown kind of inlining %q", text)
}
