package fuse_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/component/fuse"
	"github.com/pithwasm/pith/internal/component/manifest"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
)

// repeat joins a format for each number from 1 to n, which also gets the number before.
func repeat(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format+"%.0[1]s%.0[2]s", fmt.Sprint(i+1), fmt.Sprint(i))
	}
	return b.String()
}

func assemble(t *testing.T, fields string) []byte {
	t.Helper()
	binary, err := wat.Assemble("(component " + fields + ")")
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

func TestFewBytesCannotStandForMuchWork(t *testing.T) {
	doubling := func(n int) string { return "(type $t0 u8)" + repeat(n, "(type $t%[1]s (tuple $t%[2]s $t%[2]s))") }
	for pattern, fields := range map[string]string{
		"components and their types are nested too deeply: the limit is 100": strings.Repeat("(component ", 100) + strings.Repeat(")", 100),
		"their types are nested too deeply":                                  strings.Repeat("(type (instance ", 100) + strings.Repeat("))", 100),
		"types are nested too deeply: the limit is 100":                      "(type $t0 u8)" + repeat(100, "(type $t%[1]s (list $t%[2]s))"),
		"expands to more than 1000000 parts":                                 doubling(60),
		"the limit is 20000000 steps": doubling(17) + `(type $f (func (param "p" $t17))) (import "f" (func $f (type $f)))` +
			`(component $c ` + doubling(17) + `(import "f" (func (param "p" $t17))))` + repeat(1000, `(instance (instantiate $c (with "f" (func $f))))`),
		"too many instances in all its instances: the limit is 10000": "(component $c0)" +
			repeat(60, "(component $c%[1]s (instance (instantiate $c%[2]s)) (instance (instantiate $c%[2]s)))") + "(instance (instantiate $c60))",
		"too many memories":   "(core module $m (memory 1))" + repeat(1001, "(core instance (instantiate $m))"),
		"the limit is 1000 b": `(import "` + strings.Repeat("a", 1001) + `" (func))`,
	} {
		t.Run(pattern[:12], func(t *testing.T) {
			binary := assemble(t, fields)
			testenv.Guard(t, len(binary))
			if _, err := fuse.Decode(binary, nil); err == nil || !strings.Contains(err.Error(), pattern) {
				t.Errorf("got %.300v, want %q", err, pattern)
			}
		})
	}
}

func TestGlueIsInProportionToTheDefinitionsOfTypes(t *testing.T) {
	types := "(type $t0 (option char))" + repeat(15, "(type $t%[1]s (tuple $t%[2]s $t%[2]s))")
	m, err := fuse.Decode(assemble(t, types+`
		(core module $m (memory (export "m") 1) (func (export "f") (result i32) unreachable))
		(core instance $i (instantiate $m))
		(func $f (result $t15) (canon lift (core func $i "f") (memory (core memory $i "m"))))
		(core func $f (canon lower (func $f) (memory (core memory $i "m"))))
		(core module $user (import "" "f" (func (param i32))))
		(core instance (instantiate $user (with "" (instance (export "f" (func $f))))))`), nil)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := m.ValidateBodies(); err != nil || len(m.Code) > 1000 {
		t.Errorf("%d bytes of code: %v", len(m.Code), err)
	}
}

func TestLaterFeaturesAreRefusedByName(t *testing.T) {
	for fields, name := range map[string]string{
		"(type (func async))":                     "asynchronous functions (WASI 0.3)",
		"(core func (canon waitable-set.new))":    "asynchronous functions (WASI 0.3)",
		"(type (stream u8))":                      "streams and futures (WASI 0.3)",
		"(type (list error-context))":             "error contexts",
		"(type (list u8 4))":                      "lists of fixed length",
		"(core func (canon thread.index))":        "threads",
		"(type (resource (rep i64)))":             "64-bit memories",
		`(import "a" (versionsuffix "1") (func))`: "canonical interface names",
		`(import "m" (core module))`:              `imports the core module "m"`,
	} {
		if _, err := fuse.Decode(assemble(t, fields), nil); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, want %q", fields, err, name)
		}
	}
}

func TestErrorsGiveTheirPlaceInTheFile(t *testing.T) {
	for fields, want := range map[string]byte{
		`(type u8) (component (type u8) (type (list 77)))`:         77,
		`(core module) (core module (func $bad (drop (i32.add))))`: 0x6a,
		`(type u8) (type (flags "a" "A"))`:                         0x6e,
	} {
		binary := assemble(t, fields)
		_, err := fuse.Decode(binary, nil)
		var offset int
		if _, scanErr := fmt.Sscanf(regexp.MustCompile("0x[0-9a-f]+").FindString(fmt.Sprint(err)), "%v", &offset); scanErr != nil || binary[offset]&0x7f != want {
			t.Errorf("%s: %v", fields, err)
		}
	}
}

func TestAPackageOfTheWorldDoesNotNameItself(t *testing.T) {
	m, err := fuse.Decode(assemble(t, `(import "a:b/first@1.0.0" (instance $first (export "r" (type (sub resource)))))
		(alias export $first "r" (type $r))
		(import "a:b/second@1.0.0" (instance (export "r" (type (eq $r)))))
		(import "a:c/third" (instance (export "r" (type (eq $r)))))`), nil)
	if err != nil {
		t.Fatal(err)
	}
	described, err := manifest.Decode(m.Manifest, len(m.Exports))
	if err != nil {
		t.Fatal(err)
	}
	if text := wit.Document(described.World); !regexp.MustCompile(`(?s)use first\.\{r};.*use a:b/first@1\.0\.0\.\{r};`).MatchString(text) {
		t.Error(text)
	}
}
