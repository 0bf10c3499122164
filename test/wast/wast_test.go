package wast

import (
	"strings"
	"testing"
)

func parseValue(t *testing.T, text string) Value {
	t.Helper()
	commands, err := Parse(`(assert_return (invoke "f") (` + text + `))`)
	if err != nil {
		t.Fatal(err)
	}
	return commands[0].Results[0]
}

func TestNumbers(t *testing.T) {
	for text, want := range map[string]uint64{
		"i32.const -1":                      0xffffffff,
		"i32.const 010":                     10,
		"i32.const +0x8000_0000":            0x80000000,
		"i64.const -9223372036854775808":    1 << 63,
		"f32.const -0":                      0x80000000,
		"f32.const 0x1e":                    0x41f00000,
		"f32.const 0x1.00000100000000001p0": 0x3f800001, // rounded once, not by way of f64
		"f32.const -inf":                    0xff800000,
		"f32.const nan":                     0x7fc00000,
		"f64.const -nan:0x1":                0xfff0000000000001,
		"f64.const 1.e0":                    0x3ff0000000000000,
	} {
		if got := parseValue(t, text).Lanes[0].Bits; got != want {
			t.Errorf("%s: got %#x, want %#x", text, got, want)
		}
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, value string
		want           bool
	}{
		{"f32.const 0", "f32.const -0", false},
		{"f32.const nan", "f32.const -nan", false},
		{"f32.const nan:canonical", "f32.const -nan", true},
		{"f32.const nan:canonical", "f32.const nan:0x400001", false},
		{"f64.const nan:arithmetic", "f64.const -nan:0x8000000000001", true},
		{"f64.const nan:arithmetic", "f64.const nan:0x1", false},
		{"f64.const nan:arithmetic", "f64.const inf", false},
		{"i64.const 0", "i64.const -0x8000000000000000", false},
		{"v128.const i16x8 1 0 0 0 0 0 0 -1", "v128.const i32x4 1 0 0 0xffff0000", true},
		{"v128.const f64x2 nan:canonical 1", "v128.const f64x2 -nan 1", true},
		{"v128.const f64x2 nan:canonical 1", "v128.const f64x2 -nan 2", false},
	} {
		if got := parseValue(t, c.pattern).Matches(parseValue(t, c.value).Bytes()); got != c.want {
			t.Errorf("%s against %s: got %v", c.value, c.pattern, got)
		}
	}
}

func TestSpaceAndStrings(t *testing.T) {
	commands, err := Parse("(; (; ) ;)\r\n;) ;; (\r\n\r\n(invoke (@note x\")\"y) $m \"\\u{e9}\\41\\t\\\";;\")")
	if err != nil {
		t.Fatal(err)
	}
	if c := commands[0]; c.Line != 4 || c.Action.Instance != "$m" || c.Action.Export != "éA\t\";;" {
		t.Errorf("got %v on line %d", c.Action, c.Line)
	}
}

func TestBadScripts(t *testing.T) {
	for source, want := range map[string]string{
		"\n(module":                     "line 2: unclosed (",
		"(module))":                     "unmatched )",
		"(; (; ;)":                      "unclosed comment",
		`(invoke "f\`:                   "unclosed string",
		`(invoke "\zz")`:                "bad escape",
		"(thread)":                      `unknown command "thread"`,
		"(assert_trap)":                 "has no subject",
		`(assert_invalid (get "g"))`:    "needs a module",
		`(invoke "f" (i32.const 1 2))`:  "invalid syntax",
		`(invoke "f" (f32.const 1e99))`: "out of range",
	} {
		if _, err := Parse(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}
