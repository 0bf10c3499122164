package frontend

import (
	"errors"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/wasm"
)

func TestAMissingFeatureIsRefusedByName(t *testing.T) {
	const header, function = "\x00asm\x01\x00\x00\x00", "\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00"
	// inFunction returns a module whose one function is some instructions.
	inFunction := func(code string) []byte {
		return append([]byte(header+function), append([]byte{0x0a, byte(len(code) + 4), 1, byte(len(code) + 2), 0}, code+"\x0b"...)...)
	}
	for want, modules := range map[string][][]byte{
		"needs memory control": {inFunction("\xfc\x12\x00")},
		"needs shared-everything threads": {
			[]byte(header + "\x01\x05\x01\x65\x60\x00\x00"),     // a type
			[]byte(header + "\x06\x06\x01\x7f\x03\x41\x00\x0b"), // a global
			[]byte(header + "\x04\x04\x01\x70\x02\x01"),         // a table
			inFunction("\xd0\x65\x6e"),                          // ref.null (shared any)
			inFunction("\x41\x00\xfe\x72"),                      // ref.i31_shared
		},
		"needs custom descriptors": {
			[]byte(header + "\x01\x0b\x01\x4e\x02\x4d\x01\x5f\x00\x4c\x00\x5f\x00"), // a struct and its descriptor
			inFunction("\xd0\x62\x00"), // ref.null (exact 0)
			inFunction("\xfb\x22\x00"), // ref.get_desc
		},
		"needs compact imports":         {[]byte(header + "\x02\x06\x01\x01m\x00\x7f\x00")},
		"needs half-precision floats":   {inFunction("\xfd\xa0\x02")},
		"needs reference-typed strings": {[]byte(header + "\x01\x05\x01\x60\x01\x67\x00")},
		"a WebAssembly component":       {[]byte("\x00asm\x0d\x00\x01\x00")},
	} {
		for i, module := range modules {
			if _, err := pith.Compile(t.Context(), module, nil); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), want) {
				t.Errorf("module %d: got %v, want errors.ErrUnsupported and %q", i, err, want)
			}
		}
	}
}

func TestABadModuleIsNotUnsupported(t *testing.T) {
	for _, module := range [][]byte{[]byte("(module)"), assemble(t, `(func i32.add)`), []byte("\x00asm\x01\x00\x00\x00\x05\x03\x01\x10\x00")} {
		if _, err := pith.Compile(t.Context(), module, nil); !errors.As(err, new(*wasm.Error)) || errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%q: got %v", module, err)
		}
	}
}
