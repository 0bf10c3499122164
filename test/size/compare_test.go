package size

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// exported returns functions with the given names and bodies. A table keeps them, so that one with
// no name gets none from an export.
func exported(namesAndBodies ...string) string {
	var b, elements strings.Builder
	for i := 0; i < len(namesAndBodies); i += 2 {
		name := ""
		if namesAndBodies[i] != "" {
			name = `(@name "` + namesAndBodies[i] + `")`
		}
		fmt.Fprintf(&b, "(func %s %s)", name, namesAndBodies[i+1])
		fmt.Fprintf(&elements, " %d", i/2)
	}
	return fmt.Sprintf(`%s (table (export "t") %d funcref) (elem (i32.const 0) func %s)`, &b, len(namesAndBodies)/2, &elements)
}

func (f *folder) changes(by string) []string {
	f.Helper()
	diff := f.report("diff", "old.pith", "new.pith", "--by", by, "--sort", "name").Diff
	f.equal("the change", diff.Delta, f.fileSize("new.pith")-f.fileSize("old.pith"))
	f.addsUp("changes by "+by, diff.Rows, diff.Delta, func(r row) int { return r.Delta })
	f.addsUp("old bytes by "+by, diff.Rows, f.fileSize("old.pith"), func(r row) int { return r.OldBytes })
	var changes []string
	for _, r := range diff.Rows {
		if r.Kind != "rest" {
			changes = append(changes, r.Status+" "+r.Name)
		}
	}
	return changes
}

func (f *folder) buildTwoVersions() {
	f.build("old", exported(
		"_ZN3app4kept17h0123456789abcdefE", work(1, 0),
		"app::grows::h0123456789abcdef", work(2, 0),
		"lib::goes", work(3, 0),
		"shrinks.12", work(40, 0)))
	f.build("new", exported(
		"json::comes<u8>", work(5, 0),
		"shrinks.345", work(4, 0),
		"app::grows::hfedcba9876543210", work(20, 0),
		"_ZN3app4kept17hfedcba9876543210E", work(1, 0)))
}

func TestDiffIgnoresIndexesAndHashes(t *testing.T) {
	f := newFolder(t)
	f.buildTwoVersions()
	f.equal("functions", f.changes("function"), "[grown app::grows new json::comes<u8> gone lib::goes shrunk shrinks]")
	f.equal("packages", f.changes("package,function"), "[shrunk (no package) grown app new json gone lib]")
	f.equal("generics", f.changes("generic"), "[new json::comes<…>]")
	f.equal("source functions", f.changes("inlined"), f.changes("function"))
	for _, by := range groupings {
		f.changes(by)
	}
	f.equal("changes from itself", names(f.report("diff", "old.pith", "old.wasm").Diff.Rows), "[]")
}

func TestDiffMatchesUnnamedFunctionsByTheirCode(t *testing.T) {
	f := newFolder(t)
	f.build("old", exported("", work(1, 0), "", work(2, 0), "", work(3, 0), "", work(4, 0), "", "(param f32)"+work(5, 0)))
	f.build("new", exported("", "(param i64)"+work(9, 0), "", work(1, 0), "", work(2, 1), "", work(30, 0), "", work(4, 0)))
	f.equal("functions", f.changes("function"), "[new $f0 grown $f3 gone $f4 (old)]")
}

func TestDiffWithOneDebugFileUsesNeither(t *testing.T) {
	f := newFolder(t)
	f.build("old", exported("a", work(1, 0)), "--no-debug-info")
	f.build("new", exported("a", work(9, 0)))
	f.equal("functions", f.changes("function"), "[]")
	if changes := fmt.Sprint(f.changes("item")); !strings.Contains(changes, "grown functions") {
		t.Errorf("the changes are %s", changes)
	}
}

func noise(seed uint64, n int) string {
	var b strings.Builder
	for r := rand.New(rand.NewPCG(seed, 0)); n > 0; n-- {
		fmt.Fprintf(&b, `\%02x`, 1+r.IntN(255))
	}
	return b.String()
}

func (d *duplicates) String() string {
	var groups []string
	for _, g := range d.Groups {
		var copies []string
		for _, c := range g.Copies {
			copies = append(copies, c.File[:1]+":"+c.Name)
			if c.Address != 0 {
				copies[len(copies)-1] += fmt.Sprintf("@%d+%d", c.Address, c.Bytes)
			}
		}
		groups = append(groups, strings.Join(copies, " "))
	}
	return strings.Join(groups, "; ")
}

func TestDuplicates(t *testing.T) {
	f := newFolder(t)
	scale := func(by string) string {
		return work(7, 0) + "(f64.store (i32.const 0) (f64.mul (f64.load (i32.const 8)) (f64.const " + by + ")))"
	}
	f.build("a", exported(
		"one", work(30, 0),
		"other", work(20, 0),
		"calls_one", work(10, 0)+"(call 0)",
		"calls_other", work(10, 0)+"(call 1)",
		"times_three", work(9, 1),
		"times_five", work(9, 2),
		"scale_up", scale("1.7"),
		"scale_down", scale("0.7"),
		"adds", strings.ReplaceAll(work(9, 1), "mul", "add"),
	)+`(data $d (i32.const 1000) "`+noise(1, 7)+noise(2, 100)+noise(3, 50)+noise(2, 100)+noise(4, 300)+`")`)
	f.build("b", exported("unique", work(40, 0), "one_again", work(30, 0))+`(data $e (i32.const 2000) "`+noise(5, 3)+noise(4, 300)+`")`)

	within := f.report("duplicates", "a.pith").Duplicates
	f.equal("identical", &within.Identical, "a:calls_one a:calls_other")
	f.equal("similar", &within.Similar, "a:times_three a:times_five; a:scale_up a:scale_down")
	f.equal("data", &within.Data, "a:d@1007+100 a:d@1157+100")

	across := f.report("duplicates", "a.pith", "b.pith").Duplicates
	f.equal("identical", &across.Identical, "a:one b:one_again; a:calls_one a:calls_other")
	f.equal("same targets", []bool{across.Identical.Groups[0].SameTargets, across.Identical.Groups[1].SameTargets}, "[true false]")
	f.equal("data", &across.Data, "a:d@1257+300 b:e@2003+300; a:d@1007+100 a:d@1157+100")
	rows := f.report("a.pith", "--by", "function").Images[0].Rows
	bytes := func(name string) int { return f.find(rows, name).Bytes }
	f.equal("savings", []int{across.Identical.Saving, across.Similar.Saving, across.Data.Saving},
		[]int{bytes("one") + bytes("calls_one"), bytes("times_five") + bytes("scale_down"), 400})
}
