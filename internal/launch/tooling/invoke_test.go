package tooling

import (
	"testing"

	"github.com/pithwasm/pith"
)

func TestParseValue(t *testing.T) {
	const refused = ""
	for _, test := range []struct {
		t          pith.ValueType
		text, want string
	}{
		{pith.TypeI32, "-2147483648", "-2147483648"},
		{pith.TypeI32, "4294967295", "-1"},
		{pith.TypeI32, "010", "10"},
		{pith.TypeAnyRef, "null", "null"},
		{pith.TypeExternRef.NonNull(), "null", refused},
		{pith.TypeEqRef, "-7", "-7"},
		{pith.TypeI31Ref, "0x7fffffff", "-1"},
		{pith.TypeI31Ref, "0x80000000", refused},
		{pith.TypeStructRef, "7", refused},
		{pith.TypeI32, "-0x10", "-16"},
		{pith.TypeI32, "4294967296", refused},
		{pith.TypeI32, "-2147483649", refused},
		{pith.TypeI32, "1.5", refused},
		{pith.TypeI32, "", refused},
		{pith.TypeI64, "0xffffffffffffffff", "-1"},
		{pith.TypeI64, "18446744073709551616", refused},
		{pith.TypeF32, "0.1", "0.1"},
		{pith.TypeF32, "1e39", refused},
		{pith.TypeF64, "-1.5", "-1.5"},
		{pith.TypeV128, "0x000102030405060708090a0b0c0d0e0f", "0x000102030405060708090a0b0c0d0e0f"},
		{pith.TypeExternRef, "null", "null"},
		{pith.TypeFuncRef, "0", refused},
	} {
		got := refused
		if value, ok := parseValue(test.t, test.text); ok {
			got = value.String()
		}
		if got != test.want {
			t.Errorf("%v %q: got %q, want %q", test.t, test.text, got, test.want)
		}
	}
}
