package size

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/test/setup"
)

var screenshots = flag.String("screenshots", "", "save screenshots of the page in `DIR`")

// browser is a tab of Chromium. The test fails if a page throws, logs, or asks for anything.
type browser struct {
	*folder
	ctx context.Context

	mu       sync.Mutex
	problems []string
}

func newBrowser(f *folder) *browser {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, cancelBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Tool(f, "chromium")), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))...)
	ctx, cancelTab := chromedp.NewContext(ctx)
	b := &browser{folder: f, ctx: ctx}
	f.Cleanup(func() {
		cancelTab()
		cancelBrowser()
		cancel()
		b.mu.Lock()
		defer b.mu.Unlock()
		f.equal("problems", b.problems, "[]")
	})
	b.check(chromedp.Listen(ctx, func(event any) {
		b.mu.Lock()
		defer b.mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			b.problems = append(b.problems, e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			b.problems = append(b.problems, e.Entry.Text)
		case *network.EventRequestWillBeSent:
			if !strings.HasSuffix(e.Request.URL, "/page.html") {
				b.problems = append(b.problems, "a request for "+e.Request.URL)
			}
		}
	}))
	b.do(chromedp.EmulateViewport(1280, 760))
	return b
}

func (b *browser) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.check(chromedp.Do(b.ctx, actions...))
}

func (b *browser) open(args ...string) {
	b.Helper()
	b.size(append(args, "-o", "page.html")...)
	b.load()
}

func (b *browser) load() {
	b.do(chromedp.Navigate("file://" + filepath.ToSlash(b.path("page.html"))))
}

func evaluate[T any](b *browser, script string) T {
	b.Helper()
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	b.check(err)
	return v
}

func (b *browser) texts(selector string) []string {
	return evaluate[[]string](b, fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent)", selector))
}

func (b *browser) expect(selector string, want ...string) {
	b.Helper()
	if got := b.texts(selector); !slices.Equal(got, want) {
		b.Errorf("%s: got %q, want %q", selector, got, want)
	}
}

func (b *browser) press(keys ...string) {
	b.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// search presses the slash, and types. KeyEvent would send the slash a second time, as a character.
func (b *browser) search(text string) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
	b.check(err)
	b.press(text)
}

// click clicks near the top of an element, where a group has its heading.
func (b *browser) click(selector string) {
	b.Helper()
	at := evaluate[[]float64](b, fmt.Sprintf("(r => [r.x + r.width/2, r.y + 5])(document.querySelector(%q).getBoundingClientRect())", selector))
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func tile(name string) string {
	return `.tile[title^="` + name + `\a"]`
}

func (b *browser) prefer(scheme string) {
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	b.check(err)
}

func (b *browser) colour(selector string) string {
	return evaluate[string](b, fmt.Sprintf("getComputedStyle(document.querySelector(%q)).backgroundColor", selector))
}

func (b *browser) screenshot(name string) {
	if *screenshots != "" {
		b.check(os.WriteFile(filepath.Join(*screenshots, name+".png"), must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot())), 0o666))
	}
}

const (
	crumbs   = "#crumbs button"
	selected = "#details h2"
	listed   = "#rows td:first-child"
)

func TestPage(t *testing.T) {
	b := newBrowser(newFolder(t))
	b.build("shop", shop)
	for _, step := range []struct {
		name string
		run  func(*browser)
	}{
		{"mouse", useMouse}, {"keyboard", useKeyboard}, {"themes", switchThemes},
		{"diff", viewDiff}, {"hostile names", viewHostileNames}, {"many functions", viewManyFunctions},
	} {
		t.Run(step.name, func(t *testing.T) {
			outer := b.folder
			b.folder = &folder{t, outer.dir}
			defer func() { b.folder = outer }()
			step.run(b)
		})
	}
}

func useMouse(b *browser) {
	b.open("shop.pith")
	b.click(tile("code"))
	b.expect(crumbs, "shop.pith", "code")
	b.click(tile("deep"))
	b.expect(selected, "deep")
	b.expect("#chain li", "From export run", "main", "left", "only_left", "deep")
	b.click("#chain li:nth-child(3) button")
	b.expect(selected, "left")
	b.expect(crumbs, "shop.pith", "code", "(no package)")

	b.click("th:first-child button")
	b.expect(listed, "deep", "handler", "left", "main", "only_left", "right", "setup", "shared")
	b.click("th:first-child button")
	b.expect("#rows tr:first-child td:first-child", "shared")
	b.click("th:last-child button")
	b.expect("#rows tr:first-child td:first-child", "main")
	b.expect(`th[aria-sort="descending"]`, "Retained")
	b.click(crumbs)
	b.expect(crumbs, "shop.pith")
}

func useKeyboard(b *browser) {
	b.open("shop.pith")
	b.press(kb.Tab, kb.Tab, kb.Tab, kb.Tab, kb.ArrowRight)
	b.expect(selected, "code")
	b.press(kb.Enter, kb.Enter)
	b.expect(crumbs, "shop.pith", "code", "(no package)")
	first := b.texts(selected)
	if b.press(kb.ArrowRight); slices.Equal(b.texts(selected), first) {
		b.Errorf("the arrow key leaves %s selected", first)
	}
	b.expect(`.tile[aria-selected="true"] b`, b.texts(selected)...)
	b.press(kb.ArrowLeft)
	b.expect(selected, first...)
	b.press(kb.Escape)
	b.expect(crumbs, "shop.pith", "code")

	b.search("LEFT")
	b.expect(listed, "only_left", "left")
	b.expect(".tile:not(.group) b", "only_left", "left")
	b.press(kb.Enter, kb.ArrowDown)
	b.expect(selected, "left")
	b.search("nothing")
	b.expect("#map", "Nothing to show here.")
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

func viewDiff(b *browser) {
	b.buildTwoVersions()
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

func viewHostileNames(b *browser) {
	b.buildHostile()
	for _, args := range everyReport {
		b.open(slices.Clone(args)...)
		b.equal("elements from names", len(b.texts("img")), 0)
	}
	b.open("app.pith", "--by", "function")
	b.search("onerror" + kb.Enter)
	b.expect(selected, hostileNames[0])
	b.expect("#chain li", "From export "+hostileNames[0], hostileNames[0])
	b.expect("title", "app.pith · pith size")
}

// viewManyFunctions checks what keeps a large page quick: it has few elements, yet reaches everything.
func viewManyFunctions(b *browser) {
	var fields []string
	for i := range 34000 {
		fields = append(fields, fmt.Sprintf("f%05d", i), "")
	}
	b.build("many", exported(fields...))
	b.open("many.pith", "--by", "function")
	b.click(`.tile[title*=" smaller\a"]`)
	b.equal("levels after zooming into the small ones", len(b.texts(crumbs)), 2)
	if n := evaluate[int](b, "document.querySelectorAll('*').length"); n > 10000 {
		b.Errorf("the page has %d elements", n)
	}
	b.search("f33999")
	b.expect(listed, "f33999")
}

// TestPageOfARealProgram also takes the screenshot in the README.
func TestPageOfARealProgram(t *testing.T) {
	b := newBrowser(newFolder(t))
	b.run(setup.Command(), "build", "-o", "rustscan.pith", filepath.Join(testenv.Corpus(t), "rustscan.wasm"))
	b.open("rustscan.pith")
	b.click(tile("code"))
	const name = "regex::exec::ExecBuilder::build"
	b.click(tile(name))
	b.expect(selected, name)
	if chain := b.texts("#chain li"); !slices.Contains(chain, "rustscan::main") {
		t.Errorf("the chain is %q", chain)
	}
	b.screenshot("size")
	b.click(tile("syn"))
	b.click(".tile")
	b.prefer("dark")
	b.screenshot("size-dark")
	b.do(chromedp.EmulateViewport(600, 900))
	b.painted()
	b.screenshot("size-narrow")
}

// painted waits until the browser has drawn what the page last did.
func (b *browser) painted() {
	evaluate[bool](b, "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(true))))")
}

// busyMilliseconds returns the CPU time that the page's main thread has spent on tasks.
func (b *browser) busyMilliseconds() float64 {
	result, err := chromedp.Call(b.ctx, performance.GetMetrics, cdp.Empty{})
	b.check(err)
	return 1000 * result.Metrics[slices.IndexFunc(result.Metrics, func(m *performance.Metric) bool { return m.Name == "TaskDuration" })].Value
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
		{"zoom in and out", func() { b.click(tile("code")); b.painted(); b.press(kb.Escape) }},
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
