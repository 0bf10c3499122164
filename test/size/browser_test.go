package size

import (
	"context"
	"encoding/json"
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

	"github.com/pithwasm/pith/internal/testenv"
)

// The size of the window, unless a test changes it.
const wide, tall = 1280, 760

var screenshots = flag.String("screenshots", "", "save screenshots of the page in `DIR`")

// browser is a tab of Chromium. The test fails if a page throws, logs, or asks for anything.
type browser struct {
	*folder
	ctx    context.Context
	visits int

	mu       sync.Mutex
	problems []string
}

func newBrowser(f *folder) *browser {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, cancelBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Tool(f, "chromium")), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-quic", true), chromedp.Flag("hide-scrollbars", false),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"),
		// These make each load of a page cheaper.
		chromedp.DisableGPU, chromedp.Flag("process-per-site", true),
		chromedp.Flag("disable-features", "Translate,BackForwardCache,RenderDocument,SpareRendererForSitePerProcess"),
	)...)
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
			if path, _, _ := strings.Cut(e.Request.URL, "?"); !strings.HasSuffix(path, "/page.html") {
				b.problems = append(b.problems, "a request for "+e.Request.URL)
			}
		}
	}))
	b.do(chromedp.EmulateViewport(wide, tall))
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
	b.visit("")
}

// visit loads the page anew, as following a link to it does.
func (b *browser) visit(fragment string) {
	b.Helper()
	b.visits++
	b.do(chromedp.Navigate(fmt.Sprintf("file://%s?%d%s", filepath.ToSlash(b.path("page.html")), b.visits, fragment)))
}

func (b *browser) fragment() string {
	return evaluate[string](b, "location.hash")
}

// travel presses Back for -1 and Forward for 1. It fails if that leaves the page.
func (b *browser) travel(entries int) {
	b.Helper()
	evaluate[bool](b, fmt.Sprintf(`new Promise(done => { addEventListener("popstate", () => done(true), {once: true}); history.go(%d) })`, entries))
}

func (b *browser) resize(width int64) {
	b.do(chromedp.EmulateViewport(width, tall))
	b.painted()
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

// names returns the whole names that elements stand for, which are their tooltips.
func (b *browser) names(selector string) []string {
	return evaluate[[]string](b, fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.title)", selector))
}

// table returns the cells of each row that is in the table, under the headings asked for.
func (b *browser) table(headings ...string) [][]string {
	b.Helper()
	return evaluate[[][]string](b, fmt.Sprintf(`(wanted => {
		const headings = [...document.querySelectorAll("th")].map(e => e.hidden ? "" : e.textContent);
		return [...document.querySelectorAll("#rows tr")].map(row => wanted.map(h => row.cells[headings.indexOf(h)]).map(e => e.title || e.textContent));
	})(%s)`, must(json.Marshal(headings))))
}

// facts returns a list of names and values in the details.
func (b *browser) facts(selector string) map[string]string {
	facts := map[string]string{}
	for pair := range slices.Chunk(b.texts(selector+" > *"), 2) {
		facts[pair[0]] = pair[1]
	}
	return facts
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

// search presses the slash, and pastes a text, which is much quicker than typing it. KeyEvent would
// send the slash a second time, as a character.
func (b *browser) search(text string) {
	b.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"})
	b.check(err)
	_, err = chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	b.check(err)
}

// click scrolls to an element, and clicks near its top, where a group has its heading.
func (b *browser) click(selector string) {
	b.Helper()
	at := evaluate[[]float64](b, fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "nearest"});
		const r = e.getClientRects()[0];
		return [r.x + r.width/2, r.y + Math.min(r.height/2, 9)];
	})(document.querySelector(%q))`, selector))
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func tile(name string) string {
	return `.tile[title^="` + name + `\a"]`
}

func rowOf(name string) string {
	return `#rows td:first-child[title="` + name + `"]`
}

func list(id string) string {
	return "#lists [value=" + id + "]"
}

const (
	crumbs      = "#crumbs button"
	selected    = "#details h2"
	listed      = "#rows td:first-child"
	lastHeading = "th:last-child button"
)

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

// step is a part of a test. Steps share a browser, since starting one takes longer than they do.
type step struct {
	name string
	run  func(*browser)
}

func (b *browser) runSteps(t *testing.T, steps []step) {
	for _, s := range steps {
		t.Run(s.name, func(t *testing.T) {
			outer := b.folder
			b.folder = &folder{t, outer.dir}
			defer func() { b.folder = outer }()
			s.run(b)
		})
	}
}
