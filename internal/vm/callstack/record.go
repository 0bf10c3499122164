package callstack

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/native"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/traces/values"
	"github.com/pithwasm/pith/internal/wasm"
)

// recording says what the frames of an image's functions hold, as its features give it.
type recording struct {
	on, standard, funcIdx, ip, trapIP bool
}

func recordingOf(p *image.Program) recording {
	return recording{
		p.RecordsFrames(), p.Has(image.FeatureStandardFrames),
		p.Has(image.FeatureRecordFuncIdx), p.Has(image.FeatureRecordIP), p.Has(image.FeatureRecordTrapIP),
	}
}

// record is a copy of what a recorded frame held. It has only what is known to be current.
type record struct {
	// function is as abi.RecordFunc, and offset is zero if there is none.
	function uint32
	offset   wasm.CodeOffset
	shape    *image.Shape
	// values has the bytes of the shape's values, the first one last.
	values string
}

// WithoutValues returns a frame that is the same for all calls that are at this place.
func (f Frame) WithoutValues() Frame {
	f.record.shape, f.record.values = nil, ""
	return f
}

// callerRecord reads the frame at fp, which waits for a call. If raised is set, the call stands for
// an instruction that the runtime or a stub carries out, and that has trapped or may yet.
func (c *Code) callerRecord(fp uint64, raised bool) record {
	if !c.recording.on {
		return record{}
	}
	return c.readRecord(fp, c.recording.standard, c.recording.ip || c.recording.trapIP && raised)
}

// checkRecord reads the frame at fp, which is at a trap or a poll.
func (c *Code) checkRecord(fp uint64, kind frametable.SpanKind) record {
	if !c.recording.on {
		return record{}
	}
	return c.readRecord(fp, c.recording.standard, c.recording.trapIP && kind == frametable.Trap)
}

// stoppedRecord reads the frame of a function that a signal has stopped, given its caller's frame
// pointer. It reports false if the function records, but is before its push or after its pop.
func (c *Code) stoppedRecord(r *native.Registers, offset uint32, callerFP uint64, kind frametable.SpanKind) (record, bool) {
	if !c.recording.on {
		return record{}, true
	}
	sp, fp := r.Frame(c.At(offset), readStack)
	if fp == callerFP || fp-sp < abi.TinyRecordSize {
		return record{}, false
	}
	// Anywhere but at a trap, the offset is that of a site that the function has left behind.
	rec := c.readRecord(fp, c.recording.standard && fp-sp >= abi.StandardHeaderSize, c.recording.trapIP && kind == frametable.Trap)
	return rec, !c.recording.funcIdx || rec.function != 0
}

func recordField(fp uint64, offset int64) uint32 {
	return *sys.At[uint32](fp + uint64(offset))
}

func (c *Code) readRecord(fp uint64, withValues, withOffset bool) (rec record) {
	if c.recording.funcIdx {
		rec.function = recordField(fp, abi.RecordFunc)
	}
	if withOffset {
		rec.offset = wasm.CodeOffset(recordField(fp, abi.RecordOffset))
	}
	if withValues {
		rec.shape, rec.values = c.readValues(recordField(fp, abi.RecordShape), fp-abi.StandardHeaderSize)
	}
	return rec
}

func (c *Code) readValues(number uint32, top uint64) (*image.Shape, string) {
	if number == 0 {
		return nil, ""
	}
	shape := &c.Image.Program.Recording.Shapes[number-1]
	size := uint64(shape.Size())
	return shape, string(sys.Bytes(top-size, size))
}

// addImportRecord gives a host function's frame the arguments that its caller, the second frame, has
// recorded at fp. A call through a table has none.
func (s *Segment) addImportRecord(fp uint64) {
	caller := s.Frame(1)
	c := caller.Code
	if s.imported == nil || c == nil || !c.recording.standard {
		return
	}
	shape, bytes := c.readValues(recordField(fp, abi.RecordImportShape), fp-abi.StandardHeaderSize-uint64(len(caller.record.values)))
	// After a tail call, the host function is not the one that the caller called.
	if shape != nil && shape.Import != 0 && s.imported == &c.Image.Program.Imports[shape.Import-1] {
		s.records = append(s.records[:0], record{shape: shape, values: bytes}, caller.record)
	}
}

func (rec *record) call() frametable.Frame {
	return frametable.Frame{Func: wasm.FuncIndex(rec.function - 1), HasFunc: rec.function != 0, Offset: rec.offset, HasOffset: rec.offset != 0}
}

func (rec *record) valuesText() string {
	if rec.shape == nil {
		return ""
	}
	list := rec.decodeValues()
	return values.Format(list[:rec.shape.Args], list[rec.shape.Args:])
}

// Values returns the arguments and the locals that the frame has recorded.
func (f Frame) Values() []values.Value { return f.record.decodeValues() }

func (rec *record) decodeValues() []values.Value {
	if rec.shape == nil {
		return nil
	}
	list, rest := make([]values.Value, len(rec.shape.Values)), rec.values
	for i, kind := range rec.shape.Values {
		start := len(rest) - int(image.RecordedSize(kind))
		list[i].Kind = kind
		copy(list[i].Bytes[:], rest[start:])
		rest = rest[:start]
	}
	return list
}
