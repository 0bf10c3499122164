package fuel

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/pithwasm/pith"
)

// A shape is a scalar or a vector of floats, whose lanes all hold the same here.
type shape string

func (s shape) is32() bool { return strings.HasPrefix(string(s), "f32") }

func (s shape) valueType() string {
	if strings.Contains(string(s), "x") {
		return "v128"
	}
	return string(s)
}

// awkward has NaNs that are signalling, negative or have payloads, and numbers of which arithmetic makes NaNs.
func (s shape) awkward() []uint64 {
	if s.is32() {
		return []uint64{0x7fa00001, 0xffc12345, 0xffc00000, 0x7f800000, 0xff800000, 0, 0x3f800000, 0xbf800000}
	}
	return []uint64{0x7ff4000000000001, 0xfff8123456789abc, 0xfff8 << 48, 0x7ff0 << 48, 0xfff0 << 48, 0, 0x3ff0 << 48, 0xbff0 << 48}
}

func (s shape) constant(bits uint64) string {
	scalar := fmt.Sprintf("(f64.reinterpret_i64 (i64.const %#x))", bits)
	if s.is32() {
		scalar = fmt.Sprintf("(f32.reinterpret_i32 (i32.const %#x))", bits)
	}
	if s.valueType() == "v128" {
		return fmt.Sprintf("(%s.splat %s)", s, scalar)
	}
	return scalar
}

// first returns the first lane of what is stored in b.
func (s shape) first(b []byte) (bits uint64, isNaN bool) {
	if s.is32() {
		bits := binary.LittleEndian.Uint32(b)
		return uint64(bits), math.IsNaN(float64(math.Float32frombits(bits)))
	}
	bits = binary.LittleEndian.Uint64(b)
	return bits, math.IsNaN(math.Float64frombits(bits))
}

func (s shape) canonical() uint64 {
	if s.is32() {
		return 0x7fc00000
	}
	return 0x7ff8 << 48
}

// An expression has X and Y for its operands.
type expression struct {
	takes, gives shape
	text         string
}

func arithmetic() []expression {
	all := []expression{
		{"f64", "f32", "(f32.demote_f64 X)"}, {"f32", "f64", "(f64.promote_f32 X)"},
		{"f64x2", "f32x4", "(f32x4.demote_f64x2_zero X)"}, {"f32x4", "f64x2", "(f64x2.promote_low_f32x4 X)"},
	}
	for _, s := range []shape{"f32", "f64", "f32x4", "f64x2"} {
		texts := []string{
			"(S.add X Y)", "(S.sub X Y)", "(S.mul X Y)", "(S.div X Y)", "(S.min X Y)", "(S.max X Y)",
			"(S.sqrt X)", "(S.ceil X)", "(S.floor X)", "(S.trunc X)", "(S.nearest X)", "(S.add (S.mul X Y) X)",
		}
		if s.valueType() == "v128" {
			texts = append(texts, "(S.relaxed_min X Y)", "(S.relaxed_max X Y)", "(S.relaxed_madd X Y X)", "(S.relaxed_nmadd X Y Y)")
		}
		for _, text := range texts {
			all = append(all, expression{s, s, strings.ReplaceAll(text, "S.", string(s)+".")})
		}
	}
	return all
}

const resultSize = 16

// module stores the result for each pair of awkward operands: as constants, and as what the compiler cannot know.
func (e expression) module() (module []byte, results int) {
	with := func(x, y string) string { return strings.NewReplacer("X", x, "Y", y).Replace(e.text) }
	var body strings.Builder
	for _, x := range e.takes.awkward() {
		for _, y := range e.takes.awkward() {
			x, y := e.takes.constant(x), e.takes.constant(y)
			for _, value := range []string{with(x, y), fmt.Sprintf("(call_indirect (type $op) %s %s (local.get 0))", x, y)} {
				fmt.Fprintf(&body, "(%s.store (i32.const %d) %s)\n", e.gives.valueType(), resultSize*results, value)
				results++
			}
		}
	}
	return assemble(fmt.Sprintf(`(module (type $op (func (param %s %[1]s) (result %s))) (memory 1) (table funcref (elem $op))
		(func $op (type $op) %s) (func (export "f") (param i32) %s))`,
		e.takes.valueType(), e.gives.valueType(), with("(local.get 0)", "(local.get 1)"), &body)), results
}

func (k kind) results(t *testing.T, module []byte, count int) []byte {
	t.Helper()
	inst, stored := k.instantiate(t, module, nil), make([]byte, resultSize*count)
	defer inst.Close()
	must(inst.Call(t.Context(), "f", pith.I32(0)))
	must(inst.Memory().ReadAt(stored, 0))
	return stored
}

func TestArithmeticMakesOnlyTheCanonicalNaN(t *testing.T) {
	for _, e := range arithmetic() {
		module, count := e.module()
		plain, canonical := kind{}.results(t, module, count), kind{CanonicalNaNs: true}.results(t, module, count)
		lane, nans := 8, 0
		if e.gives.is32() {
			lane = 4
		}
		for at := 0; at < len(plain); at += lane {
			want, isNaN := e.gives.first(plain[at:])
			if isNaN {
				want, nans = e.gives.canonical(), nans+1
			}
			if got, _ := e.gives.first(canonical[at:]); got != want {
				t.Fatalf("%s: byte %d has %#x, want %#x", e.text, at, got, want)
			}
		}
		if nans == 0 {
			t.Errorf("%s made no NaN", e.text)
		}
	}
}

func TestWhatOnlyMovesANaNKeepsItsBits(t *testing.T) {
	for _, e := range []expression{
		{"f32", "f32", "(f32.neg (f32.copysign (f32.abs X) Y))"}, {"f64", "f64", "(f64.neg (f64.copysign (f64.abs X) Y))"},
		{"f32x4", "f32x4", "(f32x4.pmin (f32x4.neg X) Y)"}, {"f64x2", "f64x2", "(f64x2.pmax (f64x2.abs X) Y)"},
	} {
		module, count := e.module()
		if plain := (kind{}).results(t, module, count); string(plain) != string(kind{CanonicalNaNs: true}.results(t, module, count)) {
			t.Errorf("%s has changed", e.text)
		}
	}
}

// Two canonical f32 are a finite f64, and so its bits matter to arithmetic.
func TestANaNIsCanonicalBeforeItIsReadInAnotherShape(t *testing.T) {
	module := assemble(`(module (memory 1) (func (export "f") (param i32) (v128.store (i32.const 0)
		(f64x2.add (f32x4.div (i32x4.splat (local.get 0)) (i32x4.splat (local.get 0))) (v128.const f64x2 1 1)))))`)
	if got := binary.LittleEndian.Uint64(kind{CanonicalNaNs: true}.results(t, module, 1)); got != 0x7fc00000_7fc00000 {
		t.Errorf("got %#x", got)
	}
}
