package preview2

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/pithwasm/pith/component"
)

// This file has the requests that a guest makes.

type outgoingRequest struct {
	target
	outgoingMessage
}

// maxTargetBytes bounds each part of a request's first line.
const maxTargetBytes = 32 << 10

// setter defines the method that sets a part of the first line. Its bytes count with the headers.
func (d *definer) setter(name, typ string, part func(*target) *string, read func(component.In) (string, bool)) {
	method(d, "set-"+name, "("+name+": "+typ+") -> result", func(r *outgoingRequest, c call) error {
		text, ok := read(c.arg(1))
		ok = ok && len(text) <= maxTargetBytes && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r == 0x7f })
		c.succeed(ok)
		if !ok {
			return nil
		}
		growth := max(len(text)-len(*part(&r.target)), 0)
		if err := c.hold(growth); err != nil {
			return err
		}
		*part(&r.target), r.headers.held = text, r.headers.held+growth
		return nil
	})
}

func readMethod(in component.In) (string, bool) {
	i, other := in.Case()
	if i < len(methodCases) {
		return strings.ToUpper(methodCases[i]), true
	}
	name := other.Text()
	return name, isToken(name)
}

// optional returns a reader of an option, for which none is the empty string.
func optional(read func(component.In) (string, bool)) func(component.In) (string, bool) {
	return func(in component.In) (string, bool) {
		if given, payload := in.Case(); given == some {
			return read(payload)
		}
		return "", true
	}
}

func readScheme(in component.In) (string, bool) {
	i, other := in.Case()
	if i < 2 {
		return [...]string{"http", "https"}[i], true
	}
	name := strings.ToLower(other.Text())
	return name, isToken(name)
}

func readAuthority(in component.In) (string, bool) {
	text := in.Text()
	u, err := url.Parse("//" + text)
	return text, err == nil && u.Host == text
}

func readPath(in component.In) (string, bool) {
	text := in.Text()
	if strings.HasPrefix(text, "?") {
		text = "/" + text
	}
	_, err := url.ParseRequestURI(cmp.Or(text, "/"))
	return text, err == nil && !strings.Contains(text, "#") && (text == "" || text == "*" || text[0] == '/')
}

// The timeouts of request-options.
const (
	connectTimeout = iota
	firstByteTimeout
	betweenBytesTimeout
)

// timeouts are request-options. One that is nil is not set.
type timeouts [betweenBytesTimeout + 1]*time.Duration

// An exchange is a request that is under way, and its future-incoming-response.
type exchange struct {
	*future[*http.Response]
	timeouts timeouts
	cancel   context.CancelCauseFunc
	ctx      context.Context
	taken    bool
	// finish ends the request, and counts it as ended.
	finish func()

	mu    sync.Mutex
	timer *time.Timer
}

// expect starts one of the timeouts, in place of any other. A negative one is none.
func (e *exchange) expect(which int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.timer != nil {
		e.timer.Stop()
	}
	if which >= 0 && e.timeouts[which] != nil {
		name := [...]string{"connection-timeout", "HTTP-response-timeout", "connection-read-timeout"}[which]
		e.timer = time.AfterFunc(*e.timeouts[which], func() { e.cancel(httpError{Case: name}) })
	}
}

// blame returns the timeout that has caused err, if one has.
func (e *exchange) blame(err error) error {
	if code, ok := errors.AsType[httpError](context.Cause(e.ctx)); ok && err != nil && !errors.Is(err, io.EOF) {
		return code
	}
	return err
}

// Read reads the response's body.
func (e *exchange) Read(p []byte) (int, error) {
	e.expect(betweenBytesTimeout)
	defer e.expect(-1)
	n, err := e.value.Body.Read(p)
	return n, e.blame(err)
}

// requestBody lets package http read what the guest writes.
type requestBody struct {
	body     *outgoingBody
	trailers http.Header
	unread   []byte
	end      error
}

func (r *requestBody) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.end == nil {
		if r.unread, r.end = r.body.take(1, nil); errors.Is(r.end, io.EOF) {
			addFields(r.trailers, "", r.body.trailers)
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	if len(r.unread) > 0 {
		return n, nil
	}
	return n, r.end
}

func (r *requestBody) Close() error {
	r.body.abandon()
	return nil
}

func (r *outgoingRequest) build(ctx context.Context) (*http.Request, error) {
	u, err := url.ParseRequestURI(cmp.Or(r.path, "/"))
	scheme := cmp.Or(r.scheme, "https")
	switch {
	case err != nil || r.authority == "":
		return nil, httpError{Case: "HTTP-request-URI-invalid"}
	case scheme != "http" && scheme != "https":
		return nil, httpError{Case: "HTTP-protocol-error"}
	}
	u.Scheme, u.Host = scheme, r.authority
	request := (&http.Request{Method: r.method, URL: u, Host: u.Host, Header: http.Header{}, Body: http.NoBody}).WithContext(ctx)
	addFields(request.Header, "", r.headers.list)
	if request.Header["User-Agent"] == nil {
		request.Header["User-Agent"] = nil // which leaves Go's own out
	}
	if r.body != nil && r.body.length != 0 {
		request.Trailer = http.Header{}
		request.Body, request.ContentLength = &requestBody{body: r.body, trailers: request.Trailer}, r.body.length
	}
	return request, nil
}

func (c call) sendRequest() error {
	r := component.As[*outgoingRequest](c.arg(0))
	e := new(exchange)
	if given, in := c.arg(1).Case(); given == some {
		e.timeouts = *component.As[*timeouts](in)
	}
	e.ctx, e.cancel = context.WithCancelCause(c.alive)
	request, err := r.build(httptrace.WithClientTrace(e.ctx, &httptrace.ClientTrace{
		GotConn:      func(httptrace.GotConnInfo) { e.expect(-1) },
		WroteRequest: func(httptrace.WroteRequestInfo) { e.expect(firstByteTimeout) },
	}))
	if err == nil && !c.network.begin() {
		err = httpError{Case: "connection-limit-reached"}
	}
	if err != nil {
		e.cancel(nil)
		c.failed().SetValue(httpErrorOf(err).value())
		return r.Close()
	}
	e.expect(connectTimeout)
	e.future = launch(c.System, func() (*http.Response, error) {
		response, err := c.network.transport().RoundTrip(request)
		// The request may be written to its end after the response has come.
		e.mu.Lock()
		e.timeouts[connectTimeout], e.timeouts[firstByteTimeout] = nil, nil
		e.mu.Unlock()
		e.expect(-1)
		return response, e.blame(err)
	})
	e.finish = sync.OnceFunc(func() {
		e.cancel(nil)
		r.Close()
		c.network.end()
		e.abandon(func(response *http.Response) { response.Body.Close() })
	})
	c.ok().SetResource(e)
	return nil
}

func (e *exchange) Close() error {
	if !e.taken || e.err != nil {
		e.finish()
	}
	return nil
}

type incomingResponse struct {
	incomingMessage
	status int
}

func (e *exchange) get(c call) error {
	switch {
	case !e.ready(c.op):
		c.result.SetCase(none)
		return nil
	case e.taken:
		c.result.SetCase(some).SetCase(fault)
		return nil
	}
	e.taken = true
	outcome := c.result.SetCase(some).SetCase(success)
	if e.err != nil {
		e.finish()
		outcome.SetCase(fault).SetValue(httpErrorOf(e.err).value())
		return nil
	}
	body := c.newIncomingBody(e, &e.value.Trailer, e.finish)
	outcome.SetCase(success).SetResource(&incomingResponse{incomingMessage{fieldsOf(e.value.Header), body}, e.value.StatusCode})
	return nil
}

func (d *definer) defineTimeouts() {
	d.resource("request-options")
	d.function("[constructor]request-options", "() -> request-options", does(func(c call) { c.result.SetResource(new(timeouts)) }))
	for i, name := range []string{"connect-timeout", "first-byte-timeout", "between-bytes-timeout"} {
		getter(d, name, "option<u64>", func(t *timeouts) component.Value {
			if t[i] == nil {
				return nothing
			}
			return something(uint64(*t[i]))
		})
		method(d, "set-"+name, "(duration: option<u64>) -> result", func(t *timeouts, c call) error {
			t[i] = nil
			if given, in := c.arg(1).Case(); given == some {
				t[i] = new(durationOf(in))
			}
			c.ok()
			return nil
		})
	}
}

func (d *definer) defineRequests() {
	d.resource("outgoing-request")
	d.function("[constructor]outgoing-request", "(headers: fields) -> outgoing-request", does(func(c call) {
		c.result.SetResource(&outgoingRequest{target{method: http.MethodGet}, outgoingMessage{headers: component.As[*fields](c.arg(0)), sizeError: "HTTP-request-body-size"}})
	}))
	defineTarget[*outgoingRequest](d)
	defineOutgoing[*outgoingRequest](d)
	d.setter("method", "$method", func(t *target) *string { return &t.method }, readMethod)
	d.setter("scheme", "option<$scheme>", func(t *target) *string { return &t.scheme }, optional(readScheme))
	d.setter("authority", "option<string>", func(t *target) *string { return &t.authority }, optional(readAuthority))
	d.setter("path-with-query", "option<string>", func(t *target) *string { return &t.path }, optional(readPath))
	d.defineTimeouts()

	d.resource("incoming-response")
	defineIncoming[*incomingResponse](d)
	getter(d, "status", "u16", func(r *incomingResponse) component.Value { return uint16(r.status) })
	d.resource("future-incoming-response")
	method(d, "subscribe", "() -> pollable", subscribe[*exchange])
	method(d, "get", "() -> option<result<result<incoming-response, $http-error>>>", (*exchange).get)

	d.in("http/outgoing-handler")
	d.function("handle", "(request: outgoing-request, options: option<request-options>) -> result<future-incoming-response, $http-error>", call.sendRequest)
}
