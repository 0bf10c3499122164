// Command server answers each HTTP request with a new instance of a plugin. The instances start from a snapshot,
// share nothing, and have limits on their memory, instructions and time. Run it with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o plugin.wasm ./examples/server/plugin
//	go run ./examples/server plugin.wasm
//	curl -d 'to be or not to be' localhost:8080
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"net/http"
	"os"
	"runtime"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/wasi"
)

func main() {
	address := flag.String("listen", "localhost:8080", "the `address` to serve at")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: server [-listen ADDRESS] PLUGIN.wasm")
	}
	module, err := os.ReadFile(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	h, err := newHandler(context.Background(), module)
	if err != nil {
		log.Fatal(err)
	}
	log.Print("listening at ", *address)
	server := http.Server{Addr: *address, Handler: h, ReadTimeout: 10 * time.Second, WriteTimeout: 20 * time.Second}
	log.Fatal(server.ListenAndServe())
}

// maxBody bounds a request, and a response.
const maxBody = 1 << 20

// A handler runs a plugin's export "handle", with the request on standard input and the response on standard output.
type handler struct {
	snapshot *pith.Image
	// These are for each instance.
	limits  pith.Limits
	fuel    uint64
	timeout time.Duration
	// running has an element for each instance, and so bounds their memory together.
	running chan struct{}
}

func newHandler(ctx context.Context, module []byte) (*handler, error) {
	img, err := pith.Compile(ctx, module, &pith.CompileOptions{Fuel: true})
	if err != nil {
		return nil, err
	}
	defer img.Close()
	h := &handler{
		limits: pith.Limits{MemoryBytes: 32 << 20, HeapBytes: 32 << 20}, fuel: 500_000_000, timeout: 5 * time.Second,
		running: make(chan struct{}, 4*runtime.GOMAXPROCS(0)),
	}
	err = h.withInstance(ctx, img, wasi.Config{}, func(_ context.Context, inst *pith.Instance) (err error) {
		h.snapshot, err = inst.Snapshot()
		return err
	})
	return h, err
}

// withInstance calls use with an instance that has been initialised, or else starts from a snapshot of one.
func (h *handler) withInstance(ctx context.Context, img *pith.Image, config wasi.Config, use func(context.Context, *pith.Instance) error) error {
	ctx, cancel := context.WithTimeout(ctx, h.timeout)
	defer cancel()
	select {
	case h.running <- struct{}{}:
		defer func() { <-h.running }()
	case <-ctx.Done():
		return ctx.Err()
	}
	system, err := wasi.New(config)
	if err != nil {
		return err
	}
	defer system.Close()
	inst, err := system.Instantiate(ctx, img, nil, pith.WithLimits(h.limits), pith.WithFuel(h.fuel))
	if err != nil {
		return err
	}
	defer inst.Close()
	return use(ctx, inst)
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var response boundedBuffer
	config := wasi.Config{Stdin: bytes.NewReader(request), Stdout: &response}
	err = h.withInstance(r.Context(), h.snapshot, config, func(ctx context.Context, inst *pith.Instance) error {
		_, err := inst.Call(ctx, "handle")
		return err
	})
	// After an error, a write that was abandoned may still be using the response.
	if err == nil && response.overflowed {
		err = errTooLong
	}
	if err != nil {
		log.Print(err) // with the guest's stack, which is not for the client
		http.Error(w, explain(err), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	_, _ = w.Write(response.contents) // A client that has gone needs no answer.
}

func explain(err error) string {
	trap, trapped := errors.AsType[*pith.Trap](err)
	switch {
	case trapped && trap.Kind == pith.TrapOutOfFuel:
		return "the plugin ran out of fuel"
	case errors.Is(err, pith.ErrLimit):
		return "the plugin ran out of memory"
	case errors.Is(err, context.DeadlineExceeded):
		return "the plugin ran out of time"
	case errors.Is(err, errTooLong):
		return err.Error()
	}
	return "the plugin failed"
}

var errTooLong = errors.New("the plugin's response is too long")

// A boundedBuffer keeps a plugin from filling the host's memory with output.
type boundedBuffer struct {
	contents   []byte
	overflowed bool
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.contents)+len(p) > maxBody {
		b.overflowed = true
		return 0, errTooLong
	}
	b.contents = append(b.contents, p...)
	return len(p), nil
}
