package debuginfo

import (
	"bytes"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wire"
)

// Call frame instructions (DWARF 5, section 7.24). The first three hold an operand in their low bits.
const (
	cfaAdvanceLoc       = 0x40
	cfaOffset           = 0x80
	cfaRestore          = 0xc0
	cfaNop              = 0x00
	cfaAdvanceLoc4      = 0x04
	cfaRememberState    = 0x0a
	cfaRestoreState     = 0x0b
	cfaDefCFA           = 0x0c
	cfaDefCFARegister   = 0x0d
	cfaDefCFAOffset     = 0x0e
	cfaDefCFAExpression = 0x0f

	cfaOperandMask = 0x3f
)

// Operations of expressions (DWARF 5, section 7.7.1).
const (
	opDeref      = 0x06
	opPlusUconst = 0x23
	opBreg0      = 0x70
)

// DWARF's numbers for registers (System V x86-64 ABI, "DWARF Register Number Mapping").
const (
	dwarfRBP           = 6
	dwarfRSP           = 7
	dwarfReturnAddress = 16
)

// dwarfRegisters is indexed by a register's number in instructions.
var dwarfRegisters = [16]byte{0, 2, 1, 3, dwarfRSP, dwarfRBP, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15}

const (
	wordSize = 8
	// frameWords is the distance from the frame pointer up to the caller's stack pointer.
	frameWords = 2
	// pushSize is the length of the first instruction of x86.FrameSetup.
	pushSize = 1
)

// cfiWriter writes .debug_frame: two common entries, which describe a function's first
// instruction, then an entry for each function and stub.
type cfiWriter struct {
	data []byte
	at   uint32 // in the current function

	// The caller of an entry from the host, or of a fiber's base, is on another stack. gdb follows a chain
	// of frames to a lower address only across a frame that is marked as a signal's.
	ordinary, signal commonEntry
}

// commonEntry is an offset in .debug_frame.
type commonEntry uint32

func newCFIWriter() *cfiWriter {
	w := &cfiWriter{}
	w.ordinary, w.signal = w.addCommonEntry(""), w.addCommonEntry("S")
	return w
}

func (w *cfiWriter) addCommonEntry(augmentation string) commonEntry {
	const id, version, codeAlignment, minusWordSize = 0xffffffff, 1, 1, 0x80 - wordSize
	entry := len(w.data)
	w.data = appendCString(append(le.AppendUint32(le.AppendUint32(w.data, 0), id), version), augmentation)
	w.emit(codeAlignment, minusWordSize, dwarfReturnAddress)
	w.emit(cfaDefCFA, dwarfRSP, wordSize, cfaOffset|dwarfReturnAddress, 1)
	w.endEntry(entry)
	return commonEntry(entry)
}

func (w *cfiWriter) emit(b ...byte) {
	w.data = append(w.data, b...)
}

func (w *cfiWriter) beginEntry(common commonEntry, start, size uint32) int {
	entry := len(w.data)
	w.data = le.AppendUint32(le.AppendUint32(w.data, 0), uint32(common))
	w.data = le.AppendUint64(le.AppendUint64(w.data, address(start)), uint64(size))
	w.at = 0
	return entry
}

func (w *cfiWriter) endEntry(entry int) {
	for len(w.data)%wordSize != 0 {
		w.emit(cfaNop)
	}
	putLength(w.data[entry:])
}

func (w *cfiWriter) advance(to uint32) {
	if step := to - w.at; step > cfaOperandMask {
		w.data = le.AppendUint32(append(w.data, cfaAdvanceLoc4), step)
	} else if step > 0 {
		w.emit(cfaAdvanceLoc | byte(step))
	}
	w.at = to
}

func (w *cfiWriter) addStub(s Stub, code []byte, startsStack bool) {
	if s.Kind == abi.Fragment || s.Kind == abi.LeafStub {
		w.endEntry(w.beginEntry(w.ordinary, s.Start, s.Size))
		return
	}
	common := w.ordinary
	if startsStack {
		common = w.signal
	}
	if code = code[s.Start:][:s.Size]; !bytes.HasPrefix(code, []byte(x86.FrameSetup)) {
		entry := w.beginEntry(common, s.Start, s.Size) // It is entered with its frame made.
		w.emit(cfaDefCFA, dwarfRBP, frameWords*wordSize, cfaOffset|dwarfRBP, frameWords)
		w.endEntry(entry)
		return
	}
	var steps []frametable.UnwindStep
	if bytes.HasSuffix(code, []byte(x86.Return)) {
		steps = append(steps, frametable.UnwindStep{At: s.Size - uint32(len(x86.Return)), Op: frametable.FrameLeft})
	}
	w.addFrame(common, s.Start, s.Size, steps)
}

// UnwindBytes returns the size of f's entry in the debug file's call frame information.
func UnwindBytes(f *frametable.Function) int {
	var w cfiWriter
	w.addFrame(w.ordinary, 0, f.Size, f.Unwind)
	return len(w.data)
}

func (w *cfiWriter) addFrame(common commonEntry, start, size uint32, steps []frametable.UnwindStep) {
	entry := w.beginEntry(common, start, size)
	w.advance(pushSize)
	w.emit(cfaDefCFAOffset, frameWords*wordSize, cfaOffset|dwarfRBP, frameWords)
	w.advance(uint32(len(x86.FrameSetup)))
	w.emit(cfaDefCFARegister, dwarfRBP)

	var saved [len(dwarfRegisters)]bool // at any time
	for _, s := range steps {
		if s.At >= size {
			break
		}
		w.advance(s.At)
		switch register := dwarfRegisters[int(s.Register)%len(dwarfRegisters)]; s.Op {
		case frametable.Saved:
			w.data = wire.Append(append(w.data, cfaOffset|register), uint32(frameWords-s.Offset/wordSize))
			saved[register] = true
		case frametable.Unsaved:
			w.emit(cfaRestore | register)
		case frametable.FrameLeft:
			w.emit(cfaRememberState, cfaDefCFA, dwarfRSP, wordSize, cfaRestore|dwarfRBP)
			for register, isSaved := range saved {
				if isSaved {
					w.emit(cfaRestore | byte(register))
				}
			}
		case frametable.FrameResumed:
			w.emit(cfaRestoreState)
		case frametable.FrameCovered:
			address := []byte{opBreg0 + dwarfRBP, 0, opDeref, opPlusUconst, frameWords * wordSize}
			w.emit(cfaDefCFAExpression, byte(len(address)))
			w.emit(address...)
			// Only for the first byte: the last stands for a return address, whose frame is as usual.
			w.advance(s.At + 1)
			w.emit(cfaDefCFA, dwarfRBP, frameWords*wordSize)
		}
	}
	w.endEntry(entry)
}
