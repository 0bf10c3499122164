package vm

import (
	"bytes"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/native"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/traces"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/trace"
)

// recording says what the frames of a module's functions hold, as its features give it.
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
func (m *Module) callerRecord(fp uint64, raised bool) record {
	if !m.recording.on {
		return record{}
	}
	return m.readRecord(fp, m.recording.standard, m.recording.ip || m.recording.trapIP && raised)
}

// lacksRecord reports whether the call that ends at offset is made before its function has a record.
// The last function may end in a call that never returns, and the constants that follow are no mark.
func (m *Module) lacksRecord(offset uint32) bool {
	return m.recording.on && bytes.HasPrefix(m.code[offset+1:m.program.ConstantsStart], []byte(native.Marks.Prologue))
}

// stoppedRecord reads the frame of a function that a signal has stopped, given its caller's frame
// pointer. It reports false if the function records, but is before its push or after its pop.
func (m *Module) stoppedRecord(r *native.Registers, offset uint32, callerFP uint64, kind frametable.SpanKind) (record, bool) {
	if !m.recording.on {
		return record{}, true
	}
	sp, fp := r.Frame(m.code[offset:], readStack)
	if fp == callerFP || fp-sp < abi.TinyRecordSize {
		return record{}, false
	}
	// Anywhere but at a trap, the offset is that of a site that the function has left behind.
	rec := m.readRecord(fp, m.recording.standard && fp-sp >= abi.StandardHeaderSize, m.recording.trapIP && kind == frametable.Trap)
	return rec, !m.recording.funcIdx || rec.function != 0
}

func recordField(fp uint64, offset int64) uint32 {
	return *at[uint32](fp + uint64(offset))
}

func (m *Module) readRecord(fp uint64, withValues, withOffset bool) (rec record) {
	if m.recording.funcIdx {
		rec.function = recordField(fp, abi.RecordFunc)
	}
	if withOffset {
		rec.offset = wasm.CodeOffset(recordField(fp, abi.RecordOffset))
	}
	if withValues {
		rec.shape, rec.values = m.readValues(recordField(fp, abi.RecordShape), fp-abi.StandardHeaderSize)
	}
	return rec
}

func (m *Module) readValues(number uint32, top uint64) (*image.Shape, string) {
	if number == 0 {
		return nil, ""
	}
	shape := &m.program.Recording.Shapes[number-1]
	size := uint64(shape.Size())
	return shape, string(sys.Bytes(top-size, size))
}

// addImportRecord gives a host function's frame the arguments that its caller, the second frame, has
// recorded at fp. A call through a table has none.
func (s *Segment) addImportRecord(fp uint64) {
	caller := s.Frame(1)
	m := caller.Module
	if s.imported == nil || m == nil || !m.recording.standard {
		return
	}
	shape, values := m.readValues(recordField(fp, abi.RecordImportShape), fp-abi.StandardHeaderSize-uint64(len(caller.record.values)))
	// After a tail call, the host function is not the one that the caller called.
	if shape != nil && shape.Import != 0 && s.imported == &m.program.Imports[shape.Import-1] {
		s.records = append(s.records[:0], record{shape: shape, values: values}, caller.record)
	}
}

// describeRecord is Describe for a recorded frame, and uses no frame table.
func (f Frame) describeRecord(raw trace.Frame) []trace.Frame {
	rec, resolver := &f.record, f.Module.resolver.Load()
	raw.Values = rec.valuesText()
	call := resolver.Describe(rec.call())
	if call.HasFunc && rec.shape != nil {
		call.Locals = resolver.Locals(call.Func)
	}
	return traces.Expand(raw, []debuginfo.Frame{call})
}

func (rec *record) call() frametable.Frame {
	return frametable.Frame{Func: wasm.FuncIndex(rec.function - 1), HasFunc: rec.function != 0, Offset: rec.offset, HasOffset: rec.offset != 0}
}

func (rec *record) valuesText() string {
	if rec.shape == nil {
		return ""
	}
	values := rec.decodeValues()
	return traces.FormatValues(values[:rec.shape.Args], values[rec.shape.Args:])
}

func (rec *record) decodeValues() []traces.Value {
	if rec.shape == nil {
		return nil
	}
	values, rest := make([]traces.Value, len(rec.shape.Values)), rec.values
	for i, kind := range rec.shape.Values {
		start := len(rest) - int(image.RecordedSize(kind))
		values[i].Kind = kind
		copy(values[i].Bytes[:], rest[start:])
		rest = rest[:start]
	}
	return values
}

// addRecording provides what recorded frames use.
func (b *builder) addRecording() error {
	s, r := b.store, &b.program.Recording
	if b.program.Has(image.FeatureBoundsChecks) && s.fibers == nil {
		if err := s.ensureStack(); err != nil {
			return err
		}
		s.m.fibers.Limit = abi.GuardedLimit(s.stack.bottom)
	}
	if r.CountersSlot != image.NoSlot {
		b.counters = newCounters(r.CountedFuncs)
		b.set(r.CountersSlot, addressOf(b.counters.table))
		s.counters = append(s.counters, b.counters)
	}
	return nil
}
