package source

import (
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/pithwasm/pith/internal/wasm"
)

// maxNameBits caps a demangled name at 4,096 bytes. Substitutions let a short symbol stand for
// an exponentially long name.
const maxNameBits = 12

// maxSymbolSize is that of the longest symbol that is demangled. The demangler recurses for each
// level of nesting, and takes time in the square of that.
const maxSymbolSize = 8 << 10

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
	if demangled, ok := readable(symbol); ok {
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

// nameTheRest names the functions that have no name yet from the name section, or else as
// they are imported or exported.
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
	for _, export := range t.module.Exports {
		if export.Kind == wasm.ExternFunc && int(export.Index) < len(t.funcs) && t.funcs[export.Index].unnamed() {
			t.funcs[export.Index].function = t.function(export.Name, "")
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

// remangle undoes what wasm-ld does to a Rust symbol for the name section. It takes the symbol for
// C++, which leaves Rust's escapes and hash in place: "a::b$LT$T$GT$::h0123456789abcdef".
func remangle(name string) (string, bool) {
	const hashDigits = 16
	i := strings.LastIndex(name, "::h")
	if i < 0 {
		return "", false
	}
	suffix := strings.TrimLeft(name[i+len("::h"):], "0123456789abcdef") // such as " (.llvm.7)"
	name = name[:len(name)-len(suffix)]
	if len(name) != i+len("::h")+hashDigits || suffix != "" && suffix[0] != ' ' && suffix[0] != '.' {
		return "", false
	}
	symbol := []byte("_ZN")
	for part := range strings.SplitSeq(name, "::") {
		symbol = append(strconv.AppendInt(symbol, int64(len(part)), 10), part...)
	}
	return string(append(symbol, 'E')), true
}

// readable returns the readable form of a C++ or Rust symbol. It leaves out the hash in Rust's,
// which changes from build to build.
func readable(symbol string) (name string, ok bool) {
	if mangled, ok := remangle(symbol); ok {
		symbol = mangled
	}
	if len(symbol) > maxSymbolSize || !strings.HasPrefix(symbol, "_Z") && !strings.HasPrefix(symbol, "_R") {
		return "", false
	}
	err := guard(func() (err error) {
		name, err = demangle.ToString(symbol, demangle.LLVMStyle, demangle.MaxLength(maxNameBits))
		return err
	})
	return name, err == nil
}
