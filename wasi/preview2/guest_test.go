package preview2_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/internal/component/wit"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/internal/wat/relay"
	"github.com/pithwasm/pith/wasi/preview2"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type (
	value   = component.Value
	variant = component.Variant
	list    = []component.Value
)

var none = variant{Case: "none"}

func some(v value) variant { return variant{Case: "some", Payload: v} }

// interfaces has what the tests use of each: resources, and then functions. "a.b" is a method, "a/b" a static
// function and "a/" a constructor. The tests of test/components check the types against WASI's own.
var interfaces = [][3]string{
	{"io/error", "error", "error.to-debug-string"},
	{"io/poll", "pollable", "pollable.ready pollable.block poll"},
	{"io/streams", "input-stream output-stream", `input-stream.read input-stream.blocking-read input-stream.subscribe output-stream.check-write
		output-stream.write output-stream.blocking-write-and-flush output-stream.blocking-flush output-stream.blocking-splice output-stream.write-zeroes`},
	{"cli/environment", "", "get-environment get-arguments"},
	{"cli/exit", "", "exit exit-with-code"},
	{"cli/stdin", "", "get-stdin"},
	{"cli/stdout", "", "get-stdout"},
	{"clocks/monotonic-clock", "", "subscribe-duration"},
	{"clocks/wall-clock", "", "now"},
	{"random/random", "", "get-random-bytes get-random-u64"},
	{"filesystem/types", "descriptor directory-entry-stream", `descriptor.open-at descriptor.read descriptor.write descriptor.read-via-stream
		descriptor.write-via-stream descriptor.append-via-stream descriptor.stat descriptor.stat-at descriptor.set-size descriptor.set-times
		descriptor.set-times-at descriptor.create-directory-at descriptor.remove-directory-at descriptor.unlink-file-at descriptor.rename-at descriptor.link-at
		descriptor.symlink-at descriptor.readlink-at descriptor.read-directory directory-entry-stream.read-directory-entry filesystem-error-code`},
	{"filesystem/preopens", "", "get-directories"},
	{"sockets/network", "network", ""},
	{"sockets/instance-network", "", "instance-network"},
	{"sockets/ip-name-lookup", "resolve-address-stream", "resolve-addresses resolve-address-stream.resolve-next-address resolve-address-stream.subscribe"},
	{"sockets/tcp", "tcp-socket", `tcp-socket.start-bind tcp-socket.finish-bind tcp-socket.start-listen tcp-socket.finish-listen tcp-socket.accept
		tcp-socket.start-connect tcp-socket.finish-connect tcp-socket.subscribe tcp-socket.local-address tcp-socket.shutdown tcp-socket.remote-address
		tcp-socket.hop-limit tcp-socket.set-hop-limit tcp-socket.set-send-buffer-size`},
	{"sockets/udp", "udp-socket incoming-datagram-stream outgoing-datagram-stream", `udp-socket.start-bind udp-socket.finish-bind udp-socket.stream
		udp-socket.local-address udp-socket.remote-address udp-socket.set-unicast-hop-limit incoming-datagram-stream.receive
		incoming-datagram-stream.subscribe outgoing-datagram-stream.check-send outgoing-datagram-stream.send`},
	{"sockets/udp-create-socket", "", "create-udp-socket"},
	{"sockets/tcp-create-socket", "", "create-tcp-socket"},
	{"http/types", `fields incoming-request outgoing-request request-options response-outparam incoming-response incoming-body future-trailers
		outgoing-response outgoing-body future-incoming-response`, `fields/from-list fields.append fields.entries incoming-request.method
		incoming-request.path-with-query incoming-request.headers incoming-request.consume outgoing-request/ outgoing-request.set-scheme
		outgoing-request.set-method outgoing-request.set-authority outgoing-request.set-path-with-query outgoing-request.body request-options/
		request-options.set-first-byte-timeout response-outparam/set incoming-response.status incoming-response.consume incoming-body.stream
		incoming-body/finish future-trailers.subscribe future-trailers.get outgoing-response/ outgoing-response.set-status-code outgoing-response.body
		outgoing-body.write outgoing-body/finish future-incoming-response.subscribe future-incoming-response.get`},
	{"http/outgoing-handler", "", "handle"},
}

func wasiName(short string) string {
	switch resource, function, isStatic := strings.Cut(short, "/"); {
	case isStatic && function == "":
		return "[constructor]" + resource
	case isStatic:
		return "[static]" + resource + "." + function
	case strings.Contains(short, "."):
		return "[method]" + short
	}
	return short
}

func exportName(short string) string {
	return "x-" + strings.NewReplacer("/", "-new", ".", "-").Replace(short)
}

func compileRelay(in ...relay.Interface) *component.Component {
	text := relay.Relay{Interfaces: in, Encodings: []wit.Encoding{wit.UTF8}}.Text()
	return must(component.Compile(context.Background(), must(wat.Assemble(text)), nil))
}

// driver is a component that exports all of those functions. A LinkError tells which types they have.
var driver = sync.OnceValue(func() *component.Component {
	var all []relay.Interface
	for _, row := range interfaces {
		in := relay.Interface{Name: "wasi:" + row[0] + "@0.2.6", Resources: strings.Fields(row[1])}
		for short := range strings.FieldsSeq(row[2]) {
			in.Funcs = append(in.Funcs, relay.Func{Name: wasiName(short), As: exportName(short), Type: relay.Parse(signatureOf(in, short))})
		}
		all = append(all, in)
	}
	return compileRelay(all...)
})

func signatureOf(in relay.Interface, short string) string {
	resource, _, _ := strings.Cut(strings.ReplaceAll(short, "/", "."), ".")
	wrong := "func(wrong: u8)"
	if strings.Contains(short, ".") {
		wrong = "func(self: borrow<" + resource + ">, wrong: u8)"
	} else if strings.HasSuffix(short, "/") {
		wrong += " -> " + resource
	}
	in.Funcs = []relay.Func{{Name: wasiName(short), As: "f", Type: relay.Parse(wrong)}}
	probe := compileRelay(in)
	defer probe.Close()
	err := preview2.Run(context.Background(), probe, preview2.Config{})
	unlinked, _ := errors.AsType[*component.LinkError](err)
	return unlinked.Imports[0].Found
}

// A guest lets a test call WASI as a component does. It holds the handles itself, and lends them for each call.
type guest struct {
	*testing.T
	ctx  context.Context
	inst *component.Instance
}

func newGuest(t *testing.T, config preview2.Config) guest {
	t.Helper()
	testenv.NeedRuntime(t)
	system := must(preview2.New(config))
	t.Cleanup(func() { system.Close() })
	return guestOf(t.Context(), t, system)
}

func guestOf(ctx context.Context, t *testing.T, system *preview2.System) guest {
	inst := must(system.Instantiate(ctx, driver(), nil))
	t.Cleanup(func() { inst.Close() })
	return guest{t, ctx, inst}
}

func (g guest) try(name string, args ...value) (value, error) {
	return g.inst.Call(g.ctx, exportName(name), args...)
}

func (g guest) call(name string, args ...value) value {
	g.Helper()
	result, err := g.try(name, args...)
	if err != nil {
		g.Fatalf("%s: %v", name, err)
	}
	return result
}

// ok returns the payload of a result that must be a success.
func (g guest) ok(name string, args ...value) value {
	g.Helper()
	result := g.call(name, args...).(variant)
	if result.Case != "ok" {
		g.Fatalf("%s %v: %v", name, args, result)
	}
	return result.Payload
}

// gives checks how a result prints.
func (g guest) gives(want, name string, args ...value) {
	g.Helper()
	if got := fmt.Sprint(g.call(name, args...)); got != want {
		g.Errorf("%s %v gives %s, want %s", name, args, got, want)
	}
}

func (g guest) traps(kind error, text, name string, args ...value) {
	g.Helper()
	_, err := g.try(name, args...)
	if !errors.As(err, new(*pith.Trap)) || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		g.Errorf("%s gives %v, want a trap with %q", name, err, text)
	}
}

// await waits for something of the given resource.
func (g guest) await(resource string, v value) {
	g.Helper()
	g.call("pollable.block", g.call(resource+".subscribe", v))
}

func (g guest) readAll(stream value) (text string) {
	g.Helper()
	for {
		result := g.call("input-stream.blocking-read", stream, 5000).(variant)
		if result.Case == "err" {
			if why := result.Payload.(variant); why.Case != "closed" {
				text += "<" + g.call("error.to-debug-string", why.Payload).(string) + ">"
			}
			return text
		}
		text += string(result.Payload.([]byte))
	}
}

func (g guest) write(stream value, text string) {
	g.Helper()
	g.ok("output-stream.blocking-write-and-flush", stream, []byte(text))
}
