package tooling

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/wasi/preview2"
)

// Serve answers HTTP requests at an address with the program, which must be a component, until SIGINT or SIGTERM.
// It then waits for the requests in progress. The Timeout is for each of them.
func (p *Program) Serve(ctx context.Context, address string, maxRequests int) error {
	return p.loaded(ctx, func(r *run) error {
		if r.component == nil {
			return fmt.Errorf("%s is a core module, and only a component can serve HTTP", p.Path)
		}
		handler, err := r.newHandler(ctx, maxRequests)
		if err != nil {
			return err
		}
		defer handler.Close()
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		server := &http.Server{
			Handler: handler, ReadHeaderTimeout: p.Timeout, IdleTimeout: 2 * time.Minute, ErrorLog: log.New(p.Stderr, p.Command+": ", 0),
		}
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		fmt.Fprintf(p.Stderr, "%s: serving %s at http://%v/\n", p.Command, printable.String(p.Path), listener.Addr())
		failed := make(chan error, 1)
		go func() { failed <- server.Serve(listener) }()
		select {
		case err := <-failed:
			return err
		case <-ctx.Done():
			stop() // A second signal has its usual effect.
			return server.Shutdown(context.WithoutCancel(ctx))
		}
	})
}

func (r *run) newHandler(ctx context.Context, maxRequests int) (handler *preview2.Handler, err error) {
	config, err := r.SystemConfig()
	if err := errors.Join(err, r.CheckImage(r.Path, r.Image.BuildOptions())); err != nil {
		return nil, err
	}
	config.MaxThreads = 0
	options := []pith.InstanceOption{pith.WithLimits(r.Limits())}
	if amount, counts := r.FuelForImage(); counts {
		options = append(options, pith.WithFuel(amount))
	}
	var reporting sync.Mutex
	serving := preview2.HandlerConfig{
		Config: preview2.Config{Config: config, Network: r.Network}, Options: options, Timeout: r.Timeout, MaxRequests: maxRequests,
		Failed: func(request *http.Request, err error) {
			reporting.Lock()
			defer reporting.Unlock()
			r.useDebugFile()
			fmt.Fprintf(r.Stderr, "%s: %s %q: %s\n", r.Command, printable.String(request.Method), request.URL.Path, printable.Lines(err.Error()))
		},
	}
	err = r.link(func(imports *component.Imports) (err error) {
		serving.Imports = imports
		handler, err = preview2.NewHandler(ctx, r.component, serving)
		return err
	})
	return handler, err
}
