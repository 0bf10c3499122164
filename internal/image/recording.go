package image

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// The features of an image with recorded frames. It has one of the first two, which say who writes
// a record, one of the next two, which say how it is laid out, and any of the others.
const (
	FeaturePerFunction    Feature = "per-function-frames"
	FeaturePerCall        Feature = "per-call-frames"
	FeatureTinyFrames     Feature = "tiny-frames"
	FeatureStandardFrames Feature = "standard-frames"
	FeatureRecordFuncIdx  Feature = "record-func-idx"
	FeatureRecordIP       Feature = "record-ip"
	FeatureRecordTrapIP   Feature = "record-trap-ip"
	FeatureBoundsChecks   Feature = "record-bounds-checks"
	FeatureCallCounts     Feature = "call-counts"
)

// Has reports whether the program requires f.
func (p *Program) Has(f Feature) bool {
	return slices.Contains(p.Requires, f)
}

// RecordsFrames reports whether the program's functions keep records in their frames.
func (p *Program) RecordsFrames() bool {
	return p.Has(FeatureTinyFrames) || p.Has(FeatureStandardFrames)
}

// Recording is what the runtime needs for recorded frames, besides the features.
type Recording struct {
	// Shapes are those that standard frames refer to.
	Shapes []Shape
	// CountersSlot, unless it is NoSlot, receives the address of a zeroed abi.CounterTable with
	// CountedFuncs rows.
	CountersSlot abi.ContextOffset
	CountedFuncs uint32
}

// Shape lists the values in a standard frame, of which the first Args are arguments and the others
// locals.
type Shape struct {
	Values []wasm.Kind
	Args   uint32
	// Import is, for the arguments of an import, one more than its place in Program.Imports.
	Import uint32
}

// RecordedSize returns the bytes that a value takes in a standard frame. Of a reference, it holds
// only whether it is not null, so the collector need not know of records.
func RecordedSize(k wasm.Kind) int32 {
	switch k {
	case wasm.KindI32, wasm.KindF32, wasm.KindRef:
		return 4
	case wasm.KindV128:
		return 16
	default:
		return 8
	}
}

// Size returns the bytes that the values take.
func (s *Shape) Size() (size int32) {
	for _, k := range s.Values {
		size += RecordedSize(k)
	}
	return size
}

func appendRecording(b []byte, p *Program) []byte {
	if !p.RecordsFrames() {
		return b
	}
	r := &p.Recording
	b = wire.AppendList(b, r.Shapes, func(b []byte, s Shape) []byte {
		return wire.Append(wire.Append(wire.AppendList(b, s.Values, wire.Append), s.Args), s.Import)
	})
	return wire.Append(appendSlot(b, r.CountersSlot), r.CountedFuncs)
}

func (d *decoder) recording() {
	if !d.p.RecordsFrames() {
		return
	}
	r := &d.p.Recording
	r.Shapes = wire.ReadList(&d.Reader, func() Shape {
		values := wire.ReadList(&d.Reader, func() wasm.Kind { return wasm.Kind(d.index(int(wasm.KindRef) + 1)) })
		return Shape{values, d.index(len(values) + 1), d.index(len(d.p.Imports) + 1)}
	})
	r.CountersSlot, r.CountedFuncs = d.slot(), d.Uint32()
}
