package cxx

import (
	"strconv"
	"strings"
)

// This file reads the part of the Itanium ABI's mangling that thrown types use: classes, templates of types
// and integers, pointers and built-in types. A whole demangler would add 530 kB to every host.

var builtins = [...]string{
	'a': "signed char", 'b': "bool", 'c': "char", 'd': "double", 'e': "long double", 'f': "float", 'h': "unsigned char",
	'i': "int", 'j': "unsigned int", 'l': "long", 'm': "unsigned long", 'n': "__int128", 'o': "unsigned __int128",
	's': "short", 't': "unsigned short", 'v': "void", 'w': "wchar_t", 'x': "long long", 'y': "unsigned long long",
}

var (
	qualifiers      = [...]string{'P': "*", 'R': "&", 'K': " const"}
	integerSuffixes = [...]string{'j': "u", 'l': "l", 'm': "ul", 'x': "ll", 'y': "ull"}
)

// lookUp returns the entry of a table for a letter, or "".
func lookUp(table []string, letter byte) string {
	if int(letter) < len(table) {
		return table[letter]
	}
	return ""
}

// A demangler has the rest of a name. Each step takes a byte or fails, so its depth is at most maxText.
type demangler struct {
	rest string
	// seen has the parts that a substitution can stand for.
	seen   []string
	failed bool
}

// demangle returns the name of a type, or mangled if that has more than is read here.
func demangle(mangled string) string {
	d := demangler{rest: mangled}
	name := d.typ()
	if !d.failed && d.rest == "" {
		return name
	}
	return mangled
}

func (d *demangler) fail() string {
	d.rest, d.failed = "", true
	return ""
}

func (d *demangler) take(prefix string) (ok bool) {
	d.rest, ok = strings.CutPrefix(d.rest, prefix)
	return ok
}

// until reports whether a list goes on, and takes its end if not.
func (d *demangler) until(end string) bool { return !d.failed && !d.take(end) }

func (d *demangler) digits() string {
	rest := strings.TrimLeft(d.rest, "0123456789")
	digits := d.rest[:len(d.rest)-len(rest)]
	d.rest = rest
	return digits
}

// note makes a part one that can be substituted. Those can double a name's length with every few bytes.
func (d *demangler) note(part string) string {
	if len(part) > maxText {
		return d.fail()
	}
	d.seen = append(d.seen, part)
	return part
}

func (d *demangler) typ() string {
	if d.rest == "" {
		return d.fail()
	}
	first := d.rest[0]
	if name := lookUp(builtins[:], first); name != "" {
		d.rest = d.rest[1:]
		return name
	}
	if suffix := lookUp(qualifiers[:], first); suffix != "" {
		d.rest = d.rest[1:]
		return d.note(d.typ() + suffix)
	}
	switch {
	case d.take("Dn"):
		return "std::nullptr_t"
	case d.take("Z"):
		return d.note(d.local())
	case first == 'S' && !strings.HasPrefix(d.rest, "St"):
		name := d.substitution()
		if d.take("I") {
			return d.note(name + "<" + d.arguments() + ">")
		}
		return name
	}
	return d.note(d.name())
}

// name reads a name with its scopes. It notes each start of it, but not the whole.
func (d *demangler) name() (name string) {
	nested := d.take("N")
	switch {
	case d.take("St"):
		name = "std::" + d.identifier()
	case strings.HasPrefix(d.rest, "S"):
		name = d.substitution()
		if nested {
			name += d.member()
		}
	default:
		name = d.identifier()
	}
	for nested && d.until("E") {
		name = d.note(name) + d.member()
	}
	if !nested && strings.HasPrefix(d.rest, "I") {
		name = d.note(name) + d.member()
	}
	return name
}

// member reads what a name goes on with.
func (d *demangler) member() string {
	if d.take("I") {
		return "<" + d.arguments() + ">"
	}
	return "::" + d.identifier()
}

func (d *demangler) identifier() string {
	d.take("L") // It is static.
	n, err := strconv.Atoi(d.digits())
	if err != nil || n == 0 || n > len(d.rest) {
		return d.fail()
	}
	name := d.rest[:n]
	d.rest = d.rest[n:]
	if strings.HasPrefix(name, "_GLOBAL__N") {
		return "(anonymous namespace)"
	}
	return name
}

func (d *demangler) substitution() string {
	digits, rest, ok := strings.Cut(d.rest[len("S"):], "_")
	var index uint64
	if digits != "" {
		n, err := strconv.ParseUint(digits, 36, 16)
		index, ok = n+1, ok && err == nil && digits == strings.ToUpper(digits)
	}
	if !ok || index >= uint64(len(d.seen)) {
		return d.fail()
	}
	d.rest = rest
	return d.seen[index]
}

// arguments reads those of a template, or a function's parameters.
func (d *demangler) arguments() string {
	var list []string
	for d.until("E") {
		var argument string
		switch {
		case d.take("J"):
			argument = d.arguments()
		case d.take("Lb0E"):
			argument = "false"
		case d.take("Lb1E"):
			argument = "true"
		case d.take("L"):
			argument = d.integer()
		default:
			argument = d.typ()
		}
		if argument != "" {
			list = append(list, argument)
		}
	}
	return strings.Join(list, ", ")
}

func (d *demangler) integer() string {
	literal, rest, _ := strings.Cut(d.rest, "E")
	if len(literal) < 2 {
		return d.fail()
	}
	number, suffix := strings.Replace(literal[1:], "n", "-", 1), lookUp(integerSuffixes[:], literal[0])
	if _, err := strconv.ParseInt(number, 10, 64); err != nil || suffix == "" && literal[0] != 'i' {
		return d.fail()
	}
	d.rest = rest
	return number + suffix
}

// local reads a class that is defined in a function, which is no template.
func (d *demangler) local() string {
	function := d.name()
	switch {
	case strings.HasSuffix(function, ">"):
		return d.fail()
	case d.take("E"): // The function is main, or of C.
	case d.take("vE"):
		function += "()"
	default:
		function += "(" + d.arguments() + ")"
	}
	name := function + "::" + d.identifier()
	if d.take("_") { // It is not the first of that name.
		d.digits()
	}
	return name
}
