package size

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/setup"
)

func TestPage(t *testing.T) {
	t.Parallel()
	b := newBrowser(newFolder(t))
	b.build("shop", shop)
	b.buildTwoVersions()
	b.buildBank()
	b.runSteps(t, []step{
		{"mouse", useMouse}, {"keyboard", useKeyboard}, {"themes", switchThemes},
		{"back and forward", goBackAndForward}, {"links", followLinks}, {"hostile names", viewHostileNames},
		{"search ignores labels", searchForLabels}, {"search explains", searchForWhatHasNoTile},
		{"diff", viewDiff}, {"sorting a diff", sortDiff}, {"many functions", viewManyFunctions},
		{"figures", compareFigures}, {"figures of a diff", compareDiff}, {"chains", compareChains},
		{"options", compareOptions}, {"several images", viewSeveralImages}, {"no debug file", viewWithoutDebugFile},
		{"names and numbers", readNamesAndNumbers}, {"steady layout", clickWithoutMoving},
	})
}

func useMouse(b *browser) {
	b.open("shop.pith")
	b.click(tile("functions"))
	b.expect(crumbs, "shop.pith", "functions")
	b.click(tile("deep"))
	b.expect(selected, "deep")
	b.expect(".chain li", "From export run", "main", "left", "only_left", "deep")
	b.click(".chain li:nth-child(3) button")
	b.expect(selected, "left")
	b.expect("#rows [aria-current] td:first-child", "left")

	b.click("th:first-child button")
	b.expect(listed, "deep", "handler", "left", "main", "only_left", "right", "setup", "shared")
	b.click("th:first-child button")
	b.expect("#rows tr:first-child td:first-child", "shared")
	b.click(lastHeading)
	b.expect("#rows tr:first-child td:first-child", "main")
	b.expect(`th[aria-sort="descending"]`, "Retained")
	b.click(crumbs)
	b.expect(crumbs, "shop.pith")
	b.click(list("level"))
	b.equal("the next level", slices.Sorted(slices.Values(b.names(listed))), []string{"everything else", "functions", "memory contents"})
}

func useKeyboard(b *browser) {
	b.open("shop.pith")
	b.press(kb.Tab, kb.Tab, kb.Tab, kb.Tab, kb.ArrowRight)
	b.expect(selected, "functions")
	b.press(kb.Enter)
	b.expect(crumbs, "shop.pith", "functions")
	first := b.texts(selected)
	if b.press(kb.ArrowRight); slices.Equal(b.texts(selected), first) {
		b.Errorf("the arrow key leaves %s selected", first)
	}
	b.expect(`.tile[aria-selected="true"] b`, b.texts(selected)...)
	b.press(kb.ArrowLeft)
	b.expect(selected, first...)
	b.press(kb.Escape)
	b.expect(crumbs, "shop.pith")

	b.search("LEFT")
	b.expect(listed, "only_left", "left")
	b.expect(".tile:not(.group) b", "only_left", "left")
	b.press(kb.Enter, kb.ArrowDown)
	b.expect(selected, "left")
	b.search("nothing")
	b.expect("#map", "No name here has “nothing”.")
	b.expect("#found", "No match")
}

func switchThemes(b *browser) {
	b.open("shop.pith")
	b.prefer("dark")
	dark := b.colour("body") + b.colour(tile("deep"))
	b.prefer("light")
	if light := b.colour("body") + b.colour(tile("deep")); light == dark {
		b.Errorf("both schemes have the colours %s", dark)
	}
	b.click("#theme")
	b.equal("colours after the switch", b.colour("body")+b.colour(tile("deep")), dark)
}

// view describes all that the URL should hold.
func (b *browser) view() string {
	return fmt.Sprintf("in %q, searching %q, selected %q at %q, listing %q", b.names(crumbs),
		evaluate[string](b, "document.querySelector('#search').value"), b.texts(selected), b.texts("#facts"), b.names(listed))
}

func goBackAndForward(b *browser) {
	b.open("diff", "old.pith", "new.pith")
	views, fragments := []string{b.view()}, []string{""}
	for _, act := range []func(){
		func() { b.click(tile("functions")) },
		func() { b.click(tile("lib::goes")) },
		func() { b.search("app"); b.press("::") }, // one entry, not three
		func() { b.press(kb.Enter, kb.ArrowDown) },
		func() { b.click("#unchanged") },
		func() { b.click("th:first-child button") },
		func() { b.click(list("level")) },
	} {
		act()
		views, fragments = append(views, b.view()), append(fragments, b.fragment())
	}
	b.equal("different URLs", len(slices.Compact(slices.Clone(fragments))), len(views))
	for i := len(views) - 2; i >= 0; i-- {
		b.travel(-1)
		b.equal("after Back", []string{b.fragment(), b.view()}, []string{fragments[i], views[i]})
	}
	b.travel(1)
	b.equal("after Forward", b.view(), views[1])
	for i, fragment := range fragments[2:] {
		b.visit(fragment)
		b.equal("the link "+fragment, b.view(), views[2+i])
	}
}

func followLinks(b *browser) {
	b.build("twins", exported("twin", work(30, 0), "twin", work(20, 0), "twin~2", work(10, 0), "~0", work(1, 0)))
	b.open("twins.pith")
	for row := range 4 {
		b.click(fmt.Sprintf("#rows tr:nth-child(%d)", row+1))
		b.visit(b.fragment())
		b.equal("the function behind "+b.fragment(), b.facts("#facts")["Index"], row)
	}
	b.visit("#zoom=functions&zoom=gone&select=%&select=~9-1&sort=constructor&list=__proto__&area=change")
	b.expect(crumbs, "twins.pith", "functions")
	b.expect(listed, "twin", "twin", "twin~2", "~0")
}

func viewHostileNames(b *browser) {
	b.buildHostile()
	for _, args := range everyReport {
		b.open(slices.Clone(args)...)
		b.equal("elements from names", len(b.texts("img")), 0)
	}
	b.open("app.pith", "--by", "function")
	b.search("onerror")
	b.press(kb.Enter)
	b.expect(selected, hostileNames[0])
	b.expect(".chain:first-of-type li", "From export "+hostileNames[0], hostileNames[0])
	b.search(hostileNames[0])
	b.press(kb.Enter)
	fragment := b.fragment()
	if strings.ContainsAny(fragment, `<>"' :`) {
		b.Errorf("the URL ends in %s", fragment)
	}
	b.visit(fragment)
	b.expect(selected, hostileNames[0])
	b.visit("#search=<img src=x>nothing")
	b.expect("#map", "No name here has “<img src=x>nothing”.")
	b.equal("elements from the URL", len(b.texts("img")), 0)
	b.expect("title", "app.pith · pith size")
}

func searchForLabels(b *browser) {
	b.build("words", exported("encode", work(3, 0), "notify", work(2, 0), "lib::run", work(1, 0), "plain", work(0, 0)))
	for _, by := range [][]string{nil, {"--by", "section,package,file,item"}} {
		b.open(append(by, "words.pith")...)
		for _, c := range []struct{ search, found string }{{"code", "encode"}, {"no", "notify"}, {"lib", "lib::run"}} {
			b.search(c.search)
			b.expect(listed, c.found)
			b.click("h1")
		}
		b.search("functions")
		b.expect(list("functions"), "Functions 0")
	}
	b.open("words.pith", "--filter", "no|ions")
	b.expect(listed, "notify")
}

func searchForWhatHasNoTile(b *browser) {
	b.open("shop.pith")
	for _, c := range []struct{ name, found, explanation string }{
		{"unused", "1 unreachable", "is not in the image: it was dropped as unreachable."},
		{"tiny", "1 inlined", "has no code of its own: it was wholly inlined into right."},
	} {
		b.search(c.name)
		b.press(kb.Enter)
		b.expect("#found", c.found)
		b.expect("#map", c.name+" "+c.explanation)
		b.expect("#absence", "It "+c.explanation)
	}
	b.visit(b.fragment())
	b.click("#into button")
	b.expect(selected, "right")

	b.open("shop.pith", "--top", "1")
	b.search("main")
	b.expect("#map", "main is in the image, but this report does not list it.")

	b.open("diff", "old.pith", "new.pith")
	b.search("kept")
	bytes := comma(b.find(b.report("new.pith", "--by", "package").Images[0].Rows, "app").Bytes - b.find(b.report("diff", "old.pith", "new.pith").Diff.Rows, "app::grows").Bytes)
	b.expect("#found", "1 unchanged")
	b.expect("#map", "app::kept is unchanged, at "+bytes+" bytes.")
	b.equal("its row", b.table("Name", "Status", "Old", "New", "Change"), [][]string{{"app::kept", "same", bytes, bytes, "0"}})
}

func viewDiff(b *browser) {
	b.open("diff", "old.pith", "new.pith", "--by", "function")
	b.expect(".tile.new b", "json::comes<u8>")
	b.expect(".tile.gone b", "lib::goes")
	b.expect(".tile.same b")
	b.click("#unchanged")
	b.expect(".tile.same b", "app::kept", "[no function]")
	colours := map[string]bool{}
	for _, name := range []string{"json::comes<u8>", "lib::goes", "app::grows", "shrinks", "app::kept"} {
		colours[b.colour(tile(name))] = true
	}
	b.equal("different colours", len(colours), 5)
	b.screenshot("diff")
	b.prefer("dark")
	b.screenshot("diff-dark")
	b.prefer("light")
}

func sortDiff(b *browser) {
	order := func(args ...string) []string {
		return names(b.report(append(args, "diff", "old.pith", "new.pith", "--by", "function")...).Diff.Rows)
	}
	b.open("diff", "old.pith", "new.pith")
	b.expect(listed, order()...)
	b.click(lastHeading)
	b.expect(listed, "json::comes<u8>", "app::grows", "shrinks", "lib::goes")
	b.click(lastHeading)
	b.expect(listed, "lib::goes", "shrinks", "app::grows", "json::comes<u8>")
	b.click(lastHeading)
	b.expect(listed, order()...)
	b.open("diff", "old.pith", "new.pith", "--sort", "growth")
	b.expect(listed, order("--sort", "growth")...)
}

// viewManyFunctions checks what keeps a large page quick: it has few elements, yet reaches everything.
func viewManyFunctions(b *browser) {
	const count = 30000
	var fields []string
	for i := range count {
		fields = append(fields, fmt.Sprintf("f%05d", i), "")
	}
	b.build("many", exported(fields...))
	b.open("many.pith")
	b.click(`.tile[title*=" smaller\a"]`)
	b.expect(crumbs, "many.pith", "functions", "30,000 smaller")
	if n := evaluate[int](b, "document.querySelectorAll('*').length"); n > 10000 {
		b.Errorf("the page has %d elements", n)
	}
	b.click(".tile:last-child")
	b.expect(".tile.rest")
	b.click(".tile:last-child")
	b.expect(selected, "f29999")
	view := b.view()
	b.visit(b.fragment())
	b.equal("the link into a bundle", b.view(), view)

	// Holding a key down must not use up the changes of the URL that a browser allows.
	evaluate[bool](b, `(() => {
		for (let i = 0; i < 300; i++) document.querySelector("#map").dispatchEvent(new KeyboardEvent("keydown", {key: i % 2 ? "ArrowRight" : "ArrowLeft"}));
		return true;
	})()`)
	view = b.view()
	b.search("f12345")
	b.expect(listed, "f12345")
	b.travel(-1)
	b.equal("after Back", b.view(), view)
}

// TestPagesOfRealPrograms also takes the screenshot in the README.
func TestPagesOfRealPrograms(t *testing.T) {
	t.Parallel()
	corpus := testenv.Corpus(t)
	b := newBrowser(newFolder(t))
	build := func(name, program string, flags ...string) {
		b.run(setup.Command(), append([]string{"build", "-o", name + ".pith", filepath.Join(corpus, program+".wasm")}, flags...)...)
	}
	build("rustscan", "rustscan")
	build("frames", "rustscan", frameTable)
	build("sqlite", "sqlite")

	b.open("frames.pith")
	b.compareFunctions("frames.pith")
	b.open("diff", "rustscan.pith", "frames.pith")
	b.compareChanges("rustscan.pith", "frames.pith")
	b.expect(".tile.new[title*='::']")

	b.open("sqlite.pith")
	b.click(rowOf("sqlite3VdbeExec"))
	b.compareChains("sqlite.pith", "sqlite3VdbeExec")
	b.search("sqlite3Step")
	b.expect("#map", "sqlite3Step was inlined into sqlite3_step by the module's compiler.")

	b.open("rustscan.pith")
	b.click(tile("functions"))
	const name = "regex::exec::ExecBuilder::build"
	b.click(tile(name))
	b.expect(selected, name)
	b.compareChains("rustscan.pith", name)
	b.screenshot("size")
}

// BenchmarkPage times what a user does on the page of the program with the most functions, each
// up to the frame that shows it.
func BenchmarkPage(bench *testing.B) {
	b := newBrowser(newFolder(bench))
	b.open(filepath.Join(testenv.Corpus(bench), "yosys.wasm"))
	_, err := chromedp.Call(b.ctx, performance.Enable, performance.EnableParams{TimeDomain: "threadTicks"})
	b.check(err)
	b.screenshot("yosys")
	for _, action := range []struct {
		name string
		run  func()
	}{
		{"load", b.load},
		{"zoom in and out", func() { b.click(tile("functions")); b.painted(); b.press(kb.Escape) }},
		{"sort", func() { b.click("th:first-child button") }},
		{"type and erase a letter", func() { b.search("f"); b.painted(); b.press(kb.Backspace); b.click("h1") }},
	} {
		bench.Run(action.name, func(bench *testing.B) {
			var busy float64
			for bench.Loop() {
				if action.name != "load" { // which starts the count again
					busy -= b.busyMilliseconds()
				}
				action.run()
				b.painted()
				busy += b.busyMilliseconds()
			}
			bench.ReportMetric(busy/float64(bench.N), "CPU-ms/op")
		})
	}
}
