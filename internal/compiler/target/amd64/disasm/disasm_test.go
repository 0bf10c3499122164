package disasm

import (
	"encoding/hex"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/internal/abi"
)

// The encodings are GNU as's.
func TestDecode(t *testing.T) {
	for _, test := range []struct {
		code, text string
		target     uint32
	}{
		{"f3480faec8", "rdgsbase rax", 0},
		{"f3490faed9", "wrgsbase r9", 0},
		{"0f0b", "ud2 (unreachable)", 0},
		{"65678b449108", "mov eax, dword ptr gs:[ecx+4*edx+0x8]", 0},
		{"65c5f3584008", "vaddsd xmm0, xmm1, qword ptr gs:[rax+0x8]", 0},
		{"6567c57a6f4c58f8", "vmovdqu xmm9, xmmword ptr gs:[eax+2*ebx-0x8]", 0},
		{"65c4e2f2f703", "sarx rax, qword ptr gs:[rbx], rcx", 0},
		{"c5f3580508000000", "vaddsd xmm0, xmm1, qword ptr [rip+0x8]", 0x110},
		{"c5f35805f0ffffff", "vaddsd xmm0, xmm1, qword ptr [rip-0x10]", 0xf8},
		{"c5f877", "vzeroupper", 0},
		{"c4e3714cc230", "vpblendvb xmm0, xmm1, xmm2, xmm3", 0},
		{"c4422bf7c1", "shrx r8d, r9d, r10d", 0},
		{"488d0564000000", "lea rax, [rip+0x64]", 0x16b},
		{"eb12", "jmp 0x114", 0x114},
		{"e8f0ffffff", "call 0xf5", 0xf5},
		{"06", ".byte 0x06", 0},
	} {
		code, err := hex.DecodeString(test.code)
		if err != nil {
			t.Fatal(err)
		}
		want := abi.Instruction{Length: len(code), Text: test.text, Target: test.target, HasTarget: test.target != 0, Hidden: strings.Contains(test.text, "[rip")}
		if got := Decode(append(code, 0x90, 0x90, 0x90, 0x90), 0x100); got != want {
			t.Errorf("%s: got %+v, want %+v", test.code, got, want)
		}
	}
}

func TestDecodeStaysInsideTheCode(t *testing.T) {
	starts := [][]byte{nil, {0xc4}, {0xc5}, {0x65, 0xc4, 0xe1}, {0x67, 0xc5, 0xf8}, {0x62}}
	rapid.Check(t, func(t *rapid.T) {
		code := append([]byte(nil), rapid.SampledFrom(starts).Draw(t, "start")...)
		code = append(code, rapid.SliceOfN(rapid.Byte(), 1, 8).Draw(t, "rest")...)
		if got := Decode(code, 0x100); got.Length < 1 || got.Length > len(code) {
			t.Fatalf("%x decodes to %+v", code, got)
		}
	})
}
