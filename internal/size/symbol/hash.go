package symbol

import "strings"

const (
	digits    = "0123456789"
	hexDigits = digits + "abcdef"
	// rustHashDigits is the length of Rust's hashes. That of a crate lacks its leading zeros.
	rustHashDigits = 16
)

// WithoutHashes returns a demangled name less the hashes that change from build to build: that of
// each crate in "geo[5f3c9a1e7b2d4068]::area", that at the end of "geo::area::h5f3c9a1e7b2d4068",
// and that of LLVM's module in "area.llvm.417".
func WithoutHashes(name string) string {
	return withoutCrateHashes(withoutSymbolHash(withoutSuffix(name, ".llvm.")))
}

// withoutSuffix removes a mark and the number after it from the end of a name. A demangler puts
// them in parentheses.
func withoutSuffix(name, mark string) string {
	body, closed := strings.CutSuffix(name, ")")
	if closed {
		mark = " (" + mark
	}
	rest := strings.TrimRight(body, digits)
	if before, ok := strings.CutSuffix(rest, mark); ok && rest != body && before != "" {
		return before
	}
	return name
}

func withoutSymbolHash(name string) string {
	rest := strings.TrimRight(name, hexDigits)
	if path, ok := strings.CutSuffix(rest, "::h"); ok && path != "" && len(name)-len(rest) == rustHashDigits {
		return path
	}
	return name
}

func withoutCrateHashes(name string) string {
	var out []byte
	for {
		end := strings.Index(name, "]::")
		if end < 0 {
			break
		}
		rest := strings.TrimRight(name[:end], hexDigits)
		crate, ok := strings.CutSuffix(rest, "[")
		if n := end - len(rest); !ok || n == 0 || n > rustHashDigits || crate == "" || !isWordByte(crate[len(crate)-1]) {
			crate = name[:end+1]
		}
		out, name = append(out, crate...), name[end+1:]
	}
	if out == nil {
		return name
	}
	return string(append(out, name...))
}

// stable also removes the numbers that LLVM appends to keep local symbols apart.
func stable(name string) string {
	for name = withoutCrateHashes(name); ; {
		shorter := withoutSuffix(withoutSymbolHash(withoutSuffix(name, ".llvm.")), ".")
		if shorter == name {
			return name
		}
		name = shorter
	}
}

// StablePath returns a source file's path without the hashes that Rust's tools put in it: the
// compiler's commit, and that of a registry's address.
func StablePath(path string) string {
	parts := strings.Split(path, "/")
	for i, part := range parts[:len(parts)-1] {
		if rest := strings.TrimRight(part, hexDigits); len(part)-len(rest) >= rustHashDigits {
			parts[i] = rest + "…"
		}
	}
	return strings.Join(parts, "/")
}
