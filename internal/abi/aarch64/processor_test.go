package aarch64

import (
	"encoding/binary"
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
	code := FrameSetup + call + branch + PopFrame + Return + drop + PopFrame + drop + PopFrame + tail + PopFrame + branch +
		PopFrame + drop + drop + call + tail // as at the start of a fiber
	want := []abi.Exit{{Start: 20, End: 24}, {Start: 40, End: 44}, {Start: 48, End: 52}}
	if got := Processor.Exits([]byte(code)); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestUnlinkKeepsAllButTheAddress(t *testing.T) {
	const adrp, unlinked, add = 0xd0000030, 0x90000010, 0x91006210
	for text, c := range map[string]struct{ linked, want [2]uint32 }{
		"bl; add":      {[2]uint32{0x97fffbfe, add}, [2]uint32{0x94000000, add}},
		"b; add":       {[2]uint32{0x17fffbfe, add}, [2]uint32{0x14000000, add}},
		"ldr d1; add":  {[2]uint32{0x5c000201, add}, [2]uint32{0x5c000001, add}},
		"adr; add":     {[2]uint32{0x100000b0, add}, [2]uint32{0x10000010, add}},
		"adrp; add":    {[2]uint32{adrp, add}, [2]uint32{unlinked, 0x91000210}},
		"adrp; ldr q1": {[2]uint32{adrp, 0x3dc00a01}, [2]uint32{unlinked, 0x3dc00201}},
	} {
		le := binary.LittleEndian
		code := le.AppendUint32(le.AppendUint32(nil, c.linked[0]), c.linked[1])
		Processor.Unlink(code)
		if got := [2]uint32{le.Uint32(code), le.Uint32(code[4:])}; got != c.want {
			t.Errorf("%s: got %x, want %x", text, got, c.want)
		}
	}
}
