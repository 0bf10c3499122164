package disasm

import (
	"encoding/binary"
	"testing"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/internal/abi"
)

// The encodings are GNU as's.
func TestDecode(t *testing.T) {
	const adrp = 0xd0000010
	for _, test := range []struct {
		word, next uint32
		text       string
		target     uint32
	}{
		{0xa9bf7bfd, 0, "stp x29, x30, [sp,#-16]!", 0},
		{0xd65f03c0, 0, "ret", 0},
		{0xb8614b20, 0, "ldr w0, [x25,w1,uxtw]", 0},
		{0x4e23cc41, 0, "fmla v1.4s, v2.4s, v3.4s", 0},
		{0x97fffbfe, 0, "bl 0x100", 0x100},
		{0x54000081, 0, "b.ne 0x1118", 0x1118},
		{0x34ffffc3, 0, "cbz w3, 0x1100", 0x1100},
		{0xb7400021, 0, "tbnz x1, #40, 0x110c", 0x110c},
		{0x100000b0, 0, "adr x16, 0x111c", 0x111c},
		{0x5c000201, 0, "ldr d1, 0x1148", 0x1148},
		{adrp, 0x91006210, "adrp x16, 0x3000", 0x3018}, // add x16, x16, #0x18
		{adrp, 0x3dc00a01, "adrp x16, 0x3000", 0x3020}, // ldr q1, [x16, #0x20]
		{adrp, 0xbd402601, "adrp x16, 0x3000", 0x3024}, // ldr s1, [x16, #0x24]
		{adrp, 0xf9401601, "adrp x16, 0x3000", 0x3028}, // ldr x1, [x16, #0x28]
		{adrp, 0xf9401621, "adrp x16, 0x3000", 0x3000}, // ldr x1, [x17, #0x28]
		{0x00000100, 0, "udf #0x100 (unreachable)", 0},
		{0x00000000, 0, "udf #0x0", 0},
		{0xffffffff, 0, ".inst 0xffffffff", 0},
	} {
		got := Decode(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, test.word), test.next), 0x1108)
		want := abi.Instruction{Length: 4, Text: test.text, Target: test.target, HasTarget: test.target != 0}
		want.Hidden = test.word == adrp && test.target != 0x3000
		if got != want {
			t.Errorf("%08x %08x: got %+v, want %+v", test.word, test.next, got, want)
		}
	}
}

func TestDecodeStaysInsideTheCode(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		code := rapid.SliceOfN(rapid.Byte(), 1, 8).Draw(t, "code")
		if got := Decode(code, 0x100); got.Length < 1 || got.Length > len(code) || got.Text == "" {
			t.Fatalf("%x decodes to %+v", code, got)
		}
	})
}
