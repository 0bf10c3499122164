package preview2_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat/relay"
	"github.com/pithwasm/pith/wasi/preview2"
)

func (g guest) fields(pairs ...string) value {
	g.Helper()
	entries := list{}
	for i := 0; i < len(pairs); i += 2 {
		entries = append(entries, list{pairs[i], []byte(pairs[i+1])})
	}
	return g.ok("fields/from-list", entries)
}

// fetch returns the status, the body and any trailers of a response, or the case of an error.
func (g guest) fetch(method, authority, path, text string, options variant) string {
	g.Helper()
	request := g.call("outgoing-request/", g.fields("x-guest", "yes"))
	g.ok("outgoing-request.set-method", request, variant{Case: strings.ToLower(method)})
	g.ok("outgoing-request.set-scheme", request, some(variant{Case: "HTTP"}))
	g.ok("outgoing-request.set-authority", request, some(authority))
	g.ok("outgoing-request.set-path-with-query", request, some(path))
	body := g.ok("outgoing-request.body", request)
	future := g.ok("handle", request, options)
	defer future.(io.Closer).Close()
	g.write(g.ok("outgoing-body.write", body), text)
	g.ok("outgoing-body/finish", body, none)
	g.await("future-incoming-response", future)
	outcome := g.call("future-incoming-response.get", future).(variant).Payload.(variant).Payload.(variant)
	if outcome.Case == "err" {
		return outcome.Payload.(variant).Case
	}
	return fmt.Sprint(g.call("incoming-response.status", outcome.Payload), " ", g.readBody(g.ok("incoming-response.consume", outcome.Payload)))
}

func (g guest) readBody(body value) string {
	g.Helper()
	stream := g.ok("incoming-body.stream", body)
	text := g.readAll(stream)
	stream.(io.Closer).Close()
	future := g.call("incoming-body/finish", body)
	defer future.(io.Closer).Close()
	g.await("future-trailers", future)
	if trailers := g.call("future-trailers.get", future).(variant).Payload.(variant).Payload.(variant).Payload.(variant); trailers.Case == "some" {
		text += fmt.Sprintf(" %s", g.call("fields.entries", trailers.Payload))
	}
	return text
}

func TestRequests(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/redirect":
			w.Header().Set("Location", other.URL)
			w.WriteHeader(http.StatusFound)
		case "/slow":
			<-r.Context().Done()
		case "/short":
			w.Header().Set("Content-Length", "9")
			fmt.Fprint(w, "abc")
		default:
			w.Header().Set("Trailer", "X-Size")
			size := must(io.Copy(io.Discard, r.Body))
			fmt.Fprint(w, r.Method, " ", r.URL, " ", r.Header)
			w.Header().Set("X-Size", fmt.Sprint(size))
		}
	}))
	defer server.Close()
	address := server.Listener.Addr().String()
	config := preview2.Config{Network: preview2.Network{Connect: []string{address}}, MaxBufferBytes: 4 << 20}
	g := newGuest(t, config)
	impatient := g.call("request-options/")
	g.ok("request-options.set-first-byte-timeout", impatient, some(10_000_000))
	for want, got := range map[string]string{
		"200 POST /a?b=c map[X-Guest:[yes]] [[x-size 3000000]]": g.fetch("POST", address, "/a?b=c", strings.Repeat("x", 3_000_000), none),
		"302 ":                           g.fetch("GET", address, "/redirect", "", none),
		"HTTP-request-denied":            g.fetch("GET", other.Listener.Addr().String(), "/", "", none),
		"HTTP-response-timeout":          g.fetch("GET", address, "/slow", "", some(impatient)),
		"200 abc<connection-terminated>": g.fetch("GET", address, "/short", "", none),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

func TestAHostsOwnTransportDecides(t *testing.T) {
	g := newGuest(t, preview2.Config{Network: preview2.Network{Transport: transport(func(r *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusTeapot, Body: io.NopCloser(strings.NewReader(r.URL.String()))}, nil
	})}})
	if got := g.fetch("GET", "anything.test", "/x", "", none); got != "418 http://anything.test/x" {
		t.Error(got)
	}
}

func TestHeadersAreCheckedAndBounded(t *testing.T) {
	g := newGuest(t, preview2.Config{MaxBufferBytes: 10_000})
	headers := g.fields()
	g.gives("{err {invalid-syntax <nil>}}", "fields.append", headers, "a", []byte("b\r\nc: d"))
	g.gives("{err {invalid-syntax <nil>}}", "fields.append", headers, "a b", []byte("c"))
	g.gives("{err {forbidden <nil>}}", "fields.append", headers, "Host", []byte("elsewhere"))
	request := g.call("outgoing-request/", headers)
	g.gives("{err <nil>}", "outgoing-request.set-authority", request, some("user@host"))
	g.gives("{err <nil>}", "outgoing-request.set-path-with-query", request, some("/a b"))
	g.gives("{err <nil>}", "outgoing-request.set-path-with-query", request, some("http://elsewhere.test/"))
	g.traps(pith.ErrLimit, "more than 10000 bytes", "fields.append", g.fields(), "a", []byte(strings.Repeat("b", 10_000)))
}

// server is a component whose handler is an import, so that a test can be the guest.
var server = sync.OnceValue(func() *component.Component {
	return compileRelay(
		relay.Interface{Name: "wasi:http/types@0.2.6", Resources: []string{"incoming-request", "response-outparam"}},
		relay.Interface{Name: "test", Funcs: []relay.Func{{
			Name: "handle", As: "wasi:http/incoming-handler@0.2.6#handle", Type: relay.Parse("func(request: incoming-request, response-out: response-outparam)"),
		}}})
})

// serve returns the server's URL, and a channel with the guest's failures.
func serve(t *testing.T, config preview2.HandlerConfig, handle func(g guest, request, out value) error) (string, chan error) {
	testenv.NeedRuntime(t)
	driver()
	failures := make(chan error, 100)
	config.Imports, config.Failed = new(component.Imports), func(_ *http.Request, err error) { failures <- err }
	preview2.Define(config.Imports)
	config.Imports.Define("test#handle", func(c *pith.Caller, args list) (value, error) {
		system, _ := pith.State[*preview2.System](c.Instance())
		defer args[0].(io.Closer).Close()
		return nil, handle(guestOf(c.Context(), t, system), args[0], args[1])
	})
	s := httptest.NewServer(must(preview2.NewHandler(t.Context(), server(), config)))
	t.Cleanup(s.Close)
	return s.URL, failures
}

// respond returns the body, and its stream.
func (g guest) respond(out value, status int, headers ...string) (body, stream value) {
	response := g.call("outgoing-response/", g.fields(headers...))
	g.ok("outgoing-response.set-status-code", response, status)
	body = g.ok("outgoing-response.body", response)
	g.call("response-outparam/set", out, variant{Case: "ok", Payload: response})
	return body, g.ok("outgoing-body.write", body)
}

func describe(r *http.Response, err error) string {
	if err != nil {
		return "no response"
	}
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	return strings.TrimSpace(fmt.Sprint(r.StatusCode, " ", string(body), " ", r.Trailer.Get("X-End"), map[bool]string{true: "broken"}[err != nil]))
}

func TestAHandlerStreamsBothWays(t *testing.T) {
	url, _ := serve(t, preview2.HandlerConfig{}, func(g guest, request, out value) error {
		body, stream := g.respond(out, 201, "x-path", fmt.Sprint(g.call("incoming-request.method", request), g.call("incoming-request.path-with-query", request)))
		g.write(stream, "first ")
		g.write(stream, g.readBody(g.ok("incoming-request.consume", request)))
		g.ok("outgoing-body/finish", body, some(g.fields("x-end", "done")))
		return nil
	})
	input, feed := io.Pipe()
	response, err := http.Post(url+"/a?b", "", input) // It returns before the request has any body.
	fmt.Fprint(feed, "second")
	feed.Close()
	if got := describe(response, err); got != "201 first second done" || response.Header.Get("X-Path") != "{post <nil>} {some /a?b}" {
		t.Errorf("got %q, %v", got, response.Header)
	}
}

func TestAGuestThatFailsGivesNoWrongReply(t *testing.T) {
	const plain500 = "500 Internal Server Error"
	failure, begun := errors.New("a secret"), make(chan bool)
	url, failures := serve(t, preview2.HandlerConfig{Timeout: time.Second}, func(g guest, request, out value) error {
		switch g.call("incoming-request.path-with-query", request).(variant).Payload {
		case "/trap":
			return failure
		case "/wait":
			_, err := g.try("pollable.block", g.call("subscribe-duration", uint64(time.Hour)))
			return err
		case "/refuse":
			g.call("response-outparam/set", out, variant{Case: "err", Payload: variant{Case: "loop-detected"}})
		case "/late":
			body, stream := g.respond(out, 200)
			defer body.(io.Closer).Close()
			g.write(stream, "half")
			<-begun
			return failure
		}
		return nil
	})
	for path, want := range map[string][2]string{
		"/trap": {plain500, "a secret\n  [pith-image:"}, "/wait": {plain500, "deadline exceeded"}, "/refuse": {plain500, "loop-detected"},
		"/silent": {plain500, "without a response"}, "/late": {"200 half broken", "a secret"},
	} {
		response, err := http.Get(url + path)
		if path == "/late" {
			close(begun)
		}
		if got, logged := describe(response, err), <-failures; got != want[0] || !strings.Contains(logged.Error(), want[1]) {
			t.Errorf("%s gives %q and logs %v", path, got, logged)
		}
	}
}

func TestATimeoutDoesNotSpoilTheConnectionsNextRequest(t *testing.T) {
	url, failures := serve(t, preview2.HandlerConfig{Timeout: time.Second}, func(g guest, request, out value) error {
		if g.call("incoming-request.path-with-query", request).(variant).Payload == "/wait" {
			<-g.ctx.Done()
			time.Sleep(50 * time.Millisecond) // for the server to notice any deadline of the connection's
			return g.ctx.Err()
		}
		body, stream := g.respond(out, 200)
		g.write(stream, "next")
		g.ok("outgoing-body/finish", body, variant{Case: "none"})
		return nil
	})
	// A client would repeat a GET on a new connection.
	if got := describe(http.Post(url+"/wait", "", nil)); got != "500 Internal Server Error" || len(failures) != 1 {
		t.Errorf("got %q, and %d failures", got, len(failures))
	}
	if got := describe(http.Post(url, "", nil)); got != "200 next" {
		t.Errorf("then got %q", got)
	}
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	entered, release := make(chan bool), make(chan bool)
	url, _ := serve(t, preview2.HandlerConfig{MaxRequests: 1, Timeout: 200 * time.Millisecond}, func(guest, value, value) error {
		entered <- true
		<-release
		return nil
	})
	var first sync.WaitGroup
	first.Go(func() { describe(http.Get(url)) })
	<-entered
	if got := describe(http.Get(url)); got != "503 Service Unavailable" {
		t.Error(got)
	}
	close(release)
	first.Wait()
}

// What is left of a body must neither break the connection's next request, nor be taken for one.
func TestABodyThatIsNotReadSpoilsNothing(t *testing.T) {
	url, _ := serve(t, preview2.HandlerConfig{Timeout: time.Minute}, func(g guest, request, out value) error {
		text := g.call("incoming-request.path-with-query", request).(variant).Payload.(string)
		switch text {
		case "/read":
			text = g.readBody(g.ok("incoming-request.consume", request))
		case "/trap":
			return errors.New("a failure")
		}
		body, stream := g.respond(out, 200)
		g.write(stream, text)
		g.ok("outgoing-body/finish", body, none)
		return nil
	})
	for range 5 {
		for path, want := range map[string]string{"/read": "200 text", "/ignore": "200 /ignore", "/trap": "500 Internal Server Error"} {
			response, err := http.Post(url+path, "", strings.NewReader("text"))
			if got := describe(response, err); got != want || response.Close != (path != "/read") {
				t.Fatalf("%s gives %q, %v, in %+v", path, got, err, response)
			}
		}
	}
}

func TestTrailersCountForAsLongAsTheirMessageLasts(t *testing.T) {
	g := newGuest(t, preview2.Config{MaxBufferBytes: 10_000})
	finished := func() value {
		response := g.call("outgoing-response/", g.fields())
		g.ok("outgoing-body/finish", g.ok("outgoing-response.body", response), some(g.fields("a", strings.Repeat("b", 6000))))
		return response
	}
	finished().(io.Closer).Close()
	finished()
	g.traps(pith.ErrLimit, "more than 10000 bytes", "fields.append", g.fields(), "a", []byte(strings.Repeat("b", 6000)))
}

func TestAGuestThatStopsLateStillGivesA500(t *testing.T) {
	url, _ := serve(t, preview2.HandlerConfig{Timeout: 50 * time.Millisecond}, func(guest, value, value) error {
		time.Sleep(1200 * time.Millisecond)
		return nil
	})
	if got := describe(http.Post(url, "", nil)); got != "500 Internal Server Error" {
		t.Error(got)
	}
}
