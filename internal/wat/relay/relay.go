// Package relay writes components that only pass calls on, for tests. Each exports a function for every one that
// it imports, so a test can send any values through a guest, or call a host's functions as a guest does.
package relay

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pithwasm/pith/internal/component/wit"
)

// A Relay describes such a component.
type Relay struct {
	// Interfaces are its imports, in an order in which each resource comes before its uses.
	Interfaces []Interface
	// Encodings has that of each component that a call passes through, from the host's call to the import.
	Encodings []wit.Encoding
}

// Interface is an imported instance. Resources are known by their names alone.
type Interface struct {
	Name      string
	Resources []string
	Funcs     []Func
}

// Func is an import. Its export has the name As, which is "interface#function" or a plain name. A borrow must be a
// parameter, or the element of one that is a list.
type Func struct {
	Name, As string
	Type     *wit.Type
}

// Text returns the component in the text format.
func (r Relay) Text() string {
	root := &scope{naming: `(export $t%[1]d "t%[1]d" (type $u%[1]d))`}
	var funcs []Func
	var resources []string
	for i, in := range r.Interfaces {
		inner := &scope{naming: `(export "t%[1]d" (type $t%[1]d (eq $u%[1]d)))`}
		for _, name := range in.Resources {
			inner.line(`(export %q (type $%s (sub resource)))`, name, name)
		}
		for _, f := range in.Funcs {
			inner.line(`(export %q (func %s))`, f.Name, inner.signature(f.Type))
		}
		root.line("(import %q (instance $i%d\n%s))", in.Name, i, inner)
		for _, name := range in.Resources {
			root.line("(alias export $i%d %q (type $%s))", i, name, name)
		}
		for _, f := range in.Funcs {
			root.line("(alias export $i%d %q (func $f%d.%d))", i, f.Name, len(funcs), len(r.Encodings))
			funcs = append(funcs, f)
		}
		resources = append(resources, in.Resources...)
	}
	for _, f := range funcs {
		root.signature(f.Type) // Each hop names the same types in the same order.
	}
	for hop := len(r.Encodings) - 1; hop >= 0; hop-- {
		root.line("(component $c%d\n%s)\n(instance $h%[1]d (instantiate $c%[1]d", hop, hopText(resources, funcs, r.Encodings[hop]))
		for _, name := range resources {
			root.line(`(with "r-%s" (type $%[1]s))`, name)
		}
		for i := range root.named {
			root.line(`(with "t%d" (type $t%[1]d))`, i)
		}
		for i := range funcs {
			root.line(`(with "f%d" (func $f%[1]d.%d))`, i, hop+1)
		}
		root.line("))")
		for i := range funcs {
			root.line(`(alias export $h%d "f%d" (func $f%[2]d.%[1]d))`, hop, i)
		}
	}
	for i, f := range funcs {
		if instance, name, ok := strings.Cut(f.As, "#"); ok {
			root.line("(instance $e%d (export %q (func $f%[1]d.0))) (export %[3]q (instance $e%[1]d))", i, name, instance)
		} else {
			root.line("(export %q (func $f%d.0))", f.As, i)
		}
	}
	return "(component\n" + root.String() + ")"
}

// A scope writes types, and imports or exports those that need names.
type scope struct {
	strings.Builder
	// naming makes $tN of $uN.
	naming string
	named  int
}

func (s *scope) line(format string, args ...any) { fmt.Fprintf(s, format+"\n", args...) }

func (s *scope) signature(t *wit.Type) string {
	text := s.fields(t, "(param %q %s)")
	if t.Elem != nil {
		text += " (result " + s.use(t.Elem) + ")"
	}
	return text
}

func (s *scope) fields(t *wit.Type, format string) (text string) {
	for _, f := range t.Fields {
		text += " " + fmt.Sprintf(format, f.Name, s.use(f.Type))
	}
	return text
}

var fieldFormats = map[wit.Kind]string{
	wit.Record: "(field %q %s)", wit.Variant: "(case %q %s)", wit.Enum: "%q%s", wit.Flags: "%q%s", wit.Tuple: "%s%s",
}

func (s *scope) use(t *wit.Type) string {
	if t == nil {
		return ""
	}
	var inside string
	switch t.Kind {
	case wit.Own, wit.Borrow:
		inside = "$" + t.Elem.Identity.Name
	case wit.List:
		inside = s.use(t.Elem)
	case wit.Map:
		inside = s.fields(t.Elem, "%s%s")
	case wit.Option:
		inside = s.use(t.Fields[1].Type)
	case wit.Result:
		inside = s.use(t.Fields[0].Type)
		if t.Fields[1].Type != nil {
			inside += " (error " + s.use(t.Fields[1].Type) + ")"
		}
	default:
		if t.Kind <= wit.String {
			return t.Kind.String()
		}
		inside = s.fields(t, fieldFormats[t.Kind])
	}
	text := "(" + t.Kind.String() + " " + inside + ")"
	if !t.Kind.NeedsName() {
		return text
	}
	s.line("(type $u%d %s) "+s.naming, s.named, text)
	s.named++
	return fmt.Sprintf("$t%d", s.named-1)
}

// heap never frees. It keeps what it gives out apart, and fills it with ones, so that nothing relies on zeros.
const heap = `(core module $heap
  (memory (export "memory") 1)
  (global $next (mut i32) (i32.const 8))
  (func (export "realloc") (param $old i32) (param $had i32) (param $align i32) (param $size i32) (result i32) (local $at i32)
    (local.set $at (i32.and (i32.add (global.get $next) (local.get $align)) (i32.sub (i32.const 0) (local.get $align))))
    (global.set $next (i32.add (local.get $at) (local.get $size)))
    (drop (memory.grow (i32.sub (i32.add (i32.shr_u (global.get $next) (i32.const 16)) (i32.const 1)) (memory.size))))
    (memory.fill (local.get $at) (i32.const 255) (local.get $size))
    (memory.copy (local.get $at) (local.get $old) (select (local.get $had) (local.get $size) (i32.lt_u (local.get $had) (local.get $size))))
    (local.get $at)))
(core instance $heap (instantiate $heap))
(alias core export $heap "memory" (core memory $memory))
(alias core export $heap "realloc" (core func $realloc))`

// hopText returns the fields of a component that lowers each function, calls it and lifts it again.
func hopText(resources []string, funcs []Func, encoding wit.Encoding) string {
	options := "(memory $memory) (realloc $realloc) string-encoding=" + [...]string{"utf8", "utf16", "latin1+utf16"}[encoding]
	s := &scope{naming: `(import "t%[1]d" (type $t%[1]d (eq $u%[1]d)))`}
	var imports, bodies, given, lifts scope
	s.line(heap)
	for _, name := range resources {
		s.line(`(import "r-%s" (type $%[1]s (sub resource))) (core func $drop.%[1]s (canon resource.drop $%[1]s))`, name)
		imports.line(`(import "" "drop.%s" (func $drop.%[1]s (param i32)))`, name)
		given.line(`(export "drop.%s" (func $drop.%[1]s))`, name)
	}
	for i, f := range funcs {
		signature := s.signature(f.Type)
		s.line(`(import "f%d" (func $f%[1]d %s)) (core func $f%[1]d (canon lower (func $f%[1]d) %[3]s))`, i, signature, options)
		imports.line(`(import "" "f%d" (func $f%[1]d %s))`, i, coreSignature(f.Type, true))
		given.line(`(export "f%d" (func $f%[1]d))`, i)
		bodies.line(`(func (export "f%d") %s (local $at i32) %s)`, i, coreSignature(f.Type, false), body(f.Type, i))
		lifts.line(`(func (export "f%d") %s (canon lift (core func $relay "f%[1]d") %[3]s))`, i, signature, options)
	}
	s.line(`(core module $relay (import "heap" "memory" (memory 1)) (import "heap" "realloc" (func $realloc (param i32 i32 i32 i32) (result i32)))`)
	s.line("%s%s)\n(core instance $relay (instantiate $relay (with \"heap\" (instance $heap)) (with \"\" (instance %s))))", &imports, &bodies, &given)
	return s.String() + lifts.String()
}

func coreSignature(t *wit.Type, lowered bool) string {
	core := t.Lifted()
	if lowered {
		core = t.Lowered()
	}
	return strings.NewReplacer("[", "", "]", "").Replace(fmt.Sprintf("(param %v) (result %v)", core.Params, core.Results))
}

func body(t *wit.Type, index int) string {
	var s scope
	for i := range t.Lifted().Params {
		s.line("local.get %d", i)
	}
	if t.ResultInMemory() {
		s.line("(local.tee $at (call $realloc (i32.const 0) (i32.const 0) (i32.const %d) (i32.const %d)))", t.Elem.Align, t.Elem.Size)
	}
	s.line("call $f%d", index)
	for _, p := range t.Fields {
		argument := fmt.Sprintf("(local.get %d)", p.Slot)
		if t.ParamsInMemory() {
			argument = fmt.Sprintf("(i32.load offset=%d (local.get 0))", p.Offset)
		}
		if p.Type.Kind == wit.Borrow {
			s.line("(call $drop.%s %s)", p.Type.Elem.Identity.Name, argument)
		} else if elem := cmp.Or(p.Type.Elem, p.Type); elem.Kind == wit.Borrow {
			s.line(`(loop (if (local.get %[2]d) (then (local.set %[2]d (i32.sub (local.get %[2]d) (i32.const 1)))
				(call $drop.%[3]s (i32.load (i32.add %[1]s (i32.shl (local.get %[2]d) (i32.const 2))))) (br 1))))`, argument, p.Slot+1, elem.Elem.Identity.Name)
		}
	}
	if t.ResultInMemory() {
		s.line("local.get $at")
	}
	return s.String()
}
