package aarch64

import (
	"slices"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
)

// The encodings are GNU as's.
func TestExitsOfAnAdapter(t *testing.T) {
	const (
		call   = "\x04\x00\x00\x94" // bl
		branch = "\x04\x00\x00\x14" // b
		drop   = "\xbf\x03\x00\x91" // mov sp, x29
		tail   = "\x00\x02\x1f\xd6" // br x16
	)
	code := FrameSetup + call + branch + PopFrame + Return + drop + PopFrame + drop + PopFrame + tail + PopFrame + branch
	want := []abi.Exit{{Start: 20, End: 24}, {Start: 32, End: 44}, {Start: 48, End: 52}}
	if got := Processor.Exits([]byte(code)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestUnlinkedKeepsAllButTheAddress(t *testing.T) {
	for text, words := range map[string][2]uint32{
		"bl":                   {0x97fffbfe, 0x94000000},
		"b":                    {0x17fffbfe, 0x14000000},
		"b.ne":                 {0x54000081, 0x54000001},
		"cbz w3":               {0x34ffffc3, 0x34000003},
		"tbnz x1, #40":         {0xb7400021, 0xb7400001},
		"ldr d1":               {0x5c000201, 0x5c000001},
		"adrp x16":             {0xd0000030, 0x90000010},
		"add x16, x16, #0x18":  {0x91006210, 0x91000210},
		"ldr q1, [x16, #0x20]": {0x3dc00a01, 0x3dc00201},
	} {
		if got := Processor.Unlinked(words[0]); got != words[1] {
			t.Errorf("%s: got %#x, want %#x", text, got, words[1])
		}
	}
}
