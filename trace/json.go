package trace

import (
	"encoding/json"
	"fmt"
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
	Module        string   `json:"module,omitempty"`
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

// UnmarshalJSON reads what MarshalJSON wrote.
func (f *Frame) UnmarshalJSON(data []byte) error {
	var j jsonFrame
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	*f = Frame{j.Host, j.FiberBoundary, j.BuildID, j.Address, j.Exact, j.Module, 0, j.Func != nil, j.Offset, j.Name, j.File, j.Line, j.Column, j.Inlined, j.Values, j.Access}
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
