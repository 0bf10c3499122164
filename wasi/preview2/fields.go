package preview2

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/component"
)

// maxFieldBytes bounds one set of headers or trailers, and fieldBytes is what each entry counts for besides its text.
const maxFieldBytes, fieldBytes = 256 << 10, 64

type field struct{ name, value string }

// fields is HTTP's headers or trailers, in order.
type fields struct {
	system    *System
	list      []field
	immutable bool
	// held is the bytes that it counts for. A view counts for none.
	held int
}

// A headerError is a case of header-error.
type headerError string

func (e headerError) Error() string { return string(e) }

const (
	errSyntax    headerError = "invalid-syntax"
	errForbidden headerError = "forbidden"
	errImmutable headerError = "immutable"
)

// forbiddenFields are the host's to set, since they describe the connection.
var forbiddenFields = []string{
	"connection", "host", "http2-settings", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "transfer-encoding", "upgrade",
}

func isForbidden(name string) bool { return slices.Contains(forbiddenFields, strings.ToLower(name)) }

func isToken(s string) bool {
	return s != "" && strings.Trim(s, "!#$%&'*+-.^_`|~0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}

func (f field) check() error {
	switch {
	case !isToken(f.name), strings.ContainsFunc(f.value, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }):
		return errSyntax
	case isForbidden(f.name):
		return errForbidden
	}
	return nil
}

// fieldsOf returns the guest's view of what has come in.
func fieldsOf(h http.Header) (list []field) {
	for _, name := range slices.Sorted(maps.Keys(h)) {
		for _, value := range h[name] {
			if isToken(name) && !isForbidden(name) {
				list = append(list, field{strings.ToLower(name), value})
			}
		}
	}
	return list
}

func addFields(h http.Header, prefix string, list []field) {
	for _, f := range list {
		name := prefix + http.CanonicalHeaderKey(f.name)
		h[name] = append(h[name], f.value)
	}
}

func sizeOf(list []field) (size int) {
	for _, f := range list {
		size += fieldBytes + len(f.name) + len(f.value)
	}
	return size
}

var errFieldsTooLarge = fmt.Errorf("%w: the guest's headers have more than %d bytes", pith.ErrLimit, maxFieldBytes)

// replace makes list the contents.
func (f *fields) replace(list []field) error {
	size := sizeOf(list)
	if size > maxFieldBytes && size > f.held {
		return errFieldsTooLarge
	}
	if err := f.system.hold(size - f.held); err != nil {
		return err
	}
	f.list, f.held = list, size
	return nil
}

func (f *fields) Close() error {
	f.system.letGo(f.held)
	f.held = 0
	return nil
}

// giveView gives the guest fields that it cannot change. They count, since they can outlast what they belong to.
func (c call) giveView(out component.Out, list []field) error {
	f := &fields{system: c.System, list: list, immutable: true, held: sizeOf(list)}
	if err := c.hold(f.held); err != nil {
		return err
	}
	out.SetResource(f)
	return nil
}

func (f *fields) named(name string) (values []string) {
	for _, entry := range f.list {
		if strings.EqualFold(entry.name, name) {
			values = append(values, entry.value)
		}
	}
	return values
}

// contentLength returns -1 if there is none that is valid.
func (f *fields) contentLength() int64 {
	if values := f.named("content-length"); len(values) == 1 {
		if n, err := strconv.ParseUint(values[0], 10, 63); err == nil {
			return int64(n)
		}
	}
	return -1
}

// readFields reads count entries, each of which must be valid.
func readFields(count int, entry func(int) field) (list []field, err error) {
	for i, size := 0, 0; i < count; i++ {
		list = append(list, entry(i))
		if size += sizeOf(list[i:]); size > maxFieldBytes {
			return nil, errFieldsTooLarge
		}
		if err := list[i].check(); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// orHeaderError makes a header-error the result, and returns any other error.
func (c call) orHeaderError(err error) error {
	code, ok := errors.AsType[headerError](err)
	if !ok {
		return err
	}
	c.failed().SetValue(component.Variant{Case: string(code)})
	return nil
}

// change adds values for the name in the first argument, after removing those that it has unless keep is set.
func (f *fields) change(c call, keep bool, count int, value func(int) component.In) error {
	name := c.arg(1).Text()
	added, err := readFields(count, func(i int) field { return field{name, string(value(i).Bytes())} })
	if f.immutable {
		err = errImmutable
	}
	if err := cmp.Or(err, field{name: name}.check()); err != nil {
		return c.orHeaderError(err)
	}
	list := f.list
	if !keep {
		list = slices.DeleteFunc(slices.Clone(list), func(f field) bool { return strings.EqualFold(f.name, name) })
	}
	c.ok()
	return f.replace(append(list, added...))
}

func (c call) giveFields(out component.Out, list []field) error {
	f := &fields{system: c.System}
	if err := f.replace(list); err != nil {
		return err
	}
	out.SetResource(f)
	return nil
}

func (d *definer) defineFields() {
	const entries, toNothing = "list<tuple<string, list<u8>>>", " -> result<_, $header-error>"
	d.resource("fields")
	d.function("[constructor]fields", "() -> fields", func(c call) error { return c.giveFields(c.result, nil) })
	d.function("[static]fields.from-list", "(entries: "+entries+") -> result<fields, $header-error>", func(c call) error {
		in := c.arg(0).List()
		list, err := readFields(in.Len(), func(i int) field { return field{in.At(i).Field(0).Text(), string(in.At(i).Field(1).Bytes())} })
		if err != nil {
			return c.orHeaderError(err)
		}
		return c.giveFields(c.ok(), list)
	})
	method(d, "clone", "() -> fields", func(f *fields, c call) error { return c.giveFields(c.result, slices.Clone(f.list)) })
	method(d, "get", "(name: string) -> list<list<u8>>", func(f *fields, c call) error {
		values := f.named(c.arg(1).Text())
		out := c.result.SetList(len(values))
		for i, value := range values {
			out.At(i).SetBytes([]byte(value))
		}
		return nil
	})
	method(d, "has", "(name: string) -> bool", func(f *fields, c call) error {
		c.result.SetBool(f.named(c.arg(1).Text()) != nil)
		return nil
	})
	method(d, "entries", "() -> "+entries, func(f *fields, c call) error {
		out := c.result.SetList(len(f.list))
		for i, entry := range f.list {
			out.At(i).Field(0).SetText(entry.name)
			out.At(i).Field(1).SetBytes([]byte(entry.value))
		}
		return nil
	})
	method(d, "set", "(name: string, value: list<list<u8>>)"+toNothing, func(f *fields, c call) error {
		values := c.arg(2).List()
		return f.change(c, false, values.Len(), values.At)
	})
	method(d, "append", "(name: string, value: list<u8>)"+toNothing, func(f *fields, c call) error {
		return f.change(c, true, 1, func(int) component.In { return c.arg(2) })
	})
	method(d, "delete", "(name: string)"+toNothing, func(f *fields, c call) error { return f.change(c, false, 0, nil) })
}
