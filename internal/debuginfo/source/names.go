package source

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/pithwasm/pith/internal/size/symbol"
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
	linkage = cmp.Or(linkage, name)
	if f := t.functions[linkage]; f != nil {
		return f
	}
	f := &Function{Name: symbol.WithoutHashes(cmp.Or(demangled(linkage), name, linkage))}
	if f.Name != linkage {
		f.Linkage = linkage
	}
	t.functions[linkage] = f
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
	for i := range t.funcs {
		t.funcs[i].hasName = !t.funcs[i].unnamed()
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

// Readable returns a function's name as Pith shows it: demangled, and without hashes.
func Readable(name string) string {
	return symbol.WithoutHashes(cmp.Or(demangled(name), name))
}

// demangled returns the readable form of a C++ or Rust symbol, or "".
func demangled(mangled string) (name string) {
	if len(mangled) > maxSymbolSize {
		return ""
	}
	if path := rustPath(mangled); path != nil {
		mangled = mangleRust(path)
	}
	if !strings.HasPrefix(mangled, "_Z") && !strings.HasPrefix(mangled, "_R") {
		return ""
	}
	_ = guard(func() (err error) { // what cannot be demangled stays as it is
		name, err = demangle.ToString(mangled, demangle.LLVMStyle, demangle.MaxLength(maxNameBits))
		return err
	})
	return name
}

// cutHash returns what follows a prefix and the hash of a Rust symbol at the start of s.
func cutHash(s, prefix string) (rest string, ok bool) {
	const digits = 16
	s, ok = strings.CutPrefix(s, prefix)
	rest = strings.TrimLeft(s, "0123456789abcdef")
	return rest, ok && len(s)-len(rest) == digits
}

// rustPath returns the parts before the hash of a symbol in Rust's first mangling scheme, or nil.
// That scheme is C++'s, with escapes in the parts. For the name section, wasm-ld takes it for C++,
// which leaves "a::b$LT$T$GT$::h0123456789abcdef".
func rustPath(mangled string) (path []string) {
	if i := strings.LastIndex(mangled, "::h"); i > 0 {
		if suffix, ok := cutHash(mangled[i:], "::h"); ok && (suffix == "" || suffix[0] == ' ' || suffix[0] == '.') {
			return strings.Split(mangled[:i], "::")
		}
	}
	rest, ok := strings.CutPrefix(mangled, "_ZN")
	for ok {
		if suffix, last := cutHash(rest, "17h"); last && (suffix == "E" || strings.HasPrefix(suffix, "E.")) {
			break
		}
		part := strings.TrimLeft(rest, "0123456789")
		n, err := strconv.Atoi(rest[:len(rest)-len(part)])
		if err != nil || n > len(part) {
			return nil
		}
		path, rest = append(path, part[:n]), part[n:]
	}
	return path
}

// mangleRust spells a path for the demangler, which drops the first underscore of every part and
// doubts a hash with too few different digits.
func mangleRust(path []string) string {
	b := []byte("_ZN")
	for _, part := range path {
		b = append(append(strconv.AppendInt(b, int64(1+len(part)), 10), '_'), part...)
	}
	return string(b) + "17h0123456789abcdefE"
}
