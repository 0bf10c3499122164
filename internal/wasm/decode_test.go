package wasm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/testenv"
)

// The tests here need no assembler. Those in test/frontend use one, and the specification's scripts.

func leb(n int) string { return string(binary.AppendUvarint(nil, uint64(n))) }

func sized(contents string) string { return leb(len(contents)) + contents }

func vector(items ...string) string { return leb(len(items)) + strings.Join(items, "") }

func section(id SectionID, contents string) string { return string(rune(id)) + sized(contents) }

func custom(name, contents string) string { return section(SectionCustom, sized(name)+contents) }

const emptyFuncType = "\x60\x00\x00"

// oneFunc returns a module that has one function, of type () -> ().
func oneFunc(body string) string {
	return header + section(sectionType, vector(emptyFuncType)) + section(sectionFunction, vector("\x00")) +
		section(SectionCode, vector(sized(body)))
}

// sample has every kind of section, and instructions with most kinds of immediate.
var sample = header +
	section(sectionType, vector(emptyFuncType, "\x4e"+vector("\x50\x00\x5f\x01\x78\x01", "\x5e\x63\x01\x01"))) +
	section(sectionImport, vector(sized("env")+sized("f")+"\x00\x00")) +
	section(sectionFunction, vector("\x00")) +
	section(sectionTable, vector("\x70\x01\x01\x02")) +
	section(sectionMemory, vector("\x00\x01")) +
	section(sectionTag, vector("\x00\x00")) +
	section(sectionGlobal, vector("\x7f\x01\x41\x01\x0b")) +
	section(sectionExport, vector(sized("g")+"\x00\x01")) +
	section(sectionStart, "\x01") +
	section(sectionElement, vector("\x00\x41\x00\x0b"+vector("\x01"))) +
	section(sectionDataCount, "\x01") +
	section(SectionCode, vector(sized(vector("\x02\x7f")+
		"\x02\x40\x1f\x40\x01\x00\x00\x00"+ // block try_table (catch 0 0)
		"\x20\x00\x28\x02\x08\x11\x00\x00"+ // local.get 0 i32.load offset=8 call_indirect
		"\xfb\x01\x01\xfb\x04\x01\x00"+ // struct.new_default 1 struct.get_u 1 0
		"\xfd\x0f\xfd\x15\x0f\x0e\x01\x00\x01"+ // i8x16.splat i8x16.extract_lane_s 15 br_table 0 1
		"\x0b\x0b\x0b"))) +
	section(sectionData, vector("\x00\x41\x00\x0b"+sized("hi")))

func check(file string) error {
	m, err := Decode([]byte(file))
	if err == nil {
		_, err = m.ValidateBodies()
	}
	return err
}

func TestErrors(t *testing.T) {
	names := custom("name", section(1, vector("\x00"+sized("main\n"))))
	for _, c := range []struct{ file, want string }{
		{"", "the file is empty"},
		{"\x00as", "cut off inside its header"},
		{"(module)", "text format"},
		{"\ufeff\r\n;; A comment\r\n(module)", "text format"},
		{"\x00asm\x0d\x00\x01\x00", "a WebAssembly component"},
		{"\x00asm\x02\x00\x00\x00", "unknown binary version 2"},
		{"\x7fELF\x02\x01\x01\x00", "Pith image"},
		{"\x1b[2J", `it begins with "\x1b[2J"`},
		{header + "\x0a\x90", "offset 0x8: the file is cut off at the start of its code section"},
		{header + "\x01\x04\x01\x60", "the file is cut off: its type section has 2 of 4 bytes"},
		{header + section(sectionType, "\xff\xff\xff\xff\x0f"), "4294967295 types in 0 bytes"},
		{header + section(sectionType, vector("\x5d\x00")), "non-function type 0"},
		{oneFunc("\x00\xe0\x00\x0b"), "non-continuation type 0"},
		{oneFunc("\x00\x01"), "offset 0x18, in function 0: unexpected end"},
		{oneFunc("\x00\x0b\x01"), "instructions remain after the end"},
		{oneFunc("\x00\xfd\x9a\x01\x0b"), "offset 0x17, in function 0: illegal opcode 0xfd 0x9a"},
		{oneFunc("\x00\x02\x40\x19\x0b\x0b"), "catch_all: not allowed in this kind of block"},
		{oneFunc("\x00\x18\x00"), "delegate: not allowed in this kind of block"},
		{
			oneFunc("\x00\x42\x00\x45\x0b") + names,
			`invalid module at offset 0x19, in function 0 "main\n": i32.eqz: type mismatch: expected i32, found i64`,
		},
	} {
		if err := check(c.file); !errors.As(err, new(*Error)) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.file, err, c.want)
		}
	}
}

func TestEveryCutIsNoticed(t *testing.T) {
	if err := check(sample); err != nil {
		t.Fatal(err)
	}
	m, _ := Decode([]byte(sample))
	// What ends before the first function is declared, between sections, is a module in its own right.
	whole := []int{len(header), m.Sections[0].end(), m.Sections[1].end()}
	for n := 1; n < len(sample); n++ {
		err := check(sample[:n])
		if noticed := err != nil && strings.Contains(err.Error(), "cut off"); noticed == slices.Contains(whole, n) {
			t.Errorf("after %d bytes: got %v", n, err)
		}
	}
}

func TestValidatingDoesNotAllocate(t *testing.T) {
	m, err := Decode([]byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	v, s := NewValidator(m, nil), new(Summary)
	allocs := testing.AllocsPerRun(10, func() {
		err = v.Validate(1, s)
		m.BlockSignature(BlockType{Result: ExternRef})
	})
	if allocs != 0 || err != nil {
		t.Errorf("got %v allocations and error %v", allocs, err)
	}
}

func TestCustomSections(t *testing.T) {
	file := []byte(header + custom("a", "first") + sample[len(header):] + custom("", "") + custom("a", "second"))
	m, err := Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	if s, ok := m.Custom("a"); !ok || string(s.Contents) != "first" || !bytes.HasPrefix(file[s.Offset:], s.Contents) {
		t.Errorf("got %+v", s)
	}
	if s, ok := m.Custom("b"); ok {
		t.Errorf("got %+v, which is not there", s)
	}
	if stripped, err := StripCustom(file); string(stripped) != sample || err != nil {
		t.Errorf("got %q and error %v", stripped, err)
	}
}

func TestDamagedNamesLoseOnlyThemselves(t *testing.T) {
	funcs := vector("\x07"+sized("seven"), "\x02"+sized("two"), "\x08"+sized("\xff"), "\x09"+sized("nine"))
	m, err := Decode([]byte(header + custom("name", section(1, funcs)+section(99, "?")+section(7, vector("\x00"+sized("sp")))+"\x09\x7f")))
	if err != nil {
		t.Fatal(err)
	}
	if n := m.Names(); !slices.Equal(n.Funcs, NameMap{{2, "two"}, {7, "seven"}}) || n.Globals.Name(0) != "sp" {
		t.Errorf("got %+v", n)
	}
}

func FuzzValidate(f *testing.F) {
	f.Add([]byte(sample + custom("name", section(2, vector("\x01"+vector("\x00"+sized("i")))))))
	f.Add([]byte(oneFunc("\x01\x01\x64\x00\x06\x40\x06\x40\x18\x00\x19\x09\x00\x0b\x0b")))
	f.Fuzz(func(t *testing.T, file []byte) {
		testenv.Guard(t, len(file))
		m, err := Decode(file)
		if err == nil {
			m.Names()
			_, err = m.ValidateBodies()
		}
		if err != nil {
			if e := new(Error); !errors.As(err, &e) || int(e.Offset) > len(file) {
				t.Fatalf("an error without an offset in the file: %v", err)
			}
			return
		}
		stripped, err := StripCustom(file)
		if err := errors.Join(err, check(string(stripped))); err != nil {
			t.Fatalf("invalid once stripped: %v", err)
		}
	})
}
