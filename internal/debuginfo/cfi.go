package debuginfo

import (
	"bytes"

	"github.com/pithwasm/pith/internal/abi"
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

const (
	wordSize = 8
	// frameWords is the distance from the frame pointer up to the caller's stack pointer.
	frameWords = 2
)

// cfiWriter writes .debug_frame: two common entries, which describe a function's first
// instruction, then an entry for each function and stub.
type cfiWriter struct {
	*abi.Processor
	data []byte
	at   uint32 // in the current function

	// The caller of an entry from the host, or of a fiber's base, is on another stack. gdb follows a chain
	// of frames to a lower address only across a frame that is marked as a signal's.
	ordinary, signal commonEntry
}

// commonEntry is an offset in .debug_frame.
type commonEntry uint32

func newCFIWriter(p *abi.Processor) *cfiWriter {
	w := &cfiWriter{Processor: p}
	w.ordinary, w.signal = w.addCommonEntry(""), w.addCommonEntry("S")
	return w
}

func (w *cfiWriter) addCommonEntry(augmentation string) commonEntry {
	const id, version, codeAlignment, minusWordSize = 0xffffffff, 1, 1, 0x80 - wordSize
	entry := len(w.data)
	w.data = appendCString(append(le.AppendUint32(le.AppendUint32(w.data, 0), id), version), augmentation)
	w.emit(codeAlignment, minusWordSize, w.DWARF.ReturnAddress)
	w.atEntry()
	if w.CallPushes {
		w.emit(cfaOffset|w.DWARF.ReturnAddress, 1)
	}
	w.endEntry(entry)
	return commonEntry(entry)
}

// atEntry says where the caller's stack pointer is while there is no frame.
func (w *cfiWriter) atEntry() {
	var pushed byte
	if w.CallPushes {
		pushed = wordSize
	}
	w.emit(cfaDefCFA, w.DWARF.SP, pushed)
}

// recordPushed says where the frame record is, and recordPopped that it has gone.
func (w *cfiWriter) recordPushed() {
	w.emit(cfaOffset|w.DWARF.FP, frameWords)
	if !w.CallPushes {
		w.emit(cfaOffset|w.DWARF.ReturnAddress, 1)
	}
}

func (w *cfiWriter) recordPopped() {
	w.emit(cfaRestore | w.DWARF.FP)
	if !w.CallPushes {
		w.emit(cfaRestore | w.DWARF.ReturnAddress)
	}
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
	code = code[s.Start:][:s.Size]
	entry := w.beginEntry(common, s.Start, s.Size)
	if bytes.HasPrefix(code, []byte(w.FrameSetup)) {
		w.setUpFrame()
	} else { // It is entered with its frame made.
		w.emit(cfaDefCFA, w.DWARF.FP, frameWords*wordSize)
		w.recordPushed()
	}
	var steps []frametable.UnwindStep
	for _, exit := range w.Exits(code) {
		steps = append(steps,
			frametable.UnwindStep{At: exit.Start, Op: frametable.FrameLeft}, frametable.UnwindStep{At: exit.End, Op: frametable.FrameResumed})
	}
	w.addSteps(s.Size, steps)
	w.endEntry(entry)
}

// UnwindBytes returns the size of f's entry in the debug file's call frame information.
func (l *Layout) UnwindBytes(f *frametable.Function) int {
	w := cfiWriter{Processor: l.Target.Processor()}
	w.addFrame(w.ordinary, 0, f.Size, f.Unwind)
	return len(w.data)
}

func (w *cfiWriter) addFrame(common commonEntry, start, size uint32, steps []frametable.UnwindStep) {
	entry := w.beginEntry(common, start, size)
	w.setUpFrame()
	w.addSteps(size, steps)
	w.endEntry(entry)
}

func (w *cfiWriter) setUpFrame() {
	w.advance(w.PushSize)
	w.emit(cfaDefCFAOffset, frameWords*wordSize)
	w.recordPushed()
	w.advance(uint32(len(w.FrameSetup)))
	w.emit(cfaDefCFARegister, w.DWARF.FP)
}

func (w *cfiWriter) addSteps(size uint32, steps []frametable.UnwindStep) {
	var saved [cfaOperandMask + 1]bool // at any time
	for _, s := range steps {
		if s.At >= size {
			break
		}
		w.advance(s.At)
		switch register := w.DWARF.General[int(s.Register)%len(w.DWARF.General)]; s.Op {
		case frametable.Saved:
			w.data = wire.Append(append(w.data, cfaOffset|register), uint32(frameWords-s.Offset/wordSize))
			saved[register] = true
		case frametable.Unsaved:
			w.emit(cfaRestore | register)
		case frametable.FrameLeft:
			w.emit(cfaRememberState)
			w.atEntry()
			w.recordPopped()
			for register, isSaved := range saved {
				if isSaved {
					w.emit(cfaRestore | byte(register))
				}
			}
		case frametable.FrameResumed:
			w.emit(cfaRestoreState)
		case frametable.FrameCovered:
			address := []byte{opBreg0 + w.DWARF.FP, 0, opDeref, opPlusUconst, frameWords * wordSize}
			w.emit(cfaDefCFAExpression, byte(len(address)))
			w.emit(address...)
			// Only for the first byte: the last stands for a return address, whose frame is as usual.
			w.advance(s.At + 1)
			w.emit(cfaDefCFA, w.DWARF.FP, frameWords*wordSize)
		}
	}
}
