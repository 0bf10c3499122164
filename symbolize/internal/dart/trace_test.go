package dart

import (
	"slices"
	"strings"
	"testing"
)

func TestWhoseFrames(t *testing.T) {
	lines := map[string]string{
		"idA":    "build_id: 'aa'",
		"idB":    "build_id: 'bb'",
		"atA":    "isolate_instructions: 1000, vm_instructions: 800",
		"atB":    "isolate_instructions: 2000, vm_instructions: 1800",
		"frameA": "#00 abs 1010 virt 110 _kDartIsolateSnapshotInstructions+0x10",
		"frameB": "#00 abs 1820 virt 120 _kDartVmSnapshotInstructions+0x20",
	}
	for order, want := range map[string][]string{
		"idA atA frameA idB atB frameB": {"aa", "bb"},
		"idA atA idB atB frameB frameA": {"bb", "aa"},
		"idA atA frameA frameB":         {"aa", ""},
		"idA idA atA frameA":            {"aa"},
		"idA idB atA atB frameA frameB": {"", ""},
		"idA idB atA idB atB frameB":    {"bb"},
	} {
		for _, separator := range []string{"\n", " "} {
			var text string
			for name := range strings.FieldsSeq(order) {
				text += lines[name] + separator
			}
			var log Log
			var got []string
			for line := range strings.Lines(text) {
				for _, frame := range log.Read(line) {
					got = append(got, frame.BuildID)
				}
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s, parted by %q: got %q, want %q", order, separator, got, want)
			}
		}
	}
}
