package pith

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/pithwasm/pith/internal/traces/syntax"
	"github.com/pithwasm/pith/trace"
)

// MarshalJSON writes the trap in at most 64 KiB, in the form that "pith symbolize" reads and that
// unmarshals into a Trap or a symbolize.Trace.
func (t *Trap) MarshalJSON() ([]byte, error) {
	return t.ShortTrace().MarshalJSON()
}

// UnmarshalJSON reads what MarshalJSON wrote. Of Err, only the text comes back. A kind of trap
// that this version of Pith does not know is 0.
func (t *Trap) UnmarshalJSON(data []byte) error {
	var tr trace.Trace
	if err := json.Unmarshal(data, &tr); err != nil {
		return err
	}
	*t = Trap{decoded: &tr}
	for kind := TrapUnreachable; kind < trapKindsEnd; kind++ {
		if kind.String() == cmp.Or(tr.Cause, tr.Message) {
			t.Kind = kind
		}
	}
	if t.Kind.String() != tr.Message && tr.Message != syntax.LinearStackOverflow {
		t.Err = errors.New(tr.Message)
	}
	return nil
}
