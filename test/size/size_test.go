package size

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/setup"
)

// shop is a module with one of everything. Its functions are kept like this:
//
//	export run -> main -> left -> shared, only_left -> deep
//	                   -> right -> shared, tiny (inlined), the import
//	                   -> table 0 -> handler
//	start      -> setup
var shop = `
	(import "env" "log" (func $log (param i32)))
	(table 3 funcref) (elem (i32.const 1) $handler $wrong_type)
	(data $greeting (i32.const 4096) "hello, this is the greeting")
	(data $spare "a passive segment")
	(start $setup)
	(func $main (export "run") (param i32) (call $left) (call $right) (call_indirect (local.get 0))
		(memory.init $spare (local.get 0) (i32.const 0) (i32.const 4)))
	(func $left ` + work(1, 0) + ` (call $shared) (call $only_left) (call $only_left))
	(func $right ` + work(2, 0) + ` (call $shared) (call $log (call $tiny)))
	(func $shared ` + work(3, 0) + `)
	(func $only_left ` + work(4, 0) + ` (call $deep) (if (i32.load (i32.const 0)) (then (call $only_left))))
	(func $deep ` + work(5, 0) + ` (f64.store (i32.const 0) (f64.mul (f64.load (i32.const 8)) (f64.const 1.2345))))
	(func $tiny (result i32) (i32.load (i32.const 12)))
	(func $handler ` + work(6, 0) + `)
	(func $wrong_type (param f64))
	(func $unused ` + work(7, 0) + `)
	(func $setup ` + work(8, 0) + `)`

var groupings = []string{
	"section", "module", "function", "package", "file", "inlined", "generic", "type", "import", "table", "data", "item",
	"package,function", "section,data,package,generic,file,inlined",
}

func (f *folder) checkEveryGrouping(path string) {
	f.Helper()
	for _, by := range groupings {
		img := f.report(path, "--by", by).Images[0]
		f.equal("bytes", img.Bytes, f.fileSize(path))
		f.addsUp("parts", img.Parts, img.Bytes, bytesOf)
		f.addsUp(by, img.Rows, img.Bytes, bytesOf)
	}
	img := f.report(path, "--by", "section,item", "--top", "2", "--filter", "e").Images[0]
	f.addsUp("the top of what is filtered", img.Rows, img.Bytes, bytesOf)
}

func TestEveryGroupingAddsUpToTheFile(t *testing.T) {
	f := newFolder(t)
	f.build("plain", shop)
	f.build("full", shop, "--call-stack-features=all")
	f.build("bare", shop, "--no-debug-info")
	f.build("calls", shop, "--call-stack-features=ip")
	f.build("recorded", shop, "--call-stack-features=all,locals")
	f.build("empty", "")
	for _, name := range []string{"plain", "full", "bare", "calls", "recorded", "empty"} {
		f.checkEveryGrouping(name + ".pith")
	}
	r := f.report("plain.pith", "full.pith", "--by", "function")
	f.equal("total", r.Total.Bytes, f.fileSize("plain.pith")+f.fileSize("full.pith"))
	f.addsUp("parts of the total", r.Total.Parts, r.Total.Bytes, bytesOf)
	f.addsUp("rows of the total", r.Total.Rows, r.Total.Bytes, bytesOf)
	f.equal("copies of main", f.find(r.Total.Rows, "main").Functions, 2)
	f.equal("a module's report", f.report("plain.wasm", "--by", "item").Images, f.report("plain.pith", "--by", "item").Images)
}

func TestFunctionsAgreeWithTheELFFile(t *testing.T) {
	f := newFolder(t)
	f.build("app", shop, "--call-stack-features=func-idx,ip,trap-ip")
	img := f.report("app.pith", "--by", "function").Images[0]
	debug := must(elf.Open(f.path("app.pith.debug")))
	defer debug.Close()
	unwind := map[uint64]int{}
	for b := must(debug.Section(".debug_frame").Data()); len(b) > 0; {
		n := 4 + int(binary.LittleEndian.Uint32(b))
		unwind[binary.LittleEndian.Uint64(b[8:])], b = n, b[n:]
	}
	symbols, frames := must(debug.Symbols()), 0
	for _, name := range []string{"main", "left", "right", "shared", "only_left", "deep", "handler", "setup"} {
		r, symbol := f.find(img.Rows, name), symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })]
		f.equal("code of "+name, r.CodeBytes, symbol.Size)
		f.equal("unwind of "+name, r.UnwindBytes, unwind[symbol.Value])
		f.equal("bytes of "+name, r.Bytes, r.CodeBytes+r.ConstantBytes+r.FrameTableBytes)
		frames += r.FrameTableBytes
	}
	table := f.find(img.Parts, "frame table").Bytes
	if small, large := f.find(img.Rows, "main").FrameTableBytes, f.find(img.Rows, "setup").FrameTableBytes; frames > table || frames < table/2 || 4*small > large {
		t.Errorf("of a frame table of %d bytes, functions have %d, a small one %d and a large one %d", table, frames, small, large)
	}
	main, deep, onlyLeft := f.find(img.Rows, "main"), f.find(img.Rows, "deep"), f.find(img.Rows, "only_left")
	f.equal("main", []any{main.Index, main.Signature, main.Flags, main.WasmBytes}, []any{1, "(i32) -> ()", "[export]", 21})
	f.equal("deep", []any{deep.Flags, deep.PatchedSites, deep.ConstantBytes}, []any{"[leaf]", 1, 8})
	f.equal("only_left", []any{onlyLeft.Flags, onlyLeft.PatchedSites}, []any{"[recursive]", 2})
	f.equal("dropped", img.Dropped, "[{unused unreachable} {wrong_type unreachable} {tiny inlined}]")
}

func TestImportsTablesAndDataHaveOwners(t *testing.T) {
	f := newFolder(t)
	f.build("app", shop)
	rows := func(by string) []row { return f.report("app.pith", "--by", by).Images[0].Rows }
	f.equal("imports", names(rows("import")), "[env.log]")
	f.equal("parts of the import", len(f.find(rows("import,section"), "env.log").Rows), 2)
	f.equal("tables", names(rows("table")), "[table 0]")
	f.equal("segments", names(rows("data")), "[greeting spare]")
	const emptySegment = 2 // which keeps the numbering for memory.init
	f.equal("bytes of the greeting", f.find(rows("data"), "greeting").Bytes, len("hello, this is the greeting")+emptySegment)
	f.equal("functions of a type", f.find(rows("type"), "() -> ()").Functions, 7)
	f.equal("what tiny was inlined into", names(f.find(rows("inlined,function"), "tiny").Rows), "[right]")
}

func TestFunctionsOwnTheirGCAndHandlerEntries(t *testing.T) {
	f := newFolder(t)
	f.build("app", `
		(type $pair (struct (field $head i32) (field (mut (ref null $pair)))))
		(import "env" "call" (func $call)) (tag $oops)
		(func $plain (export "plain") (call $call))
		(func $holds (export "holds") (param (ref $pair)) (result i32) (call $call) (struct.get $pair 0 (local.get 0)))
		(func $catches (export "catches") (block $caught (try_table (catch $oops $caught) (call $call) (call $call))))`)
	f.checkEveryGrouping("app.pith")
	tables := f.find(f.report("app.pith", "--by", "section,function", "--sort", "name").Images[0].Rows, "GC and handler tables")
	f.equal("functions with entries", names(tables.Rows), "[catches holds]")
	pair := f.find(f.report("app.pith", "--by", "type").Images[0].Rows, "pair")
	if pair.Bytes == 0 {
		t.Error("the struct type takes no room")
	}
	f.equal("its layout", pair.Detail, "struct of 12 bytes (4: head i32, 8: mut (ref null pair))")
}

func TestTopFilterAndSort(t *testing.T) {
	f := newFolder(t)
	f.build("app", shop)
	list := func(args ...string) []string {
		return names(f.report(append(args, "app.pith", "--by", "function")...).Images[0].Rows)
	}
	f.equal("by index", list("--sort", "index", "--top", "3"), "[main left right]")
	f.equal("by name", list("--sort", "name", "--top", "2"), "[deep handler]")
	f.equal("by retained bytes", list("--sort", "retained", "--top", "3"), "[main left only_left]")
	f.equal("filtered", list("--filter", "left$", "--sort", "name"), "[left only_left]")
}

func TestWhy(t *testing.T) {
	f := newFolder(t)
	f.build("app", shop)
	f.build("open", shop+`(export "table" (table 0)) (export "shared" (func $shared))`)
	for _, c := range []struct{ image, function, fate, chains, retained string }{
		{"app", "deep", "compiled", "export run: main left only_left deep", "deep"},
		{"app", "left", "compiled", "export run: main left", "deep left only_left"},
		{"app", "shared", "compiled", "export run: main left shared", "shared"},
		{"app", "right", "compiled", "export run: main right", "env.log right"},
		{"app", "run", "compiled", "export run: main", "deep env.log handler left main only_left right shared table 0"},
		{"app", "handler", "compiled", "table table 0: handler", "handler"},
		{"app", "setup", "compiled", "start : setup", "setup"},
		{"app", "env.log", "imported", "export run: main right log", "env.log"},
		{"app", "tiny", "inlined", "export run: main right tiny", ""},
		{"app", "unused", "unreachable", "", ""},
		// What the host can reach stays, whatever else goes.
		{"open", "main", "compiled", "export run: main", "deep env.log left main only_left right"},
		{"open", "shared", "compiled", "export shared: shared; export run: main left shared", "shared"},
		{"open", "wrong_type", "compiled", "table table 0: wrong_type", "wrong_type"},
	} {
		why := f.report("why", c.image+".pith", c.function, "--sort", "name").Why
		var chains []string
		for _, chain := range why.Chains {
			text := fmt.Sprintf("%s %s:", chain.RootKind, chain.Root)
			for _, step := range chain.Steps {
				text += " " + step.Name
				f.equal("inlining of "+step.Name, step.Inlined, step.Name == "tiny")
			}
			chains = append(chains, text)
		}
		f.addsUp("retained by "+c.function, why.Retained, why.Function.RetainedBytes, bytesOf)
		retained := names(slices.DeleteFunc(why.Retained, func(r row) bool { return r.Kind == "stub" }))
		f.equal(c.image+" "+c.function, []string{why.Fate, strings.Join(chains, "; "), strings.Join(retained, " ")}, []string{c.fate, c.chains, c.retained})
	}
}

func TestCallsInOutlinedCodeBelongToTheirFunctions(t *testing.T) {
	f, fields := newFolder(t), `(import "env" "fail" (func $fail (param i32 i32 i32)))`
	for i := range 3 {
		fields += fmt.Sprintf(`(func $f%[1]d (export "f%[1]d") (param i32) (if (i32.eq (local.get 0) (i32.const %[1]d))
			(then (call $fail (i32.const 1000) (i32.const 2000) (i32.const 3000)) (unreachable))))`, i)
	}
	// The fragment is three moves of a number, and a jump.
	for target, instruction := range map[string]int{"linux/amd64": 5, "linux/arm64": 4} {
		f.build("app", fields, "-O", "size", "--target", target)
		rows := f.report("app.pith", "--by", "item").Images[0].Rows
		f.addsUp("items", rows, f.fileSize("app.pith"), bytesOf)
		f.equal("outlined bytes", f.find(rows, "outlined code").Bytes, 4*instruction)
		f.equal("chains to the callee", len(f.report("why", "app.pith", "env.fail").Why.Chains), 3)
		f.equal("the first option", f.report("options", "app.pith").Options[0].Bytes, f.fileSize("app.pith"))
	}
}

func TestRetainedBytesAreWhatRemovingACallSaves(t *testing.T) {
	f := newFolder(t)
	f.build("with", shop)
	f.build("without", strings.Replace(shop, "(call $left)", "", 1))
	before, after := f.report("with.pith", "--by", "function").Images[0].Rows, f.report("without.pith", "--by", "function").Images[0].Rows
	gone := 0
	for _, name := range names(before) {
		if !slices.Contains(names(after), name) {
			gone += f.find(before, name).Bytes
		}
	}
	f.equal("bytes that went", gone, f.find(before, "left").RetainedBytes)
}

func TestOptionsCostWhatBuildingShows(t *testing.T) {
	f := newFolder(t)
	f.build("app", shop)
	options := f.report("options", "app.wasm").Options
	f.equal("the options of the image", f.report("options", "app.pith").Options, options[:9])
	for _, o := range options {
		f.build("app", shop, strings.Fields(o.Flags)...)
		f.equal("bytes with "+o.Flags, []int{o.Bytes, options[0].Bytes + o.Cost}, []int{f.fileSize("app.pith"), f.fileSize("app.pith")})
	}
	for _, feature := range []string{"func-idx", "=ip", "trap-ip", "names", "lines", "all", "--obfuscate", "per-function", "per-call", "values", "locals", "perf"} {
		if !strings.Contains(fmt.Sprint(options), feature) {
			t.Errorf("no option has %s", feature)
		}
	}
}

func TestEachTargetIsPricedAsItIsBuilt(t *testing.T) {
	f := newFolder(t)
	for _, target := range []string{"linux/amd64", "linux/arm64"} {
		options := f.report("options", "--target", target, f.small(target)).Options
		last := options[len(options)-1] // which takes another compilation
		f.equal("bytes for "+target, options[0].Bytes, f.fileSize("small.pith"))
		f.small(target, strings.Fields(last.Flags)...)
		f.equal("bytes for "+target+" with "+last.Flags, last.Bytes, f.fileSize("small.pith"))
	}
}

// small builds small.pith, and returns its module's name.
func (f *folder) small(target string, flags ...string) string {
	f.Helper()
	f.build("small", `(func (export "f") (param i32) `+work(0, 0)+`)`, append(flags, "--target", target)...)
	return "small.wasm"
}

// The copies are more than a page apart, and each has a jump table of its own.
func TestIdenticalFunctionsAreFoundOnEachTarget(t *testing.T) {
	f, fields := newFolder(t), ""
	for i, factor := range []string{"1.2345", "1.2345", "6.789"} {
		fields += fmt.Sprintf(`(func $f%[1]d (export "f%[1]d") (param i32) (result f64)
			(block (block (block (block (block (block (br_table 0 1 2 3 4 5 0 2 4 1 3 5 (local.get 0))) %[2]s) %[2]s) %[2]s) %[2]s) %[2]s)
			(f64.mul (f64.load (i32.const 8)) (f64.const %[3]s)))`, i, work(0, 0), factor)
	}
	for _, target := range []string{"linux/amd64", "linux/arm64"} {
		f.build("app", fields, "--target", target)
		groups := f.report("duplicates", "app.pith").Duplicates.Identical.Groups
		if len(groups) != 1 || len(groups[0].Copies) != 2 {
			t.Errorf("for %s, the identical functions are %+v", target, groups)
		}
	}
}

func TestOptionsOfAModuleThatSwitchesStacks(t *testing.T) {
	f := newFolder(t)
	f.build("app", `(tag $t) (func (export "f") (suspend $t))`)
	if options := fmt.Sprint(f.report("options", "app.wasm").Options); strings.Contains(options, "perf") || !strings.Contains(options, "per-call") {
		t.Errorf("want every option but counting calls, and got %s", options)
	}
}

func TestRustProgram(t *testing.T) {
	f := newFolder(t)
	f.run(setup.Command(), "build", "-o", "app.pith", "--call-stack-features=all", filepath.Join(testenv.Corpus(t), "rustscan.wasm"))
	f.checkEveryGrouping("app.pith")
	for _, o := range f.report("options", "app.pith").Options {
		if o.Flags == "--call-stack-features=all" {
			f.equal("the price of all features", o.Bytes, f.fileSize("app.pith"))
		}
	}
	rows := func(by string) []row { return f.report("app.pith", "--by", by).Images[0].Rows }
	f.equal("the largest crate", rows("package")[0].Name, "syn")
	if r := rows("generic")[0]; r.Name != "core::ptr::drop_in_place<…>" || r.Functions < 100 {
		t.Errorf("the largest generic is %s, with %d instances", r.Name, r.Functions)
	}
	if r := f.find(rows("inlined"), "core::ptr::write"); r.Functions < 100 {
		t.Errorf("ptr::write is inlined into %d functions", r.Functions)
	}
	if file := rows("file")[0].Name; !strings.HasSuffix(file, ".rs") {
		t.Errorf("the largest file is %s", file)
	}
	steps := f.report("why", "app.pith", "regex::compile::Compiler::compile").Why.Chains[0].Steps
	if file := steps[len(steps)-1].File; !strings.Contains(file, "regex") {
		t.Errorf("the last call of %v is in %q", steps, file)
	}
}
