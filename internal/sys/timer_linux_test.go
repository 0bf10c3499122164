//go:build amd64 || arm64

package sys

import "testing"

func TestPreemptionOff(t *testing.T) {
	for godebug, want := range map[string]bool{
		"":                                    false,
		"asyncpreemptoff=1":                   true,
		"gctrace=1,asyncpreemptoff=2":         true,
		"asyncpreemptoff=1,asyncpreemptoff=0": false,
		"asyncpreemptoff=1,asyncpreemptoff=x": true,
	} {
		if got := preemptionOff(godebug); got != want {
			t.Errorf("preemptionOff(%q) = %v", godebug, got)
		}
	}
}
