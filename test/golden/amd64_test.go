package golden

import (
	"regexp"
	"testing"

	"github.com/pithwasm/pith"
)

func TestAMD64(t *testing.T) {
	checkListings(t, "amd64", allExamples, pith.CompileOptions{Target: pith.LinuxAMD64}, x86Listing.withoutAddresses)
}

var x86Listing = listingSyntax{
	transfer: regexp.MustCompile(`^(j[a-z]+|call) (0x[0-9a-f]+)$`), call: "call",
	relative: regexp.MustCompile(`rip[-+]0x[0-9a-f]+`), shown: "rip",
}
