//go:build amd64 || arm64

package sys

import "testing"

func TestTheFirstCensusWaitsOnlyForAFewMappingsInAmpleSpace(t *testing.T) {
	var b budget
	for claimed := uint64(1); claimed <= earlyMappings+1; claimed++ {
		check(t, b.claim(Usage{1, PageSize}))
		want := claimed > earlyMappings || AddressSpace() < ampleSpace
		if counted := b.hosts != (Usage{}); counted != want {
			t.Fatalf("after %d mappings, the host is known to have %v", claimed, b.hosts)
		}
	}
}
