package components

import (
	"cmp"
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
	"github.com/pithwasm/pith/internal/launch"
	"github.com/pithwasm/pith/internal/printable"
	"github.com/pithwasm/pith/wasi/preview2"
)

// DefaultTimeout is that of a request.
const DefaultTimeout = 30 * time.Second

// Serve answers HTTP requests until SIGINT or SIGTERM, and then waits for those in progress. The Timeout is for each of them.
func (p *Program) Serve(ctx context.Context) error {
	p.Timeout = cmp.Or(p.Timeout, DefaultTimeout)
	handler, err := p.newHandler(ctx)
	if err != nil {
		return err
	}
	defer handler.Close()
	listener, err := net.Listen("tcp", p.settings.Address.String())
	if err != nil {
		return err
	}
	command := printable.String(p.Command)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: p.Timeout, IdleTimeout: 2 * time.Minute, ErrorLog: log.New(p.Stderr, command+": ", 0)}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	fmt.Fprintf(p.Stderr, "%s: serving %s at http://%v/\n", command, printable.String(p.Path), listener.Addr())
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		stop() // A second signal has its usual effect.
		return server.Shutdown(context.WithoutCancel(ctx))
	}
}

func (p *Program) newHandler(ctx context.Context) (*preview2.Handler, error) {
	config, configErr := p.SystemConfig()
	imports, linkErr := p.link()
	if err := cmp.Or(configErr, p.CheckImage(p.Path, p.Image.BuildOptions()), linkErr); err != nil {
		return nil, err
	}
	report, err := p.Reporter()
	if err != nil {
		return nil, err
	}
	config.Stdin = nil
	options := []pith.InstanceOption{pith.WithLimits(p.Limits())}
	if amount, counts := p.FuelForImage(); counts {
		options = append(options, pith.WithFuel(amount))
	}
	var reporting sync.Mutex
	return preview2.NewHandler(ctx, p.Component, preview2.HandlerConfig{
		Config: p.systemConfig(config), Imports: imports, Options: options, Timeout: p.Timeout, MaxRequests: p.settings.MaxRequests.count(),
		Failed: func(request *http.Request, err error) {
			reporting.Lock()
			defer reporting.Unlock()
			command := printable.String(p.Command)
			fmt.Fprintf(p.Stderr, "%s: %s %.200q has failed\n", command, printable.String(request.Method), request.URL.Path)
			if err := report(err); !errors.Is(err, launch.ErrStopped) {
				fmt.Fprintf(p.Stderr, "%s: %s\n", command, printable.Lines(err.Error()))
			}
		},
	})
}
