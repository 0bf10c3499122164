package debuginfo

import "github.com/pithwasm/pith/internal/wire"

// Line number opcodes and file entry contents (DWARF 5, section 7.22).
const (
	lnsAdvancePC   = 2
	lnsAdvanceLine = 3
	lnsSetFile     = 4
	lnsSetColumn   = 5
	lneEndSequence = 1
	lneSetAddress  = 2
	lnctPath       = 1
	lnctDirectory  = 2
)

// The parameters of special opcodes, which advance both the address and the line.
const (
	lineBase   = -3
	lineRange  = 10
	opcodeBase = 13
)

// lineWriter writes the line program of one unit. Code that has no file lies between sequences.
type lineWriter struct {
	program []byte
	files   []uint32          // strings; file n is files[n-1]
	numbers map[uint32]uint32 // by string

	inSequence bool
	at         uint32
	last       place
}

// file returns the unit's number for the file that a string names. No name gives the unit's own, since
// gdb crashes on a file whose name is empty.
func (w *lineWriter) file(name uint32) uint32 {
	n, ok := w.numbers[name]
	if !ok && name != 0 {
		w.files = append(w.files, name)
		n = uint32(len(w.files))
		w.numbers[name] = n
	}
	return n
}

// add says that the code from offset at on came from p.
func (w *lineWriter) add(at uint32, p place) {
	if p[colFile] == 0 {
		w.endSequence(at)
		return
	}
	b := w.program
	if !w.inSequence {
		b = le.AppendUint64(append(b, 0, 1+addressSize, lneSetAddress), address(at))
		w.inSequence, w.at, w.last = true, at, place{colLine: 1}
	} else if p == w.last {
		return
	}
	if p[colFile] != w.last[colFile] {
		b = wire.Append(append(b, lnsSetFile), w.file(p[colFile]))
	}
	if p[colColumn] != w.last[colColumn] {
		b = wire.Append(append(b, lnsSetColumn), p[colColumn])
	}
	lines, step := int64(p[colLine])-int64(w.last[colLine]), int64(at-w.at)
	if lines < lineBase || lines >= lineBase+lineRange {
		b, lines = appendSigned(append(b, lnsAdvanceLine), lines), 0
	}
	special := opcodeBase + lines - lineBase
	if special+step*lineRange > 0xff {
		b, step = wire.Append(append(b, lnsAdvancePC), uint64(step)), 0
	}
	w.program, w.at, w.last = append(b, byte(special+step*lineRange)), at, p
}

func (w *lineWriter) endSequence(at uint32) {
	if w.inSequence {
		w.program = append(wire.Append(append(w.program, lnsAdvancePC), at-w.at), 0, 1, lneEndSequence)
		w.inSequence = false
	}
}

// appendUnit appends the header and the program to .debug_line. Paths are kept whole, in the one
// directory, which is empty.
func (w *lineWriter) appendUnit(b []byte, strings []string) []byte {
	const noSegments, instructionSize, operationsPerInstruction, isStatement = 0, 1, 1, 1
	unit := len(b)
	b = append(le.AppendUint16(le.AppendUint32(b, 0), dwarfVersion), addressSize, noSegments)
	header := len(b)
	b = append(le.AppendUint32(b, 0), instructionSize, operationsPerInstruction, isStatement, 0x100+lineBase, lineRange, opcodeBase)
	b = append(b, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1) // the operands of each standard opcode
	b = append(b, 1, lnctPath, formString, 1, 0)
	b = wire.AppendCount(append(b, 2, lnctPath, formString, lnctDirectory, formData1), len(w.files)+1)
	b = append(appendCString(b, unitName), 0) // file 0 is the unit's own
	for _, name := range w.files {
		b = append(appendCString(b, strings[name]), 0)
	}
	putLength(b[header:])
	b = append(b, w.program...)
	putLength(b[unit:])
	return b
}

// appendSigned appends a signed LEB128 number.
func appendSigned(b []byte, v int64) []byte {
	for ; v < -0x40 || v >= 0x40; v >>= 7 {
		b = append(b, byte(v)|0x80)
	}
	return append(b, byte(v)&0x7f)
}
