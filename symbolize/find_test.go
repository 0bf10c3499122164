package symbolize_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/symbolize"
)

func TestFoldersAreSearchedByBuildID(t *testing.T) {
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "notes.txt", []byte("not ELF"))
	testenv.WriteFile(t, dir, "v1/deep/any name", debugFile(t, id1, "a.c"))
	testenv.WriteFile(t, dir, ".build-id/2b/"+id2[2:]+".debug", debugFile(t, id2, "b.c"))
	// A file's place does not vouch for it.
	testenv.WriteFile(t, dir, ".build-id/1a/"+id1[2:]+".debug", debugFile(t, id2, "b.c"))
	second := strings.NewReplacer(id1, id2, "a.c", "b.c")
	checkLog(t, symbolize.Options{DebugFiles: []string{dir}}, rawLog+second.Replace(rawLog), symbolizedLog+second.Replace(symbolizedLog), "")
}

func TestDebugFileOfATwinIsNotUsed(t *testing.T) {
	twin := testenv.WriteFile(t, t.TempDir(), "twin.debug", debugFile(t, id1[:38]+"ff", "b.c"))
	checkLog(t, symbolize.Options{DebugFiles: []string{twin}}, rawLog, rawLog, id1)
}

func TestDebugFileOfAModuleWithoutCode(t *testing.T) {
	layout := debuginfo.Layout{Frames: must(frametable.NewFull(nil))(t)}
	contents := must(layout.DebugFile(&image.Program{}, madeUpSource{}))(t)
	must(symbolize.New(symbolize.Options{DebugFiles: []string{testenv.WriteFile(t, t.TempDir(), "empty.debug", contents)}}))(t)
}

func TestDamagedDebugFile(t *testing.T) {
	contents := debugFile(t, id1, "a.c")
	contents = []byte(strings.ReplaceAll(string(contents), "peek", "poke"))
	checkLog(t, symbolize.Options{DebugFiles: []string{testenv.WriteFile(t, t.TempDir(), "app.debug", contents)}}, rawLog, rawLog, "checksum")
}

func TestBadOptions(t *testing.T) {
	dir := t.TempDir()
	text, odd := testenv.WriteFile(t, dir, "text", []byte("hello")), testenv.WriteFile(t, dir, "odd.json", []byte(`["a"]`))
	nameless := testenv.WriteFile(t, dir, "nameless.json", []byte(`["peek","a"]`))
	for want, opts := range map[string]symbolize.Options{
		"absent":                    {DebugFiles: []string{filepath.Join(dir, "absent")}},
		"is not a debug file":       {DebugFiles: []string{crashModule}},
		"text: ":                    {Modules: []string{text}},
		"is not an obfuscation map": {ObfuscationMaps: []string{text}},
		"has no token":              {ObfuscationMaps: []string{odd}},
		"names no build":            {ObfuscationMaps: []string{nameless, nameless}},
		"func-idx":                  {BuildOptions: []string{"--call-stack-features=everything"}},
	} {
		if _, err := symbolize.New(opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRebuildingTakesTheSameVersion(t *testing.T) {
	log := strings.Replace(rawLog, "version=0.1.0", "version=0.0.7", 1)
	checkLog(t, withCrashModule, log, log, "takes Pith 0.0.7")
}

// serve answers requests for the first build's debug file, and counts them.
func serve(t *testing.T, handle func(http.ResponseWriter)) (string, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.Path != "/buildid/"+id1+"/debuginfo" {
			http.NotFound(w, r)
			return
		}
		handle(w)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/", &requests
}

func TestServers(t *testing.T) {
	right, wrong := debugFile(t, id1, "a.c"), debugFile(t, id2, "b.c")
	good, requests := serve(t, func(w http.ResponseWriter) { _, _ = w.Write(right) })
	for want, handle := range map[string]func(http.ResponseWriter){
		"no debug file was found":     func(w http.ResponseWriter) { w.WriteHeader(http.StatusNotFound) },
		"503 Service Unavailable":     func(w http.ResponseWriter) { w.WriteHeader(http.StatusServiceUnavailable) },
		"not that build's debug file": func(w http.ResponseWriter) { _, _ = w.Write(wrong) },
		"unexpected EOF": func(w http.ResponseWriter) {
			w.Header().Set("Content-Length", "1000000")
			_, _ = w.Write(right)
		},
	} {
		bad, badRequests := serve(t, handle)
		opts := symbolize.Options{Servers: []string{bad}, CacheDir: t.TempDir()}
		checkLog(t, opts, rawLog+rawLog, rawLog+rawLog, want)
		if left := must(filepath.Glob(filepath.Join(opts.CacheDir, "*", "*")))(t); len(left) > 0 || badRequests.Load() != 1 {
			t.Errorf("%s: %d requests left %q in the cache", want, badRequests.Load(), left)
		}

		opts.Servers = append(opts.Servers, good)
		requests.Store(0)
		for range 2 {
			checkLog(t, opts, rawLog, symbolizedLog, "")
		}
		if n := requests.Load(); n != 1 {
			t.Errorf("%s: the file was fetched %d times", want, n)
		}
	}
}

func TestConcurrentCallsShareADownload(t *testing.T) {
	contents := debugFile(t, id1, "a.c")
	server, requests := serve(t, func(w http.ResponseWriter) { _, _ = w.Write(contents) })
	s := must(symbolize.New(symbolize.Options{Servers: []string{server}, CacheDir: t.TempDir()}))(t)

	// A caller that gives up must not make the build count as missing.
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := s.Log(cancelled, io.Discard, strings.NewReader("#0 [pith:"+id1+"@0x104]\n")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}

	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			frames, err := s.Frames(t.Context(), []symbolize.Frame{{BuildID: id1, Address: 0x104, Exact: true}})
			var names []string
			for _, f := range frames {
				names = append(names, f.Name)
			}
			if err != nil || !slices.Equal(names, []string{"peek", "leaf", "middle"}) {
				t.Errorf("got %q, %v", names, err)
			}
		})
	}
	group.Wait()
	if n := requests.Load(); n != 1 {
		t.Errorf("the file was fetched %d times", n)
	}
}
