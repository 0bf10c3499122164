package pith_test

import (
	"go/build/constraint"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/pithwasm/pith"

// Packages are named by their folders, without "internal/". "." is the root package, and a name that ends
// in "/..." includes what is below it.
const (
	basics   = "budget bytesize dominators filekind limit printable wasm wire "
	formats  = basics + "abi abi/arch atomicfile container coredump cxx frametable image pgo "
	passes   = "compiler/instrument compiler/ir compiler/layout compiler/opt compiler/outline compiler/plan compiler/scratch compiler/translate "
	backEnd  = "compiler/emit compiler/link compiler/lower compiler/regalloc compiler/stubs "
	spelling = "size/symbol traces/fold traces/syntax traces/toolchain traces/values "
	tools    = formats + spelling + "build debuginfo/... trace traces "
)

type layer struct{ packages, mayImport string }

// layers says which of the module's packages each may import. The first row that a package is in counts.
var layers = []layer{
	{basics, basics},
	{"abi", "wasm"},
	{"abi/arch abi/native", "abi/..."},
	{"abi/...", "abi"},
	{"sys/...", "abi/... limit sys/denied"},
	{formats + "frametable/...", formats + "sys"},
	{spelling + "trace", basics + spelling + "abi"},

	// The passes know no back end, the allocator knows no IR, and the linker no instructions.
	{passes, formats + "compiler/ir compiler/plan compiler/scratch"},
	{"compiler/regalloc", basics + "compiler/scratch"},
	{"compiler/link", formats + "compiler/ir compiler/plan debuginfo/facts"},
	{backEnd, formats + passes + backEnd},
	{"compiler/target", formats + passes + backEnd + "compiler/target/..."},
	{"compiler/target/amd64/...", formats + passes + backEnd + "abi/x86 compiler/target/amd64/..."},
	{"compiler/target/arm64/...", formats + passes + backEnd + "abi/aarch64 compiler/target/arm64/..."},
	{"compiler", formats + passes + backEnd + "compiler/target"},

	// The runtime knows no compiler and no debug information, and a thread knows no objects.
	{"vm/fiber vm/heap", basics + "abi abi/native sys"},
	{"vm/callstack", formats + spelling + "abi/native sys trace"},
	{"vm/exec", formats + "abi/... sys vm/callstack vm/fiber"},
	{"vm", formats + "sys trace vm/..."},

	{"facade", "image vm"},

	// A component becomes a module before the compiler sees it, and the runtime knows none.
	{"component/wit component/manifest component/decode component/fuse", basics + "component/wit component/manifest component/decode"},

	{"debuginfo/... traces", formats + spelling + "debuginfo/... trace traces"},
	{"build", formats + "compiler compiler/instrument compiler/plan debuginfo/... sys sys/denied"},
	{"inspect", tools + "bundle component/fuse component/manifest component/wit compiler/target/amd64/disasm compiler/target/arm64/disasm"},
	{"size/...", tools + "bundle size/..."},
	{"symbolize/... triage", tools + "component/fuse symbolize/..."},
	{".", tools + "facade sys vm/..."},
	{"component", basics + ". abi build component/fuse component/manifest component/wit facade vm vm/exec"},
	{"component/wave", "component"},
	{"component/bindgen/sample", ". component"},
	{"component/bindgen", "component/wit"},
	{"profile", basics + "trace vm/..."},
	{"wasi/vfs", ""},
	{"wasi/internal/host", "wasi/vfs"},
	{"wasi", ". vm vm/exec wasi/internal/host wasi/vfs wasm image wire"},
	{"wasi/preview2", ". component facade wasi wasi/internal/host"},
	{"launch", tools + ". vm wasi"},
	{"launch/components", basics + ". component launch wasi wasi/preview2"},
	{"launch/runner", ". bundle launch"},
	{"launch/tooling", tools + ". component component/wave launch launch/components profile sys vm wasi wasi/preview2 wasi/vfs"},
	{"bundle", formats + "build sys"},
	{"cmd/... dist", tools + ". bundle component component/bindgen component/fuse facade inspect launch/... profile size/... symbolize triage wasi"},
	{"examples/...", ". profile symbolize trace wasi"},

	// Only tests import these.
	{"shapes testenv wat/...", basics + "component/wit sys/denied wat/..."},
}

// A boundary keeps something within a few packages.
type boundary struct {
	what string
	// within are the packages that may have it. So may a file whose name ends in one of suffixes.
	within, suffixes string
	imports          string
	text             *regexp.Regexp
}

var boundaries = []boundary{
	{
		what: "x86-64", within: "abi/x86 compiler/target/amd64/...", suffixes: "_amd64.go _amd64.s _arm64.s", // Go gives arm64's registers such names.
		imports: "golang.org/x/arch/x86/...",
		text: regexp.MustCompile(`(?i:\b(r[abcd]x|e[abcd]x|[re][sd]i|[re][sb]p|rip|r(8|9|1[0-5])d?|[xyz]mm\d*|modrm|rex|vex)\b)|\bGS\b|` +
			`(?i:\b(ud[12]|lea|cmov\w*|i?mulx|idiv|[ltp]zcnt|mov[sz]x\w*|v?mov(dq[au]|[au]p[sd])|vzero\w+|iretq|rdtsc|cpuid|jmp|jcc)\b)|\b0x[cC]3\b.*\bret\b`),
	},
	{
		what: "arm64", within: "abi/aarch64 compiler/target/arm64/...", suffixes: "_arm64.go _arm64.s _amd64.s", // And the other way round.
		imports: "golang.org/x/arch/arm64/...",
		text: regexp.MustCompile(`(?i:(^|[^\\\w])([xw](8|9|[12]\d|30)|[xw]zr|nzcv|fp[cs]r|tpidr\w*)\b)|` +
			`(?i:\b(ld[pr]|stp|ldur|stur|adrp|[ct]bn?z|cs(el|et|inc|inv|neg)|ccmp|mov[kz]|m(add|sub)|[su]bf(x|iz)|[su]xt[bhw]|udf|blr|isb|d[ms]b)\b)`),
	},
	{
		what: "the operating system", within: "sys wasi/internal/host testenv",
		imports: "golang.org/x/sys/cpu golang.org/x/sys/unix golang.org/x/sys/windows",
		text:    regexp.MustCompile(`\bruntime\.GOOS\b|\bsyscall\.(Raw)?Syscall|\bSYSCALL\b|"/(proc|sys)/`),
	},
}

var systems = []string{"linux", "darwin", "windows", "freebsd", "netbsd", "openbsd", "unix"}

// A source is a file of the product: no test, and of no other module.
type source struct {
	name, pkg, text string
	imports         []string
}

func sources(t *testing.T) (list []source) {
	t.Helper()
	err := filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if _, notModule := os.Stat(filepath.Join(name, "go.mod")); entry.IsDir() && name != "." && (notModule == nil || entry.Name() == "testdata") {
			return fs.SkipDir
		}
		if ext := path.Ext(name); ext != ".go" && ext != ".s" || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		s, err := readSource(filepath.ToSlash(name))
		list = append(list, s)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func packageName(folder string) string { return strings.TrimPrefix(path.Clean(folder), "internal/") }

func readSource(name string) (source, error) {
	text, err := os.ReadFile(name)
	s := source{name: name, pkg: packageName(path.Dir(name)), text: string(text)}
	if err != nil || path.Ext(name) != ".go" {
		return s, err
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
	if err != nil {
		return s, err
	}
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // The parser has checked it.
		s.imports = append(s.imports, imported)
	}
	return s, nil
}

func fits(pattern, pkg string) bool {
	parent, isTree := strings.CutSuffix(pattern, "/...")
	return pkg == parent || isTree && strings.HasPrefix(pkg, parent+"/")
}

func fitsAny(patterns, pkg string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(p string) bool { return fits(p, pkg) })
}

func TestPackagesImportOnlyWhatTheyMay(t *testing.T) {
	for _, s := range sources(t) {
		row := slices.IndexFunc(layers, func(l layer) bool { return fitsAny(l.packages, s.pkg) })
		if row < 0 {
			t.Errorf("%s is in no layer", s.pkg)
			continue
		}
		for _, imported := range s.imports {
			if rest, ours := strings.CutPrefix(imported, module); ours && !fitsAny(layers[row].mayImport, packageName("."+rest)) {
				t.Errorf("%s must not import %s", s.name, imported)
			}
		}
	}
}

func TestTargetsAndSystemsStayInTheirPackages(t *testing.T) {
	for _, s := range sources(t) {
		for _, b := range boundaries {
			hasSuffix := func(suffix string) bool { return strings.HasSuffix(s.name, suffix) }
			if fitsAny(b.within, s.pkg) || fitsAny(runtimePackages, s.pkg) && slices.ContainsFunc(strings.Fields(b.suffixes), hasSuffix) {
				continue
			}
			if word := b.text.FindString(s.text); word != "" {
				t.Errorf("%s has %q, which is of %s", s.name, word, b.what)
			}
			for _, imported := range s.imports {
				if fitsAny(b.imports, imported) {
					t.Errorf("%s imports %s, which is of %s", s.name, imported, b.what)
				}
			}
		}
	}
}

// runtimePackages may have files for one processor, since assembly cannot be in another package than its types.
const runtimePackages = "sys vm/exec abi/native"

func TestOnlyTheSystemLayersHaveFilesForOneSystem(t *testing.T) {
	for _, s := range sources(t) {
		words := strings.FieldsFunc(path.Base(s.name), func(r rune) bool { return r == '_' || r == '.' })[1:]
		for line := range strings.Lines(s.text) {
			if constraint.IsGoBuild(strings.TrimSpace(line)) {
				words = append(words, regexp.MustCompile(`\w+`).FindAllString(line, -1)...)
			}
		}
		isSystem := func(word string) bool { return slices.Contains(systems, word) }
		if slices.ContainsFunc(words, isSystem) && !fitsAny("sys wasi/internal/host", s.pkg) {
			t.Errorf("%s is for one system", s.name)
		}
	}
}
