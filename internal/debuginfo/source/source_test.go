package source

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// What the load in testdata/sample.cpp looks like with DWARF, and with only the name section.
const (
	loadWithDWARF = "shapes::Grid::at(unsigned int) const sample.cpp:5:68 < shapes::corner(shapes::Grid, unsigned int) sample.cpp:8:69"
	loadWithNames = "shapes::corner(shapes::Grid, unsigned int) :0:0"
)

func TestEmbeddedDWARF(t *testing.T) {
	for _, version := range []string{"-gdwarf-4", "-gdwarf-5"} {
		check(t, compileSample(t, version), Options{}, loadWithDWARF, "")
	}
}

func TestNameSectionThenNothing(t *testing.T) {
	binary := compileSample(t)
	check(t, binary, Options{}, loadWithNames, "")
	check(t, strip(t, binary), Options{}, " :0:0", "")
}

func TestExternalDWARF(t *testing.T) {
	full := compileSample(t, "-g")
	outside := t.TempDir()
	dir := filepath.Join(outside, "app")
	testenv.WriteFile(t, dir, "sub/my app.debug.wasm", full)
	testenv.WriteFile(t, dir, "other.wasm", compileSample(t, "-g", "-O0"))
	testenv.WriteFile(t, dir, "short.wasm", full[:len(full)-3])
	secret := testenv.WriteFile(t, outside, "secret.wasm", full)
	if err := os.Symlink(secret, filepath.Join(dir, "link.wasm")); err != nil {
		t.Fatal(err)
	}
	const nothing = " :0:0"
	for _, c := range []struct {
		url           string
		opts          Options
		want, warning string
	}{
		{"sub/my%20app.debug.wasm", Options{Dir: dir}, loadWithDWARF, ""},
		{"./sub/my app.debug.wasm", Options{Dir: dir}, loadWithDWARF, ""},
		{"file://" + dir + "/sub/my%20app.debug.wasm", Options{Dir: dir}, loadWithDWARF, ""},
		{"../secret.wasm", Options{Dir: dir, File: secret}, loadWithDWARF, ""},
		{"../secret.wasm", Options{Dir: dir}, nothing, "outside the module's folder"},
		{secret, Options{Dir: dir}, nothing, "outside the module's folder"},
		{"link.wasm", Options{Dir: dir}, nothing, "escapes"},
		{"https://example.com/a.wasm", Options{Dir: dir}, nothing, "not a local file"},
		{"other.wasm", Options{}, nothing, "folder is not known"},
		{"sub", Options{Dir: dir}, nothing, "not a regular file"},
		{"absent.wasm", Options{Dir: dir}, nothing, "absent.wasm"},
		{"other.wasm", Options{Dir: dir}, nothing, "other code"},
		{"short.wasm", Options{Dir: dir}, nothing, "cut off"},
	} {
		t.Run(c.url, func(t *testing.T) {
			check(t, appendCustom(strip(t, full), externalDWARFSection, wire.AppendBytes(nil, c.url)), c.opts, c.want, c.warning)
		})
	}
}

func TestDWARFOfOtherCodeIsRefused(t *testing.T) {
	binary, other := compileSample(t), decode(t, compileSample(t, "-g", "-O0"))
	for _, name := range dwarfSections {
		if s, ok := other.Custom(name); ok {
			binary = appendCustom(binary, name, s.Contents)
		}
	}
	check(t, binary, Options{}, loadWithNames, "does not match the code")
}

func TestDamagedDWARFNeverFails(t *testing.T) {
	for _, version := range []string{"-gdwarf-4", "-gdwarf-5"} {
		binary := compileSample(t, version)
		random := rand.New(rand.NewPCG(1, 2))
		warned := 0
		for range 3000 {
			m := decode(t, slices.Clone(binary))
			s, ok := m.Custom(dwarfSections[random.IntN(len(dwarfSections))])
			if !ok {
				continue
			}
			at := random.IntN(len(s.Contents))
			for i := range s.Contents[at:min(at+1+random.IntN(6), len(s.Contents))] {
				s.Contents[at+i] = byte(random.Uint32()) | byte(random.IntN(2))*0xf0
			}
			broken := false
			got := describeLoad(t, m, New(m, Options{Warn: func(err error) { broken = strings.Contains(err.Error(), "module's DWARF") }}))
			if broken {
				warned++
				if got != loadWithNames {
					t.Fatalf("after a warning, got %q, want %q", got, loadWithNames)
				}
			}
		}
		if warned == 0 {
			t.Error("no damage gave a warning")
		}
	}
}

func TestSourceMap(t *testing.T) {
	binary := appendCustom(compileSample(t), sourceMapSection, wire.AppendBytes(nil, "app.map"))
	m := decode(t, binary)
	_, load := findLoad(t, m)
	at := int(m.CodeStart) + int(load)
	const corner = "shapes::corner(shapes::Grid, unsigned int) "
	for _, c := range []struct{ name, mappings, want, warning string }{
		{"exact", vlq(at, 1, 41, 6), corner + "src/b.ts:42:7", ""},
		{"from before", vlq(at-1, 1, 41, 6) + "," + vlq(4, -1, -1, 0), corner + "src/b.ts:42:7", ""},
		{"no source", vlq(at-1, 0, 1, 1) + "," + vlq(1), loadWithNames, ""},
		{"another build", vlq(at+1, 0, 1, 1), loadWithNames, "does not match the code"},
		{"bad source", vlq(at, 2, 1, 1), loadWithNames, "malformed segment"},
		{"bad digit", "A!", loadWithNames, "malformed segment"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			text, err := json.Marshal(map[string]any{"version": 3, "sourceRoot": "src", "sources": []string{"a.ts", "b.ts"}, "mappings": c.mappings})
			if err != nil {
				t.Fatal(err)
			}
			testenv.WriteFile(t, dir, "app.map", text)
			check(t, binary, Options{Dir: dir}, c.want, c.warning)
		})
	}
}

func TestFormsOfSourceMaps(t *testing.T) {
	binary := compileSample(t)
	m := decode(t, binary)
	_, load := findLoad(t, m)
	at := int(m.CodeStart) + int(load)
	const mapped = "shapes::corner(shapes::Grid, unsigned int) b.ts:42:7"
	plain := func(source string, column int) string {
		return fmt.Sprintf(`{"version": 3, "sources": [%q], "mappings": %q}`, source, vlq(column, 0, 41, 6))
	}
	index := func(first string, second int, rest string) string {
		return fmt.Sprintf(`{"version": 3, "sections": [{"offset": {"line": 0, "column": 1}, "map": %s}, {"offset": {"line": 0, "column": %d}, %s}]}`, first, second, rest)
	}
	for name, c := range map[string]struct{ text, want, warning string }{
		"plain":            {plain("b.ts", at), mapped, ""},
		"prefix":           {")]}'\n" + plain("b.ts", at), mapped, ""},
		"prefix and more":  {")]}',garbage\r\n" + plain("b.ts", at), mapped, ""},
		"index":            {index(plain("a.ts", at-2), at, `"map": `+plain("b.ts", 0)), mapped, ""},
		"index in index":   {index(index(plain("b.ts", at-2), at+1, `"map": {"version": 3}`), at+9, `"map": {"version": 3}`), mapped, ""},
		"end of a section": {index(plain("a.ts", at-2), at, `"map": {"version": 3}`), loadWithNames, ""},
		"section by URL":   {index(plain("b.ts", at-1), at, `"url": "b.map"`), loadWithNames, "has no map"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			testenv.WriteFile(t, dir, "app.map", []byte(c.text))
			for address, opts := range map[string]Options{
				"app.map": {Dir: dir},
				"data:application/json;charset=utf-8;base64," + base64.StdEncoding.EncodeToString([]byte(c.text)): {},
				"data:application/json," + url.PathEscape(c.text):                                                 {},
			} {
				check(t, appendCustom(slices.Clone(binary), sourceMapSection, wire.AppendBytes(nil, address)), opts, c.want, c.warning)
			}
		})
	}
}

func TestDartSourceMap(t *testing.T) {
	dir := testenv.Corpus(t)
	m := decode(t, readFile(t, filepath.Join(dir, "darttree.wasm")))
	info := New(m, Options{Dir: dir, Warn: func(err error) { t.Errorf("warning: %v", err) }})
	text := strings.Split(string(readFile(t, filepath.Join(dir, "darttree.dart"))), "\n")
	var got []string
	eachInstr(t, m, func(f wasm.FuncIndex, instr *wasm.Instr) {
		if instr.Op == wasm.OpI64Const && instr.Imm == 1103515245 {
			frame := info.AppendFrames(nil, f, instr.Offset)[0]
			got = append(got, filepath.Base(frame.File), text[frame.Line-1][frame.Column-1:][:10])
		}
	})
	if want := []string{"darttree.dart", "1103515245"}; !slices.Equal(got, want) {
		t.Errorf("the constant is at %q, want %q", got, want)
	}
}

func TestDigest(t *testing.T) {
	dir := t.TempDir()
	plain := compileSample(t)
	mapped := appendCustom(slices.Clone(plain), sourceMapSection, wire.AppendBytes(nil, "app.map"))
	seen := map[[32]byte]string{}
	distinct := func(what string, binary []byte) {
		digest := New(decode(t, binary), Options{Dir: dir}).Digest()
		if seen[digest] != "" {
			t.Errorf("%s has the digest of %s", what, seen[digest])
		}
		seen[digest] = what
	}
	distinct("names", plain)
	distinct("stripped", strip(t, plain))
	distinct("DWARF 4", compileSample(t, "-gdwarf-4"))
	distinct("DWARF 5", compileSample(t, "-gdwarf-5"))
	for _, contents := range []string{"one map", "another map"} {
		testenv.WriteFile(t, dir, "app.map", []byte(contents))
		distinct(contents, mapped)
	}
	dir = t.TempDir()
	testenv.WriteFile(t, dir, "app.map", []byte("one map"))
	if got := seen[New(decode(t, appendCustom(mapped, "producers", nil)), Options{Dir: dir}).Digest()]; got != "one map" {
		t.Errorf("another folder and an unrelated section give the digest of %q", got)
	}
}

func TestDemangle(t *testing.T) {
	for mangled, want := range map[string]string{
		"_ZN2ns3addEii": "ns::add(int, int)",
		"_ZN3syn9lookahead10Lookahead14peek17h302ac1522fdb01ffE":                   "syn::lookahead::Lookahead1::peek",
		"_ZN4core3fmt5write17h0123456789abcdefE.llvm.123":                          "core::fmt::write",
		"_RNvCs1234_7mycrate3foo":                                                  "mycrate::foo",
		"core::ptr::drop_in_place$LT$alloc..string..String$GT$::h302ac1522fdb01ff": "core::ptr::drop_in_place<alloc::string::String>",
		"std::rt::lang_start::h302ac1522fdb01ff (.llvm.77)":                        "std::rt::lang_start",
		"_ZN3std26__rust_end_short_backtrace17h302ac1522fdb01ffE":                  "std::__rust_end_short_backtrace",
		"std::__rust_end_short_backtrace::h302ac1522fdb01ff":                       "std::__rust_end_short_backtrace",
		"_RNvCs1234_3std26___rust_end_short_backtrace.llvm.9":                      "std::__rust_end_short_backtrace",
		"_ZN1a28_$u7b$$u7b$closure$u7d$$u7d$17h0000000000000001E":                  "a::{{closure}}",
		"<geo[5f3c9a1e7b2d4068]::P as core[c1f1a4ba060b9bfa]::fmt::Debug>::fmt":    "<geo::P as core::fmt::Debug>::fmt",
		"ns::hash(int)": "",
		"main":          "",
		"_Zbroken":      "",
		"_Z1f" + strings.Repeat("P", 1<<24) + "i": "",
	} {
		if got := newTable(&wasm.Module{}).function(mangled, "").Name; got != cmp.Or(want, mangled) {
			t.Errorf("%.80q gives %.80q, want %q", mangled, got, want)
		}
	}
}

// check compares the frames of the sample's load, and the warnings, with what is wanted.
func check(t *testing.T, binary []byte, opts Options, want, wantWarning string) {
	t.Helper()
	var warnings string
	opts.Warn = func(err error) { warnings += err.Error() + "\n" }
	m := decode(t, binary)
	if got := describeLoad(t, m, New(m, opts)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if !strings.Contains(warnings, wantWarning) || wantWarning == "" && warnings != "" {
		t.Errorf("got warnings %q, want %q", warnings, wantWarning)
	}
}

func findLoad(t *testing.T, m *wasm.Module) (f wasm.FuncIndex, offset wasm.CodeOffset) {
	eachInstr(t, m, func(in wasm.FuncIndex, instr *wasm.Instr) {
		if instr.Op == wasm.OpI32Load {
			f, offset = in, instr.Offset
		}
	})
	return f, offset
}

func describeLoad(t *testing.T, m *wasm.Module, info *Info) string {
	f, offset := findLoad(t, m)
	return describe(info.AppendFrames(nil, f, offset))
}

func describe(frames []Frame) string {
	var parts []string
	for _, f := range frames {
		file := f.File
		if filepath.IsAbs(file) {
			file = filepath.Base(file)
		}
		parts = append(parts, fmt.Sprintf("%s %s:%d:%d", f.Function.Name, file, f.Line, f.Column))
	}
	return strings.Join(parts, " < ")
}

func eachInstr(t testing.TB, m *wasm.Module, visit func(wasm.FuncIndex, *wasm.Instr)) {
	var r wasm.Reader
	for f := wasm.FuncIndex(m.Imported[wasm.ExternFunc]); int(f) < len(m.Funcs); f++ {
		if err := r.ResetBody(m, f); err != nil {
			t.Fatal(err)
		}
		for r.More() {
			instr, err := r.Next()
			if err != nil {
				t.Fatal(err)
			}
			visit(f, instr)
		}
	}
}

func compileSample(t testing.TB, flags ...string) []byte {
	out := filepath.Join(t.TempDir(), "sample.wasm")
	runIn(t, ".", "clang-19", append([]string{"--target=wasm32", "-O2", "-c", "testdata/sample.cpp", "-o", out + ".o"}, flags...)...)
	runIn(t, ".", "wasm-ld-19", "--no-entry", out+".o", "-o", out)
	return readFile(t, out)
}

func runIn(t testing.TB, dir, tool string, args ...string) {
	cmd := exec.CommandContext(t.Context(), testenv.Tool(t, tool), args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func vlq(values ...int) (s string) {
	const digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	for _, v := range values {
		if v *= 2; v < 0 {
			v = 1 - v
		}
		for ; v >= 32; v /= 32 {
			s += string(digits[32+v%32])
		}
		s += string(digits[v])
	}
	return s
}

func appendCustom(binary []byte, name string, contents []byte) []byte {
	return wire.AppendBytes(append(binary, 0), append(wire.AppendBytes(nil, name), contents...))
}

func strip(t *testing.T, binary []byte) []byte {
	stripped, err := wasm.StripCustom(binary)
	if err != nil {
		t.Fatal(err)
	}
	return stripped
}

func decode(t testing.TB, binary []byte) *wasm.Module {
	m, err := wasm.Decode(binary)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func readFile(t testing.TB, path string) []byte {
	contents, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return contents
}
