package source

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// These tests write DWARF 4 for a module whose one body takes offsets 2 to 12 of the code.
const oneFunction = wasmHeader + "\x01\x04\x01\x60\x00\x00\x03\x02\x01\x00\x0a\x0c\x01\x0a\x00\x01\x01\x01\x01\x01\x01\x01\x01\x0b"

// The entries that abbreviations describes. Each but end, named and ranged has children.
const (
	end       = "\x00"
	unit      = "\x01\x00\x00\x00\x00" // with the first line program
	function  = "\x02\x02\x00\x00\x00\x0a"
	inlined   = "\x03"
	named     = "\x04\x00\x00\x00\x00" // by the first string
	ranged    = "\x05\x00\x00\x00\x00" // with the first list
	prototype = "\x06"
)

var abbreviations = func() string {
	const formAddr, formSecOffset = 0x01, 0x17
	return string([]byte{
		1, byte(dwarf.TagCompileUnit), 1, byte(dwarf.AttrStmtList), formSecOffset, 0, 0,
		2, byte(dwarf.TagSubprogram), 1, byte(dwarf.AttrLowpc), formAddr, byte(dwarf.AttrHighpc), formData1, 0, 0,
		3, byte(dwarf.TagInlinedSubroutine), 1, 0, 0,
		4, byte(dwarf.TagVariable), 0, byte(dwarf.AttrName), formStrp, 0, 0,
		5, byte(dwarf.TagInlinedSubroutine), 0, byte(dwarf.AttrRanges), formSecOffset, 0, 0,
		6, byte(dwarf.TagSubprogram), 1, 0, 0,
	})
}()

func word(n int) string { return string(binary.LittleEndian.AppendUint32(nil, uint32(n))) }

func withLength(s string) string { return word(len(s)) + s }

func infoUnit(abbreviationsAt int, entries string) string {
	return withLength("\x04\x00" + word(abbreviationsAt) + "\x04" + entries)
}

// lineUnit has a.c in dir as each of its files.
func lineUnit(dir string, files int, program string) string {
	header := "\x01\x01\x01\x00\x01\x0a\x00\x01\x01\x01\x01\x00\x00\x00\x01" + dir + "\x00\x00" + strings.Repeat("a.c\x00\x01\x00\x00", files) + "\x00"
	return withLength("\x04\x00" + withLength(header) + program)
}

// readWritten returns the frames at offsets 4 and 9, and any warning.
func readWritten(t *testing.T, sections map[string]string) (frames, warning string) {
	module := []byte(oneFunction)
	sections[".debug_abbrev"] = cmp.Or(sections[".debug_abbrev"], abbreviations+end)
	for name, contents := range sections {
		module = appendCustom(module, name, []byte(contents))
	}
	testenv.Guard(t, len(module))
	info := New(decode(t, module), Options{Warn: func(err error) { warning = err.Error() }})
	info.Locals(0)
	for _, at := range []wasm.CodeOffset{4, 9} {
		frame := info.AppendFrames(nil, 0, at)[0]
		frames += fmt.Sprintf("[%s:%d]", frame.File, frame.Line)
	}
	return frames, warning
}

func TestSequenceThatEndsEarly(t *testing.T) {
	sequence := func(length byte) string {
		return string([]byte{lineExtended, 5, lineSetAddress, 2, 0, 0, 0, lineAdvanceLine, 6, lineCopy, lineAdvancePC, length, lineExtended, 1, lineEndSequence})
	}
	for _, c := range []struct {
		name, entries string
		length        byte
		want          string
	}{
		{"whole", unit + end, 10, "[src/a.c:7][src/a.c:7]"},
		{"short, in a function that fits", unit + function + end + end, 5, "[src/a.c:7][:0]"},
		{"short, with nothing to vouch for it", unit + end, 5, "[:0][:0]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, warning := readWritten(t, map[string]string{".debug_info": infoUnit(0, c.entries), ".debug_line": lineUnit("src", 1, sequence(c.length))})
			if got != c.want || warning != "" {
				t.Errorf("got %s and the warning %q, want %s", got, warning, c.want)
			}
		})
	}
}

func TestDWARFThatCostsTooMuch(t *testing.T) {
	const n = 20_000
	many, long, lines := strings.Repeat, strings.Repeat("x", 10*n), lineUnit("src", 1, "")
	var overlapping, table []byte
	for i := range n {
		overlapping = append(overlapping, infoUnit(len(table), end)...)
		table = append(wire.AppendCount(table, i+1), byte(dwarf.TagVariable), 0, 0, 0)
	}
	for name, c := range map[string]struct{ info, line, abbrev, want string }{
		"one string":       {info: infoUnit(0, unit+many(named, n)), line: lines, want: errCostly.Error()},
		"one range list":   {info: infoUnit(0, unit+function+many(ranged, n)), line: lines, want: errCostly.Error()},
		"one line program": {info: many(infoUnit(0, unit+end), n), line: lineUnit("src", 1, long), want: errCostly.Error()},
		"one directory":    {info: infoUnit(0, unit+end), line: lineUnit(long, n, ""), want: errCostly.Error()},
		"one table":        {info: string(overlapping), abbrev: string(table) + end, want: errCostly.Error()},
		"attributes":       {info: infoUnit(0, end), abbrev: "\x01\x34\x00" + many("\x03\x0e", n) + many(end, 3), want: "malformed abbreviations"},
		"deep calls":       {info: infoUnit(0, unit+function+many(inlined, n)), line: lines, want: "nested more than"},
		"deep and skipped": {info: infoUnit(0, unit+function+many(prototype, 1000*n)), line: lines, want: "nested more than"},
	} {
		t.Run(name, func(t *testing.T) {
			sections := map[string]string{".debug_info": c.info, ".debug_line": c.line, ".debug_str": long + end, ".debug_ranges": many(word(3)+word(4), n)}
			sections[".debug_abbrev"] = c.abbrev
			if _, warning := readWritten(t, sections); !strings.Contains(warning, c.want) {
				t.Errorf("got the warning %q, want %q", warning, c.want)
			}
		})
	}
}

func TestJoinPath(t *testing.T) {
	for _, c := range [][3]string{
		{"/build", "../src/a.c", "/src/a.c"},
		{"/build", "/src/a.c", "/src/a.c"},
		{`C:\build`, "a.c", `C:\build\a.c`},
		{"/build", `C:\a.c`, `C:\a.c`},
		{"wasisdk://v20.0/build", "a.c", "wasisdk://v20.0/build/a.c"},
		{"wasisdk://v20.0/build", "wasisdk://v20.0/src", "wasisdk://v20.0/src"},
	} {
		if got := joinPath(c[0], c[1]); got != c[2] {
			t.Errorf("%q in %q is %q, want %q", c[1], c[0], got, c[2])
		}
	}
}
