package size

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/chromedp/chromedp/kb"
)

// These steps of TestPage compare what the page shows with what the command prints.

const frameTable = "--call-stack-features=func-idx,ip,trap-ip"

// buildBank makes a module whose functions have entries in the GC and handler tables, and builds it
// with and without a frame table. In the first, holds has no entries at all.
func (f *folder) buildBank() {
	bank := func(call string) string {
		return `
		(type $pair (struct (field $head i32)))
		(import "env" "call" (func $call)) (tag $oops) (data $notes (i32.const 64) "notes")
		(func (@name "bank::holds") (export "holds") (param (ref $pair)) (result i32) ` + work(9, 0) + call + ` (struct.get $pair 0 (local.get 0)))
		(func (@name "bank::catches") (export "catches") ` + work(20, 0) + ` (block $caught (try_table (catch $oops $caught) (call $call) (call $call))))
		(func $plain (export "plain") ` + work(1, 0) + ` (call $call))`
	}
	f.build("before", bank(""))
	f.build("bank", bank("(call $call)"), frameTable)
}

func comma(n int) string {
	text := strconv.Itoa(n)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

func signed(n int) string {
	if n > 0 {
		return "+" + comma(n)
	}
	return strings.Replace(comma(n), "-", "−", 1)
}

// expectRows checks that the table has the first hundred of the rows, and counts them all. Rows of one
// size may be in any order.
func (b *browser) expectRows(listID string, got, want [][]string) {
	b.Helper()
	b.expect(list(listID)+`[aria-pressed="true"] small`, comma(len(want)))
	b.equal("rows", len(got), min(len(want), 100))
	left := slices.Clone(want)
	for i, cells := range got {
		k := slices.IndexFunc(left, func(w []string) bool { return slices.Equal(w, cells) })
		if k < 0 || strings.TrimLeft(cells[1], "+−") != strings.TrimLeft(want[i][1], "+−") {
			b.Fatalf("row %d is %q, but the command has %q", i, cells, want[i])
		}
		left = slices.Delete(left, k, k+1)
	}
}

func (b *browser) compareFunctions(path string) []row {
	b.Helper()
	img := b.report(path, "--by", "function").Images[0]
	rows := img.Rows[:len(names(img.Rows))]
	var want [][]string
	for _, r := range rows {
		share := fmt.Sprintf("%.1f%%", 100*float64(r.Bytes)/float64(img.Bytes))
		want = append(want, []string{r.Name, comma(r.Bytes), share, comma(r.WasmBytes), comma(r.RetainedBytes)})
	}
	b.expectRows("functions", b.table("Name", "Bytes", "Share", "Wasm", "Retained"), want)
	return rows
}

func compareFigures(b *browser) {
	for _, by := range []string{"section,package,item", "function,section"} {
		b.open("bank.pith", "--by", by)
		b.compareFunctions("bank.pith")
	}
	b.open("bank.pith")
	img := b.report("bank.pith", "--by", "item").Images[0]
	b.expect("#total", comma(img.Bytes)+" bytes")
	b.expect("#compressed", comma(img.CompressedBytes)+" compressed")
	parts := map[string]string{}
	for _, p := range img.Parts {
		if p.Bytes > 0 {
			parts[p.Name] = comma(p.Bytes)
		}
	}
	b.equal("parts", b.facts("#parts"), parts)

	for _, r := range b.compareFunctions("bank.pith")[:2] {
		b.equal("tiles of "+r.Name, len(b.texts(tile(r.Name))), 1)
		b.click(tile(r.Name))
		facts := b.facts("#facts")
		b.equal("details of "+r.Name, // which leave out a zero, so this also shows that both tables have entries
			[]string{facts["Bytes"], facts["Code"], facts["Frame table"], facts["GC and handler tables"], facts["Patched sites"]},
			[]string{comma(r.Bytes), comma(r.CodeBytes), comma(r.FrameTableBytes), comma(r.GCTableBytes), comma(r.PatchedSites)})
	}

	b.click(list("items"))
	var want [][]string
	for _, r := range img.Rows {
		want = append(want, []string{r.Name, comma(r.Bytes)})
	}
	b.expectRows("items", b.table("Name", "Bytes"), want)
}

func (b *browser) compareChanges(before, after string) {
	b.Helper()
	var want [][]string
	for _, r := range b.report("diff", before, after, "--by", "function").Diff.Rows {
		if r.Kind == "function" {
			want = append(want, []string{r.Name, signed(r.Delta), r.Status, comma(r.OldBytes), comma(r.Bytes)})
		}
	}
	b.expectRows("functions", b.table("Name", "Change", "Status", "Old", "New"), want)
}

// compareDiff gives functions their first entries in the tables, which does not make them new.
func compareDiff(b *browser) {
	for _, by := range [][]string{nil, {"--by", "section,package,item"}} {
		b.open(append(by, "diff", "before.pith", "bank.pith")...)
		b.compareChanges("before.pith", "bank.pith")
		b.equal("statuses", b.table("Status"), "[[grown] [grown] [grown]]")
		b.expect(`.tile.new[title^="bank::"]`)
	}
}

func (b *browser) compareChains(path, name string, flags ...string) {
	b.Helper()
	var want []string
	for _, c := range b.report(append([]string{"why", path, name}, flags...)...).Why.Chains {
		want = append(want, map[string]string{"export": "From export ", "table": "From ", "start": "From the start function"}[c.RootKind]+c.Root)
		for _, s := range c.Steps {
			want = append(want, s.Name)
		}
	}
	got := evaluate[[]string](b, `[...document.querySelectorAll(".chain li")].map(e => e.firstChild.title ?? e.textContent)`)
	b.equal("the chains to "+name, got, want)
}

// compareChains has a function with four short chains from a table, and a longer one from an export.
func compareChains(b *browser) {
	fields := `(table (export "t") 4 funcref) (elem (i32.const 0) $a $b $c $d) (start $far)
		(func $goal ` + work(1, 0) + `) (func $tiny (call $goal))
		(func $far ` + work(2, 0) + `(call $near) (call $near)) (func $near ` + work(3, 0) + `(call $tiny))
		(func $main (export "main") (call $far) (call $far))`
	for _, name := range []string{"a", "b", "c", "d"} {
		fields += "(func $" + name + " (call $goal) (call $goal))"
	}
	b.build("ways", fields)
	b.open("ways.pith")
	for _, name := range []string{"tiny", "near", "goal"} {
		b.search(name)
		b.press(kb.Enter)
		b.compareChains("ways.pith", name)
	}
	b.expect(".chain li:first-child", "From table 0", "From table 0", "From table 0", "From the start function", "From export main")
	for _, name := range []string{"goal", "tiny"} {
		b.open("why", "ways.pith", name, "--chains", "1")
		b.compareChains("ways.pith", name, "--chains", "1")
	}
}

func compareOptions(b *browser) {
	b.open("options", "shop.pith")
	var flags []string
	var figures [][]string
	for _, o := range b.report("options", "shop.pith").Options {
		flags, figures = append(flags, o.Flags), append(figures, []string{comma(o.Bytes), signed(o.Cost)})
	}
	b.expect("#rows code", append([]string{"(none)"}, flags[1:]...)...)
	b.equal("figures", b.table("Bytes", "Cost"), figures)
	b.expect("#total", "Each line is a build of its own, so the costs do not add up.")
	b.expect(".tile")
}

func viewSeveralImages(b *browser) {
	var paths []string
	for _, dir := range []string{"v1", "v2"} {
		b.check(os.MkdirAll(b.path("releases/"+dir+"/with/a/long/path"), 0o777))
		paths = append(paths, "releases/"+dir+"/with/a/long/path/app")
	}
	b.build(paths[0], exported("same", work(9, 0)))
	b.build(paths[1], exported("same", work(9, 0)), frameTable)
	var want [][]string
	for _, path := range slices.Backward(paths) {
		want = append(want, []string{"same", path + ".pith", comma(b.report(path+".pith", "--by", "function").Images[0].Rows[0].Bytes)})
	}
	b.open(paths[0]+".pith", paths[1]+".pith")
	b.resize(400)
	defer b.resize(wide)
	b.equal("rows", b.table("Name", "Image", "Bytes"), want)
	b.expect("#rows td:nth-child(2)", "v2/…", "v1/…")
	b.click(listed)
	b.equal("the image in the details", b.facts("#facts")["Image"], paths[1]+".pith")
	b.expect("#note")

	b.open("duplicates", paths[0]+".pith", paths[1]+".pith")
	b.equal("the copy", b.table("Name", "Image"), [][]string{want[0][:2]})
}

func viewWithoutDebugFile(b *browser) {
	b.build("bare", shop, "--no-debug-info")
	for _, c := range []struct{ command, whose string }{
		{"bare.pith", "its code"}, {"shop.pith bare.pith", "its code"}, {"diff shop.pith bare.pith", "the code of both images"},
	} {
		b.open(strings.Fields(c.command)...)
		b.expect("#note", "No debug file was found for bare.pith, so "+c.whose+
			" is not divided into functions. Give it with -d, or give the .wasm in place of the image.")
	}
}
