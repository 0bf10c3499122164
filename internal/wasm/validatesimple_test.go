package wasm

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// moduleAround has one function, with an i32, an i64, an f32 and an externref as its locals.
func moduleAround(memories string, code []byte) []byte {
	sized := func(b []byte) []byte { return append(binary.AppendUvarint(nil, uint64(len(b))), b...) }
	body := slices.Concat([]byte("\x04\x01\x7f\x01\x7e\x01\x7d\x01\x6f"), code, []byte("\x00\x01\x01\x01\x01\x01\x01\x0b"))
	return slices.Concat([]byte("\x00asm\x01\x00\x00\x00\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00\x05"), sized([]byte(memories)),
		[]byte{0x0a}, sized(append([]byte{1}, sized(body)...)))
}

func TestSimpleRunsAgreeWithTheGeneralRules(t *testing.T) {
	const none, narrow, wide = "\x00", "\x01\x00\x01", "\x01\x04\x01"
	operands := []string{"", "\x20\x00", "\x20\x01", "\x20\x02", "\x20\x03", "\x20\x00\x02\x40", "\x00"}
	immediates := []string{"\x00", "\x01", "\x02", "\x03", "\x04", "\x40", "\x80\x00", "\xff\xff\xff\x7f", "\xff\xff\xff\xff\x0f", "\xff\xff\xff\xff\x7f"}
	r, valid := rand.New(rand.NewPCG(1, 2)), 0
	for range 12_000 {
		code := []byte(operands[r.IntN(len(operands))] + operands[r.IntN(len(operands))])
		code = append(code, byte(r.IntN(256)))
		for range r.IntN(3) {
			code = append(code, immediates[r.IntN(len(immediates))]...)
		}
		code = append(code, byte(OpLocalSet), byte(r.IntN(5)))[:len(code)+2*r.IntN(2)]
		m, err := Decode(moduleAround([]string{none, narrow, narrow, wide}[r.IntN(4)], code))
		if err != nil {
			t.Fatal(err)
		}
		var quick, general Summary
		got := NewValidator(m, nil).Validate(0, &quick)
		want := NewValidator(m, nil).validate(0, &general, false)
		if fmt.Sprint(got) != fmt.Sprint(want) || !reflect.DeepEqual(quick, general) {
			t.Fatalf("% x: got %v and %+v, want %v and %+v", code, got, quick, want, general)
		}
		if got == nil {
			valid++
		}
	}
	if valid < 200 {
		t.Errorf("only %d of the bodies were valid", valid)
	}
}
