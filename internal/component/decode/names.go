package decode

import (
	"strings"

	"github.com/pithwasm/pith/internal/component/wit"
)

const (
	digits = "0123456789"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// madeOf reports whether s is one or more of the given characters.
func madeOf(s, characters string) bool { return s != "" && strings.Trim(s, characters) == "" }

func isLabel(s string) bool {
	for word := range strings.SplitSeq(s, "-") {
		if !madeOf(word, lower+digits) && !madeOf(word, upper+digits) {
			return false
		}
	}
	return !madeOf(s[:1], digits)
}

func (d *decoder) checkLabel(what, s string) {
	if len(s) > MaxLabel {
		d.fail("the %s %.40q is too long: the limit is %d bytes", what, s, MaxLabel)
	}
	if !isLabel(s) {
		d.fail("the %s %q is not in kebab case", what, s)
	}
}

func isNumber(s string) bool { return madeOf(s, digits) && (s == "0" || s[0] != '0') }

func every(list, separator string, holds func(string) bool) bool {
	for item := range strings.SplitSeq(list, separator) {
		if !holds(item) {
			return false
		}
	}
	return true
}

// isVersion reports whether s is a version by Semantic Versioning 2.0.
func isVersion(s string) bool {
	isWord := func(s string) bool { return madeOf(s, lower+upper+digits+"-") }
	s, build, hasBuild := strings.Cut(s, "+")
	s, pre, hasPre := strings.Cut(s, "-")
	return strings.Count(s, ".") == 2 && every(s, ".", isNumber) &&
		(!hasBuild || every(build, ".", isWord)) &&
		(!hasPre || every(pre, ".", func(s string) bool { return isNumber(s) || isWord(s) && !madeOf(s, digits) }))
}

func (d *decoder) checkInterfaceName(name string) {
	path, version, hasVersion := strings.Cut(name, "@")
	namespace, path, _ := strings.Cut(path, ":")
	pkg, item, hasItem := strings.Cut(path, "/")
	switch {
	case !hasItem:
		d.fail("%q is not the name of an interface, such as \"wasi:io/poll@0.2.0\"", name)
	case strings.Contains(pkg, ":") || strings.Contains(item, "/"):
		d.fail("the name %q has a nested namespace or package", name)
	case strings.ContainsAny(namespace+pkg, upper):
		d.fail("the namespace and the package in %q must be in lower case", name)
	case hasVersion && !isVersion(version):
		d.fail("%q is not a valid version in the name %q", version, name)
	}
	d.checkLabel("namespace", namespace)
	d.checkLabel("package name", pkg)
	d.checkLabel("interface name", item)
}

// An externName is the name of an import or an export, taken apart.
type externName struct {
	text string
	// role is "constructor", "method" or "static" for a function of a resource.
	role, resource string
	// key is the same for names that a language could not tell apart.
	key string
	// implements is set if it has that attribute.
	implements bool
}

func (d *decoder) externName() externName {
	code := d.u8()
	if code > 2 {
		d.malformed("name", code)
	}
	n := externName{text: d.name()}
	if code == 2 {
		d.attributes(&n)
	}
	n.key = strings.ToLower(n.text)
	role, rest, annotated := strings.Cut(n.text, "]")
	switch {
	case annotated && role == "[constructor":
		n.role, n.resource = role[1:], rest
		d.checkLabel("resource name", rest)
	case annotated && (role == "[method" || role == "[static"):
		resource, function, ok := strings.Cut(rest, ".")
		if !ok {
			d.fail("the name %q needs a dot between the resource and the function", n.text)
		}
		d.checkLabel("resource name", resource)
		d.checkLabel("function name", function)
		n.role, n.resource, n.key = role[1:], resource, strings.ToLower(rest)
		if strings.EqualFold(resource, function) {
			n.key = strings.ToLower(resource)
		}
	case annotated && strings.HasPrefix(role, "[async"):
		d.refuse(FeatureAsync)
	case strings.Contains(n.text, ":"):
		d.checkInterfaceName(n.text)
		if path, version, ok := strings.Cut(n.text, "@"); ok {
			n.key = strings.ToLower(path) + "@" + version
		}
	default:
		d.checkLabel("name", n.text)
	}
	return n
}

func (d *decoder) attributes(n *externName) {
	const implements, versionSuffix, externalID = 0, 1, 2
	var seen [externalID + 1]bool
	for range d.count("attributes") {
		code := d.u8()
		switch {
		case code > externalID:
			d.malformed("attribute", code)
		case seen[code]:
			d.fail("%q has an attribute twice", n.text)
		case code == versionSuffix:
			d.refuse(FeatureCanonicalNames)
		}
		seen[code] = true
		if value := d.name(); code == implements {
			d.checkInterfaceName(value)
		}
	}
	n.implements = seen[implements]
}

// A namespace is the imports or the exports of a scope.
type namespace struct {
	what  string
	list  []wit.Extern
	byKey map[string]string
	// resources has the name of each that is in list itself.
	resources map[*wit.Type]string
	// isResource has the same names.
	isResource map[string]bool
	// visible has the types that its next entry may use by name.
	visible map[*wit.Type]bool
}

func newNamespace(what string) namespace {
	return namespace{what: what, byKey: map[string]string{}, resources: map[*wit.Type]string{}, isResource: map[string]bool{}, visible: map[*wit.Type]bool{}}
}

// insert adds an entry, if it fits its name.
func (d *decoder) insert(space *namespace, n externName, e wit.Extern) {
	if n.implements && (sortOf(e) != SortInstance || strings.Contains(n.text, ":")) {
		d.fail("%q cannot implement an interface: only an instance with a plain name can", n.text)
	}
	if n.role != "" {
		d.checkRole(space, n, e)
	}
	if earlier, ok := space.byKey[n.key]; ok {
		d.fail("the %s name %q conflicts with %q", space.what, n.text, earlier)
	}
	space.byKey[n.key], space.list = n.text, append(space.list, e)
}

// checkRole checks a function that is named as part of a resource.
func (d *decoder) checkRole(space *namespace, n externName, e wit.Extern) {
	if sortOf(e) != SortFunc {
		d.fail("%q is not a function", n.text)
	}
	var handle *wit.Type
	switch t := e.Type; n.role {
	case "static":
		if !space.isResource[n.resource] {
			d.fail("%q needs an earlier %s of a resource named %q", n.text, space.what, n.resource)
		}
		return
	case "method":
		if len(t.Fields) == 0 || t.Fields[0].Name != "self" || t.Fields[0].Type.Kind != wit.Borrow {
			d.fail("the first parameter of %q must be a borrow named \"self\"", n.text)
		}
		handle = t.Fields[0].Type
	default:
		handle = t.Elem
		if handle != nil && handle.Kind == wit.Result {
			handle = handle.Fields[0].Type
		}
		if handle == nil || handle.Kind != wit.Own {
			d.fail("%q must return an own, or a result with one", n.text)
		}
	}
	if name, ok := space.resources[handle.Elem]; !ok {
		d.fail("the resource that %q uses is not among the %ss here", n.text, space.what)
	} else if name != n.resource {
		d.fail("%q uses the resource named %q", n.text, name)
	}
}
