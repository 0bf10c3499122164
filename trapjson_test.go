package pith_test

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/pithwasm/pith"
)

func TestTrapGoesThroughJSON(t *testing.T) {
	for _, want := range []*pith.Trap{
		{Kind: pith.TrapDivideByZero},
		{Kind: pith.TrapHostError, Err: errors.New("unreachable")},
		{Kind: pith.TrapInterrupted, Err: errors.New("context deadline exceeded")},
	} {
		text, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		var got pith.Trap
		if err := json.Unmarshal(text, &got); err != nil || got.Kind != want.Kind || got.Error() != want.Error() || (got.Err == nil) != (want.Err == nil) {
			t.Errorf("%s came back as %v with kind %v, %v", text, &got, got.Kind, err)
		}
	}
}

func TestTrapOfALaterVersion(t *testing.T) {
	const text = `{"pith_trace":1,"kind":"trap","message":"new trouble","frames":[{"build_id":"00112233","address":260}]}`
	var trap pith.Trap
	if err := json.Unmarshal([]byte(text), &trap); err != nil {
		t.Fatal(err)
	}
	if trap.Kind != 0 || trap.Message() != "new trouble" || len(trap.Frames()) != 1 || trap.Frames()[0].Address != 260 {
		t.Errorf("got %v", &trap)
	}
	if again, err := json.Marshal(&trap); err != nil || string(again) != text {
		t.Errorf("it was written again as %s, %v", again, err)
	}
}

func TestATrapKeepsItsThreadsInJSON(t *testing.T) {
	const text = `{"pith_trace":1,"kind":"interrupt","message":"interrupted","thread":0,"frames":[],` +
		`"other_threads":[{"id":1,"same_stack":[3],"frames":[{"build_id":"00112233","address":260}]}],"omitted_threads":2}`
	var trap pith.Trap
	if err := json.Unmarshal([]byte(text), &trap); err != nil {
		t.Fatal(err)
	}
	trap.Trace().OtherThreads[0].Frames[0].Address++ // in a copy
	if again, err := json.Marshal(&trap); err != nil || string(again) != text {
		t.Errorf("it was written again as %s, %v", again, err)
	}
}
