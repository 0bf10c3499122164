package preview2

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net/http"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
)

// HandlerConfig says how to serve with a component. The zero value gives the defaults, and grants nothing.
type HandlerConfig struct {
	// Config is for the instance of each request. Those run at the same time, and so share its streams. It has no Stdin.
	Config
	// Imports, if set, must have had [Define] add WASI to it.
	Imports *component.Imports
	// Options are for each instance.
	Options []pith.InstanceOption

	// Timeout bounds all of a request, its wait for a turn included. The default is 30 seconds.
	Timeout time.Duration
	// MaxRequests is how many instances there can be at once. The default is 128.
	MaxRequests int
	// Failed is told of each request for which the guest has failed, by a trap, a timeout or giving no response. The
	// default writes the error, and so any trace, to the standard logger.
	Failed func(*http.Request, error)
}

// A Handler serves each request with a new instance of a component.
//
// If the guest fails before its response has begun, the client gets a plain 500, and a broken connection if later.
// A request that gets no turn within the timeout gets a 503.
type Handler struct {
	component *component.Component
	config    HandlerConfig
	policy    *policy
	turns     chan struct{}
}

const handleName = "wasi:http/incoming-handler@0.2.0#handle"

// NewHandler returns one for a component that exports wasi:http/incoming-handler. It makes an instance at once,
// so that what would fail for every request fails here.
func NewHandler(ctx context.Context, c *component.Component, config HandlerConfig) (*Handler, error) {
	config.Timeout, config.MaxRequests = cmp.Or(config.Timeout, 30*time.Second), cmp.Or(config.MaxRequests, 128)
	if config.Failed == nil {
		config.Failed = func(r *http.Request, err error) { log.Printf("%s %q: %v", r.Method, r.URL.Path, err) }
	}
	policy, err := config.Network.policy()
	switch err := cmp.Or(err, config.check()); {
	case err != nil:
		return nil, err
	case config.Timeout < 0 || config.MaxRequests < 0:
		return nil, errors.New("a limit is negative")
	case config.Stdin != nil:
		return nil, errors.New("the instances of a handler cannot share a standard input")
	}
	policy.shared = true
	h := &Handler{c, config, policy, make(chan struct{}, config.MaxRequests)}
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	err = h.withInstance(ctx, func(_ *System, handle *component.Func) error {
		if handle.Type().Signature() != "func(request: incoming-request, response-out: response-outparam)" {
			return errors.New("the component cannot serve HTTP: it does not export wasi:http/incoming-handler")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return h, nil
}

// Close closes the connections that guests' requests have left open for later ones.
func (h *Handler) Close() error {
	h.policy.closeIdle()
	return nil
}

func (h *Handler) withInstance(ctx context.Context, use func(*System, *component.Func) error) error {
	system, err := open(&h.config.Config, h.policy)
	if err != nil {
		return err
	}
	defer system.Close()
	inst, err := system.Instantiate(ctx, h.component, h.config.Imports, h.config.Options...)
	if err != nil {
		return err
	}
	defer inst.Close()
	return use(system, inst.Func(handleName))
}

// ServeHTTP implements [http.Handler]. It returns when the guest has.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	deadline := time.Now().Add(h.config.Timeout)
	ctx, cancel := context.WithDeadline(context.WithoutCancel(r.Context()), deadline)
	defer cancel()
	// Once the client has all of its response, its going away is no reason to stop the guest.
	re := &reply{w: w, control: http.NewResponseController(w), detach: context.AfterFunc(r.Context(), cancel)}
	defer re.detach()
	// A ResponseWriter that lacks these serves without them.
	_, _ = re.control.EnableFullDuplex(), re.control.SetWriteDeadline(deadline.Add(time.Second))
	var body io.Reader = http.NoBody
	// With no body, the server is reading to see if the client goes away. If that timed out, it would
	// cancel every later request on the connection.
	if r.Body != nil && r.Body != http.NoBody {
		_ = re.control.SetReadDeadline(deadline)
		re.inBody.Store(r.ProtoMajor == 1)
		body = watchedBody{r.Body, re}
	}
	select {
	case h.turns <- struct{}{}:
		defer func() { <-h.turns }()
	case <-ctx.Done():
		re.plain(http.StatusServiceUnavailable)
		return
	}

	defer re.sending.Wait() // for a host function that panics
	err := h.withInstance(ctx, func(s *System, handle *component.Func) error {
		return ignoreSuccess(handle.CallTyped(ctx, func(args component.Out) {
			args.Field(0).SetResource(s.newIncomingRequest(r, body))
			args.Field(1).SetResource(re)
		}, nil))
	})
	re.sending.Wait()
	if !re.given {
		re.err = errors.New("the guest has returned without a response")
	}
	abandoned := time.Now().Before(deadline) && errors.Is(ctx.Err(), context.Canceled)
	if err = cmp.Or(err, re.err); err != nil && !abandoned {
		h.config.Failed(r, err)
	}
	if re.err != nil && re.begun {
		panic(http.ErrAbortHandler)
	} else if re.err != nil {
		re.plain(http.StatusInternalServerError)
	}
}

// A watchedBody is that of a request, which tells the reply of its end.
type watchedBody struct {
	io.Reader
	reply *reply
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	if errors.Is(err, io.EOF) {
		b.reply.inBody.Store(false)
	}
	return n, err
}

type incomingRequest struct {
	target
	incomingMessage
}

func (s *System) newIncomingRequest(r *http.Request, contents io.Reader) *incomingRequest {
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	body := s.newIncomingBody(contents, &r.Trailer, func() {})
	return &incomingRequest{target{r.Method, scheme, r.Host, r.URL.RequestURI()}, incomingMessage{fieldsOf(r.Header), body}}
}

type outgoingResponse struct {
	outgoingMessage
	status int
}

func (d *definer) defineServing() {
	d.resource("incoming-request")
	defineTarget[*incomingRequest](d)
	defineIncoming[*incomingRequest](d)

	d.resource("outgoing-response")
	d.function("[constructor]outgoing-response", "(headers: fields) -> outgoing-response", does(func(c call) {
		c.result.SetResource(&outgoingResponse{outgoingMessage{headers: component.As[*fields](c.arg(0)), sizeError: "HTTP-response-body-size"}, http.StatusOK})
	}))
	defineOutgoing[*outgoingResponse](d)
	getter(d, "status-code", "u16", func(r *outgoingResponse) component.Value { return uint16(r.status) })
	method(d, "set-status-code", "(status-code: u16) -> result", func(r *outgoingResponse, c call) error {
		status := int(c.arg(1).Uint())
		isFinal := status >= http.StatusOK && status <= 999
		c.succeed(isFinal)
		if isFinal {
			r.status = status
		}
		return nil
	})

	d.resource("response-outparam")
	d.function("[static]response-outparam.set", "(param: response-outparam, response: result<outgoing-response, $http-error>)", call.setResponse)
}
