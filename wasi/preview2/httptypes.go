package preview2

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/pithwasm/pith/component"
)

var httpTypes = []string{
	"$header-error", "variant { invalid-syntax, forbidden, immutable }",
	"$method", "variant { " + strings.Join(methodCases, ", ") + ", other(string) }",
	"$scheme", "variant { HTTP, HTTPS, other(string) }",
	"$field-size", "record { field-name: option<string>, field-size: option<u32> }",
	"$http-error", "variant { DNS-timeout, DNS-error(record { rcode: option<string>, info-code: option<u16> }), destination-not-found, " +
		"destination-unavailable, destination-IP-prohibited, destination-IP-unroutable, connection-refused, connection-terminated, " +
		"connection-timeout, connection-read-timeout, connection-write-timeout, connection-limit-reached, TLS-protocol-error, " +
		"TLS-certificate-error, TLS-alert-received(record { alert-id: option<u8>, alert-message: option<string> }), HTTP-request-denied, " +
		"HTTP-request-length-required, HTTP-request-body-size(option<u64>), HTTP-request-method-invalid, HTTP-request-URI-invalid, " +
		"HTTP-request-URI-too-long, HTTP-request-header-section-size(option<u32>), HTTP-request-header-size(option<$field-size>), " +
		"HTTP-request-trailer-section-size(option<u32>), HTTP-request-trailer-size($field-size), HTTP-response-incomplete, " +
		"HTTP-response-header-section-size(option<u32>), HTTP-response-header-size($field-size), HTTP-response-body-size(option<u64>), " +
		"HTTP-response-trailer-section-size(option<u32>), HTTP-response-trailer-size($field-size), HTTP-response-transfer-coding(option<string>), " +
		"HTTP-response-content-coding(option<string>), HTTP-response-timeout, HTTP-upgrade-failed, HTTP-protocol-error, loop-detected, " +
		"configuration-error, internal-error(option<string>) }",
}

var methodCases = []string{"get", "head", "post", "put", "delete", "connect", "options", "trace", "patch"}

// An httpError is a value of error-code.
type httpError component.Variant

func (e httpError) Error() string { return e.Case }

func (e httpError) value() component.Value { return component.Variant(e) }

var nothing = component.Variant{Case: "none"}

func something(v component.Value) component.Variant {
	return component.Variant{Case: "some", Payload: v}
}

// httpErrorOf tells the guest nothing of the host's own error but its kind.
func httpErrorOf(err error) httpError {
	if code, ok := errors.AsType[httpError](err); ok {
		return code
	}
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	name := "HTTP-protocol-error"
	switch socketCode := socketErrorOf(err); {
	case errors.Is(err, errDenied):
		name = "HTTP-request-denied"
	case isLookup && lookup.IsTimeout:
		name = "DNS-timeout"
	case isLookup:
		return httpError{"DNS-error", component.Record{"rcode": nothing, "info-code": nothing}}
	case errors.As(err, new(*tls.CertificateVerificationError)):
		name = "TLS-certificate-error"
	case errors.As(err, new(tls.RecordHeaderError)):
		name = "TLS-protocol-error"
	case os.IsTimeout(err):
		name = "connection-timeout"
	case socketCode == "connection-refused":
		name = "connection-refused"
	case socketCode == "remote-unreachable":
		name = "destination-IP-unroutable"
	case socketCode == "connection-reset", errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, context.Canceled):
		name = "connection-terminated"
	}
	return httpError{Case: name}
}

// target is the first line of a request. A string that is empty is not there.
type target struct{ method, scheme, authority, path string }

func (t *target) targetOf() *target { return t }

func optionalText(s string) component.Value {
	if s == "" {
		return nothing
	}
	return something(strings.ToValidUTF8(s, "\ufffd"))
}

func methodValue(method string) component.Value {
	if name := strings.ToLower(method); slices.Contains(methodCases, name) && method == strings.ToUpper(method) {
		return component.Variant{Case: name}
	}
	return component.Variant{Case: "other", Payload: strings.ToValidUTF8(method, "\ufffd")}
}

func schemeValue(scheme string) component.Value {
	switch scheme {
	case "":
		return nothing
	case "http", "https":
		return something(component.Variant{Case: strings.ToUpper(scheme)})
	}
	return something(component.Variant{Case: "other", Payload: scheme})
}

// defineTarget defines the methods that both kinds of request have.
func defineTarget[T interface{ targetOf() *target }](d *definer) {
	getter(d, "method", "$method", func(r T) component.Value { return methodValue(r.targetOf().method) })
	getter(d, "scheme", "option<$scheme>", func(r T) component.Value { return schemeValue(r.targetOf().scheme) })
	getter(d, "authority", "option<string>", func(r T) component.Value { return optionalText(r.targetOf().authority) })
	getter(d, "path-with-query", "option<string>", func(r T) component.Value { return optionalText(r.targetOf().path) })
}

// succeed sets a result that has no payloads.
func (c call) succeed(ok bool) {
	if ok {
		c.ok()
	} else {
		c.failed()
	}
}

func (d *definer) defineHTTP() {
	d.in("http/types")
	d.function("http-error-code", "(err: borrow<error>) -> option<$http-error>", does(func(c call) {
		if code, ok := errors.AsType[httpError](component.As[*streamError](c.arg(0)).err); ok {
			c.result.SetValue(something(code.value()))
		} else {
			c.result.SetCase(none)
		}
	}))
	d.defineFields()
	d.defineIncomingBodies()
	d.defineOutgoingBodies()
	d.defineServing()
	d.defineRequests()
}
