package source

import (
	"bytes"
	"fmt"
	"math"
	"path"
	"strings"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// lineProgram is one unit's part of .debug_line (DWARF 5, section 6.2). The LineReader of
// debug/dwarf will not do for a module: it allocates as much as a version 5 header asks for, which
// ends the process, and it misplaces that version's relative directories and absolute names.
type lineProgram struct {
	sections map[string][]byte
	offset   uint64
	r        wire.Reader
	budget   *budget

	offsetSize   uint64
	minLength    uint64
	lineBase     int8
	lineRange    uint8
	opcodeBase   uint8
	operandCount []byte   // of each standard opcode, from 1
	paths        []string // by file number
}

func newLineProgram(sections map[string][]byte, offset uint64, compDir string, b *budget) (*lineProgram, error) {
	p := &lineProgram{sections: sections, offset: offset, budget: b}
	section := wire.NewReader(sections[".debug_line"])
	section.Take(offset)
	p.r, p.offsetSize = readUnitContents(&section)
	b.spend(fieldCost * len(p.r.Rest())) // each byte may be a row
	version := fixed(&p.r, 2)
	if version >= 5 {
		p.r.Take(2) // the sizes of an address and a segment selector
	}
	header := wire.NewReader(p.r.Take(fixed(&p.r, p.offsetSize)))
	p.minLength = fixed(&header, 1)
	if version >= 4 {
		header.Take(1) // operations per instruction
	}
	header.Take(1) // default_is_stmt
	p.lineBase, p.lineRange, p.opcodeBase = int8(fixed(&header, 1)), uint8(fixed(&header, 1)), uint8(fixed(&header, 1))
	p.operandCount = header.Take(uint64(p.opcodeBase) - 1)
	if version >= 5 {
		p.readPaths(&header, compDir)
	} else {
		p.readOldPaths(&header, compDir)
	}
	if header.Failed() || p.r.Failed() || version < 2 || version > 5 || p.lineRange == 0 {
		return nil, p.malformed()
	}
	return p, nil
}

func (p *lineProgram) malformed() error {
	return fmt.Errorf("malformed line table at offset %#x of .debug_line", p.offset)
}

func (p *lineProgram) readOldPaths(r *wire.Reader, compDir string) {
	dirs := []string{compDir}
	for dir := cString(r); dir != ""; dir = cString(r) {
		dirs = append(dirs, p.join(compDir, dir))
	}
	p.paths = []string{""}
	for name := cString(r); name != ""; name = cString(r) {
		p.paths = append(p.paths, p.join(dirs[r.Below(uint64(len(dirs)))], name))
		r.Uint64() // time
		r.Uint64() // size
	}
}

func (p *lineProgram) readPaths(r *wire.Reader, compDir string) {
	var dirs []string
	p.readEntries(r, func(dir string, _ uint64) {
		if len(dirs) > 0 { // the first is compDir itself
			dir = p.join(compDir, dir)
		}
		dirs = append(dirs, dir)
	})
	p.readEntries(r, func(name string, dir uint64) {
		if dir >= uint64(len(dirs)) {
			r.Fail()
			return
		}
		p.paths = append(p.paths, p.join(dirs[dir], name))
	})
}

func (p *lineProgram) join(dir, name string) string {
	p.budget.spend(len(dir) + len(name))
	return joinPath(dir, name)
}

// readEntries reads a version 5 list of directories or files, which describes its own fields.
func (p *lineProgram) readEntries(r *wire.Reader, add func(name string, dir uint64)) {
	const contentPath, contentDirectory = 1, 2
	fields := make([]struct{ content, form uint64 }, fixed(r, 1))
	for i := range fields {
		fields[i].content, fields[i].form = r.Uint64(), r.Uint64()
	}
	for range r.Count() {
		p.budget.spend(len(fields))
		var name string
		var dir uint64
		for _, field := range fields {
			switch text, number := p.readForm(r, field.form); field.content {
			case contentPath:
				name = text
			case contentDirectory:
				dir = number
			}
		}
		add(name, dir)
	}
}

// The forms that a line table's header can use, and the one whose value is in an abbreviation.
const (
	formData2    = 0x05
	formData4    = 0x06
	formData8    = 0x07
	formString   = 0x08
	formBlock    = 0x09
	formData1    = 0x0b
	formStrp     = 0x0e
	formUdata    = 0x0f
	formData16   = 0x1e
	formLineStrp = 0x1f

	formImplicitConst = 0x21
)

var formSizes = [...]uint64{formData1: 1, formData2: 2, formData4: 4, formData8: 8, formData16: 16}

func (p *lineProgram) readForm(r *wire.Reader, form uint64) (text string, number uint64) {
	switch form {
	case formString:
		text = cString(r)
	case formStrp:
		text = p.readStringIn(r, ".debug_str")
	case formLineStrp:
		text = p.readStringIn(r, ".debug_line_str")
	case formUdata:
		number = r.Uint64()
	case formData1, formData2, formData4, formData8, formData16:
		number = fixed(r, formSizes[form])
	case formBlock:
		r.Bytes()
	default:
		r.Fail()
	}
	return text, number
}

// readStringIn reads an offset, and returns the string at that offset of a section.
func (p *lineProgram) readStringIn(r *wire.Reader, section string) string {
	contents := wire.NewReader(p.sections[section])
	contents.Take(fixed(r, p.offsetSize))
	text := cString(&contents)
	p.budget.spend(len(text))
	if contents.Failed() {
		r.Fail()
	}
	return text
}

// The opcodes that affect addresses and positions.
const (
	lineExtended       = 0
	lineCopy           = 1
	lineAdvancePC      = 2
	lineAdvanceLine    = 3
	lineSetFile        = 4
	lineSetColumn      = 5
	lineConstAddPC     = 8
	lineFixedAdvancePC = 9

	lineEndSequence = 1 // extended
	lineSetAddress  = 2 // extended
)

// run runs the program, and calls add with the rows of each sequence, which it then reuses, and
// the address after them. It drops a sequence whose addresses go backwards or past 32 bits.
func (p *lineProgram) run(files []pathID, add func(rows []row, end uint64)) error {
	var rows []row
	r, address, file, line, column, dropped := &p.r, uint64(0), uint64(1), uint32(1), uint32(0), false
	emit := func() {
		next := row{wasm.CodeOffset(address), position{line: line, column: column}}
		if file < uint64(len(files)) {
			next.path = files[file]
		}
		dropped = dropped || address > math.MaxUint32 || len(rows) > 0 && next.start < rows[len(rows)-1].start
		rows = append(rows, next)
	}
	for r.More() {
		switch op := r.Take(1)[0]; {
		case op >= p.opcodeBase:
			address += uint64((op-p.opcodeBase)/p.lineRange) * p.minLength
			line += uint32(p.lineBase) + uint32((op-p.opcodeBase)%p.lineRange)
			emit()
		case op == lineExtended:
			operands := wire.NewReader(r.Bytes())
			switch fixed(&operands, 1) {
			case lineEndSequence:
				if !dropped {
					add(rows, address)
				}
				rows, address, file, line, column, dropped = rows[:0], 0, 1, 1, 0, false
			case lineSetAddress:
				address = fixed(&operands, uint64(len(operands.Rest())))
			}
		case op == lineCopy:
			emit()
		case op == lineAdvancePC:
			address += r.Uint64() * p.minLength
		case op == lineAdvanceLine:
			line += uint32(signed(r))
		case op == lineSetFile:
			file = r.Uint64()
		case op == lineSetColumn:
			column = uint32(r.Uint64())
		case op == lineConstAddPC:
			address += uint64((255-p.opcodeBase)/p.lineRange) * p.minLength
		case op == lineFixedAdvancePC:
			address += fixed(r, 2)
		default:
			for range p.operandCount[op-1] {
				r.Uint64()
			}
		}
	}
	if r.Failed() {
		return p.malformed()
	}
	return nil
}

// readUnitContents reads a unit of either section, whose length also tells the size of its offsets.
func readUnitContents(r *wire.Reader) (contents wire.Reader, offsetSize uint64) {
	length, offsetSize := fixed(r, 4), uint64(4)
	if length == math.MaxUint32 {
		length, offsetSize = fixed(r, 8), 8
	}
	return wire.NewReader(r.Take(length)), offsetSize
}

// fixed reads a little-endian number of size bytes.
func fixed(r *wire.Reader, size uint64) (n uint64) {
	for i, b := range r.Take(size) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

// signed reads a signed LEB128 number of up to 63 bits.
func signed(r *wire.Reader) int64 {
	before := len(r.Rest())
	n := r.Uint64()
	unused := max(64-7*(before-len(r.Rest())), 0)
	return int64(n<<unused) >> unused
}

func cString(r *wire.Reader) string {
	n := bytes.IndexByte(r.Rest(), 0)
	if n < 0 {
		r.Fail()
		return ""
	}
	return string(r.Take(uint64(n) + 1)[:n])
}

// joinPath resolves name against dir. Either may come from a system other than this one, or be a
// URL, as in the libraries of wasi-sdk.
func joinPath(dir, name string) string {
	isWindows := func(p string) bool { return len(p) > 1 && (p[1] == ':' || p[:2] == `\\`) }
	switch {
	case dir == "" || isWindows(name) || path.IsAbs(name) || strings.Contains(name, "://"):
		return name
	case isWindows(dir):
		return dir + `\` + name
	case strings.Contains(dir, "://"): // path.Join would drop a slash of the URL
		return dir + "/" + name
	}
	return path.Join(dir, name)
}
