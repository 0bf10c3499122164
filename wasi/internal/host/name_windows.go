package host

import (
	"path/filepath"
	"strings"
	"syscall"
)

const (
	// longestName counts UTF-16 code units.
	longestName = 255
	// asidePrefix starts the name of a file that has been removed, but is still open. See setAside.
	asidePrefix = ".pith-removed-"
)

// isName reports whether Windows takes a string for the name of a file, and for nothing else. It would
// take others for a longer path, a drive, a stream within a file, a pattern or a device. Its kernel
// keeps a dot or a space at the end, but other programs drop those, and so would reach another file.
func isName(name string) bool {
	isSpecial := func(r rune) bool { return r < ' ' || strings.ContainsRune(`\/:*?"<>|`, r) }
	return !strings.ContainsFunc(name, isSpecial) && strings.TrimRight(name, ". ") == name &&
		filepath.IsLocal(name) && !strings.HasPrefix(strings.ToLower(name), asidePrefix)
}

func isListed(name string) bool { return isName(name) }

// encodeName returns what the kernel calls an entry. One that cannot exist is missing, unless it is
// to be created.
func encodeName(name string, creating bool) ([]uint16, error) {
	if name == "." {
		return []uint16{0}[:0], nil
	}
	// This keeps half of a surrogate pair, as listings do, and replaces any other bytes that are not UTF-8.
	units, err := syscall.UTF16FromString(name)
	valid := err == nil && isName(name) && syscall.UTF16ToString(units) == name
	switch {
	case !valid && creating:
		return nil, ErrInval
	case !valid:
		return nil, ErrNoent
	case len(units)-1 > longestName:
		return nil, ErrNametoolong
	}
	return units[:len(units)-1], nil
}

func appendText(b []byte, units []uint16) []byte {
	for _, unit := range units {
		b = le.AppendUint16(b, unit)
	}
	return b
}

func decodeText(b []byte) string {
	units := make([]uint16, len(b)/2)
	for i := range units {
		units[i] = le.Uint16(b[2*i:])
	}
	return syscall.UTF16ToString(units)
}
