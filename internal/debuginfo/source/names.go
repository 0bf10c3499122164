package source

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/pithwasm/pith/internal/wasm"
)

// maxNameBits caps a demangled name at 4,096 bytes. Substitutions let a short symbol stand for
// an exponentially long name.
const maxNameBits = 12

// function returns the Function with the given name, linkage name, or both.
func (t *table) function(name, linkage string) *Function {
	symbol := linkage
	if symbol == "" {
		symbol = name
	}
	if f := t.functions[symbol]; f != nil {
		return f
	}
	f := &Function{Name: name}
	if demangled, ok := Demangle(symbol); ok {
		f.Name = demangled
	} else if name == "" {
		f.Name = symbol
	}
	if f.Name != symbol {
		f.Linkage = symbol
	}
	t.functions[symbol] = f
	return f
}

// nameTheRest names the functions that have no name yet from the name section, or as imported.
func (t *table) nameTheRest() {
	for _, n := range t.module.Names().Funcs {
		if int(n.Index) < len(t.funcs) && t.funcs[n.Index].unnamed() {
			t.funcs[n.Index].function = t.function(n.Name, "")
		}
	}
	for _, imp := range t.module.Imports {
		if imp.Kind == wasm.ExternFunc && t.funcs[imp.Index].unnamed() {
			t.funcs[imp.Index].function = t.function(imp.Module+"."+imp.Name, "")
		}
	}
	unnamed := t.function("", "")
	for i := range t.funcs {
		if t.funcs[i].function == nil {
			t.funcs[i].function = unnamed
		}
	}
}

func (f *funcInfo) unnamed() bool {
	return f.function == nil || f.function.Name == ""
}

// halfDemangled matches what wasm-ld writes into the name section for a Rust symbol. It takes the
// symbol for C++, which leaves Rust's escapes and hash in place.
var halfDemangled = regexp.MustCompile(`^([^ ]+::h[0-9a-f]{16})(?: \(\..*\)|\..*)?$`)

// Demangle returns the readable form of a C++ or Rust symbol. It leaves out the hash in Rust's,
// which changes from build to build.
func Demangle(symbol string) (string, bool) {
	if strings.Contains(symbol, "::h") {
		m := halfDemangled.FindStringSubmatch(symbol)
		if m == nil {
			return "", false
		}
		symbol = "_ZN"
		for part := range strings.SplitSeq(m[1], "::") {
			symbol += strconv.Itoa(len(part)) + part
		}
		symbol += "E"
	}
	if !strings.HasPrefix(symbol, "_Z") && !strings.HasPrefix(symbol, "_R") {
		return "", false
	}
	name, err := demangle.ToString(symbol, demangle.LLVMStyle, demangle.MaxLength(maxNameBits))
	return name, err == nil
}
