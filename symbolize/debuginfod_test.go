package symbolize_test

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/symbolize"
)

func startServer(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func withServers(t *testing.T, urls ...string) symbolize.Options {
	return symbolize.Options{Servers: urls, CacheDir: t.TempDir()}
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// trickle sends a byte at a time, for as long as the client stays.
func trickle(w http.ResponseWriter, r *http.Request) {
	for ; r.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		_, _ = w.Write([]byte{0})
		_ = http.NewResponseController(w).Flush()
	}
}

func TestHungServerDoesNotHoldUpAGoodOne(t *testing.T) {
	t.Setenv("DEBUGINFOD_TIMEOUT", "0") // so that waiting for the others would never end
	contents := debugFile(t, id1, "a.c")
	good := startServer(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(contents) })
	opts := withServers(t, startServer(t, hang), startServer(t, trickle), "ima:ignore", strings.TrimPrefix(good, "http://"))
	checkLog(t, opts, rawLog, symbolizedLog, "")
	if left := must(filepath.Glob(filepath.Join(opts.CacheDir, "*", "*")))(t); len(left) != 1 {
		t.Errorf("the cache has %q", left)
	}
	checkLog(t, withServers(t, "ima:enforcing", good), rawLog, rawLog, "signatures")
}

func TestServerTimeouts(t *testing.T) {
	for _, variable := range []string{"DEBUGINFOD_TIMEOUT", "DEBUGINFOD_MAXTIME"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "1")
			checkLog(t, withServers(t, startServer(t, trickle)), rawLog, rawLog, variable)

			var requests atomic.Int32
			hung := startServer(t, func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				hang(w, r)
			})
			log := rawLog + strings.ReplaceAll(rawLog, id1, id2)
			checkLog(t, withServers(t, hung), log, log, variable)
			if requests.Load() > 1 {
				t.Error("a hung server was asked for a second build")
			}

			t.Setenv(variable, "5s")
			checkLog(t, withServers(t, hung), rawLog, rawLog, variable+` is "5s"`)
		})
	}
}

func TestServerMaxSize(t *testing.T) {
	contents := debugFile(t, id1, "a.c")
	dir := t.TempDir()
	testenv.WriteFile(t, dir, "buildid/"+id1+"/debuginfo", contents)
	for how, url := range map[string]string{
		"a length": startServer(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(len(contents)))
			_, _ = w.Write(contents)
		}),
		"chunks": startServer(t, func(w http.ResponseWriter, _ *http.Request) {
			_ = http.NewResponseController(w).Flush()
			_, _ = w.Write(contents)
		}),
		"a refusal": startServer(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("X-DEBUGINFOD-MAXSIZE") != strconv.Itoa(len(contents)) {
				w.WriteHeader(http.StatusNotAcceptable)
				return
			}
			_, _ = w.Write(contents)
		}),
		"a file": "file://" + filepath.ToSlash(dir),
	} {
		t.Run(how, func(t *testing.T) {
			t.Setenv("DEBUGINFOD_MAXSIZE", strconv.Itoa(len(contents)-1))
			checkLog(t, withServers(t, url), rawLog, rawLog, "larger than DEBUGINFOD_MAXSIZE")
			t.Setenv("DEBUGINFOD_MAXSIZE", strconv.Itoa(len(contents)))
			checkLog(t, withServers(t, url), rawLog, symbolizedLog, "")
		})
	}
}

func TestServerHeaders(t *testing.T) {
	contents := debugFile(t, id1, "a.c")
	server := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer a:b" || r.Header.Get("X-Team") != "pith" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = w.Write(contents)
	})
	checkLog(t, withServers(t, server), rawLog, rawLog, "401")
	t.Setenv("DEBUGINFOD_HEADERS_FILE", testenv.WriteFile(t, t.TempDir(), "headers", []byte("\ufeffAuthorization: Bearer a:b\r\n \r\nx-team:pith")))
	checkLog(t, withServers(t, server), rawLog, symbolizedLog, "")
	t.Setenv("DEBUGINFOD_HEADERS_FILE", testenv.WriteFile(t, t.TempDir(), "headers", []byte("\nBearer a:b\n")))
	checkLog(t, withServers(t, server), rawLog, rawLog, "line 2 of")
}
