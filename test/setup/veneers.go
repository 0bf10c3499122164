package setup

import (
	"testing"

	"github.com/pithwasm/pith/internal/compiler/target/arm64"
)

// ShortenCalls makes what this process compiles for arm64 during a test use veneers, as if it were huge: for
// every call that goes back, and for those that go ahead by more than reach bytes. No other test may run meanwhile.
func ShortenCalls(t testing.TB, reach int64) {
	call := &arm64.Format.Fields[arm64.Format.Veneer.For]
	old := *call
	t.Cleanup(func() { *call = old })
	call.Min, call.Max = 0, reach
}
