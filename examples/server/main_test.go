package main

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pithwasm/pith/internal/testenv"
)

func buildHandler(t *testing.T) *handler {
	testenv.NeedRuntime(t)
	path := filepath.Join(t.TempDir(), "plugin.wasm")
	build := exec.CommandContext(t.Context(), testenv.Tool(t, "go"), "build", "-buildmode=c-shared", "-o", path, "./plugin")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	module, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	h, err := newHandler(t.Context(), module)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { h.snapshot.Close() })
	return h
}

func wantResponse(t *testing.T, h handler, body string, status int, want string) {
	t.Helper()
	server := httptest.NewServer(&h)
	defer server.Close()
	response, err := server.Client().Post(server.URL, "text/plain", strings.NewReader(body))
	if err != nil {
		t.Error(err)
		return
	}
	defer response.Body.Close()
	if got, err := io.ReadAll(response.Body); err != nil || response.StatusCode != status || string(got) != want {
		t.Errorf("got %d, %.100q and %v, want %d and %q", response.StatusCode, got, err, status, want)
	}
}

func TestServer(t *testing.T) {
	log.SetOutput(io.Discard)
	h := *buildHandler(t)
	h.timeout = time.Minute
	const failed = http.StatusInternalServerError

	limited := h
	limited.fuel = 1_000_000
	wantResponse(t, limited, strings.Repeat("word ", 10_000), failed, "the plugin ran out of fuel\n")
	limited = h
	limited.limits.MemoryBytes = 6 << 20
	wantResponse(t, limited, strings.Repeat("a ", maxBody/2), failed, "the plugin ran out of memory\n")
	limited = h
	limited.timeout = 0
	wantResponse(t, limited, "", failed, "the plugin ran out of time\n")
	limited = h
	limited.fuel *= 10
	wantResponse(t, limited, strings.Repeat("a", maxBody), failed, "the plugin's response is too long\n")
	wantResponse(t, h, strings.Repeat("a", maxBody+1), http.StatusBadRequest, "http: request body too large\n")

	// No request sees the counts of another, earlier or at the same time.
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for range 5 {
				wantResponse(t, h, "To be, or not to be", http.StatusOK, "2 be\n2 to\n1 not\n1 or\n")
			}
		})
	}
	clients.Wait()
}
