package wire

import (
	"math"
	"testing"
)

func TestStepUndoesDelta(t *testing.T) {
	values := []uint32{0, 1, 63, 64, 1 << 31, 1<<31 - 1, math.MaxUint32}
	for _, from := range values {
		for _, to := range values {
			if got := Step(from, Delta(from, to)); got != to {
				t.Errorf("from %d to %d came to %d", from, to, got)
			}
		}
	}
	if got := Delta[int32](5, 4); got != 1 {
		t.Errorf("a step of -1 is coded as %d, want 1", got)
	}
}

func TestReaderFailsForGood(t *testing.T) {
	for name, c := range map[string]struct {
		input []byte
		read  func(*Reader)
	}{
		"cut-off number":  {[]byte{0x80}, func(r *Reader) { r.Uint64() }},
		"33 bits":         {Append(nil, uint64(1<<32)), func(r *Reader) { r.Uint32() }},
		"count past end":  {[]byte{3, 1, 1}, func(r *Reader) { r.Count() }},
		"bytes past end":  {[]byte{3, 1, 1}, func(r *Reader) { r.Bytes() }},
		"bool other than": {[]byte{2, 1}, func(r *Reader) { r.Bool() }},
	} {
		r := NewReader(c.input)
		if c.read(&r); !r.Failed() || r.More() || r.Uint32() != 0 {
			t.Errorf("%s: the reader went on", name)
		}
	}
}
