package instrument

import (
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// RecordOptions say who records, and what.
type RecordOptions struct {
	// PerCall has callers write the records of their callees.
	PerCall bool
	// FuncIdx records the function's index, IP the offset of each call, and TrapIP that of each
	// instruction that can trap.
	FuncIdx, IP, TrapIP bool
	// Values records the arguments, and Locals, which needs Values, the other locals too.
	Values, Locals bool
	// BoundsChecks compares the stack pointer with a limit in every function.
	BoundsChecks bool
	// CallCounts counts and times every call.
	CallCounts bool
}

// RecordPlan is what the recording of every function may rely on. Workers only read it.
type RecordPlan struct {
	RecordOptions
	module    *wasm.Module
	planned   []plan.Func
	funcs     []funcShapes
	recording image.Recording
}

// shapeNumber is as in abi.RecordShape.
type shapeNumber uint32

type funcShapes struct {
	// args describes its arguments, and all those with the locals, if they are recorded.
	args, all shapeNumber
}

// NewRecordPlan plans the recording of a module. It turns inlining off in p, since a call that has no
// native frame has no room for a record.
func NewRecordPlan(p *plan.Plan, opts RecordOptions, meter *budget.Meter) (*RecordPlan, error) {
	m := p.Module
	r := &RecordPlan{RecordOptions: opts, module: m, planned: p.Funcs, funcs: make([]funcShapes, len(p.Funcs))}
	shapes := make(map[shapeKey]shapeNumber)
	imported := make([]uint32, len(p.Funcs)) // as image.Shape.Import
	for i, im := range m.Imports {
		if im.Kind == wasm.ExternFunc {
			imported[im.Index] = uint32(i) + 1
		}
	}
	// room is how much a caller can write below the stack pointer, unchecked.
	room := int32(abi.RedZone - abi.FrameLinkSize)
	if p.Switches {
		room = abi.StandardHeaderSize
	}
	for i := range p.Funcs {
		f, index := &p.Funcs[i], wasm.FuncIndex(i)
		f.Inline, f.MayInline = plan.InlineNever, false
		if f.Reachable && opts.Values {
			if err := r.chooseShapes(index, imported[i], shapes, meter); err != nil {
				return nil, err
			}
		}
		if opts.PerCall && !m.IsImportedFunc(index) && r.size(r.funcs[i].args) <= room {
			f.Record = r.calleeRecord(index)
		}
	}
	if opts.CallCounts {
		r.recording.CountersSlot, r.recording.CountedFuncs = p.NewSlot(8), uint32(len(p.Funcs))
	}
	return r, nil
}

// byCaller returns the record that the callers of f write, or nil if it writes its own.
func (p *RecordPlan) byCaller(f wasm.FuncIndex) *plan.Record { return p.planned[f].Record }

func (p *RecordPlan) calleeRecord(f wasm.FuncIndex) *plan.Record {
	r := &plan.Record{Offset: p.module.Body(f).Start, Shape: uint32(p.funcs[f].args)}
	if p.FuncIdx {
		r.Func = uint32(f) + 1
	}
	return r
}

// The memory of a shape and of each of its values, here and in the image.
const shapeBytes, valueBytes = 200, 6

type shapeKey struct {
	kinds string
	args  int
	// imported is as image.Shape.Import.
	imported uint32
}

func (p *RecordPlan) chooseShapes(f wasm.FuncIndex, imported uint32, known map[shapeKey]shapeNumber, meter *budget.Meter) error {
	params := p.module.FuncType(f).Params
	var kinds []byte
	number := func() shapeNumber {
		key := shapeKey{string(kinds), len(params), imported}
		if known[key] == 0 {
			meter.Keep(shapeBytes + valueBytes*len(kinds))
			shape := image.Shape{Args: uint32(len(params)), Import: imported}
			for _, k := range kinds {
				shape.Values = append(shape.Values, wasm.Kind(k))
			}
			p.recording.Shapes = append(p.recording.Shapes, shape)
			known[key] = shapeNumber(len(p.recording.Shapes))
		}
		return known[key]
	}
	for _, t := range params {
		kinds = append(kinds, byte(t.Kind))
	}
	p.funcs[f].args = number()
	if p.Locals && !p.module.IsImportedFunc(f) {
		var r wasm.Reader
		if err := r.ResetBody(p.module, f); err != nil {
			return err
		}
		for _, run := range r.Locals {
			kinds = append(kinds, slices.Repeat([]byte{byte(run.Type.Kind)}, int(run.Count))...)
		}
	}
	p.funcs[f].all = number()
	return nil
}

// size returns the bytes of a record with the given shape, or of a tiny one if that is zero.
func (p *RecordPlan) size(shape shapeNumber) int32 {
	if shape == 0 {
		return abi.TinyRecordSize
	}
	return abi.StandardHeaderSize + p.shape(shape).Size()
}

func (p *RecordPlan) shape(n shapeNumber) *image.Shape { return &p.recording.Shapes[n-1] }

// Describe tells the runtime, through prog, what the code records.
func (p *RecordPlan) Describe(prog *image.Program) {
	prog.Recording = p.recording
	for _, f := range []struct {
		name image.Feature
		used bool
	}{
		{image.FeaturePerFunction, !p.PerCall}, {image.FeaturePerCall, p.PerCall},
		{image.FeatureTinyFrames, !p.Values}, {image.FeatureStandardFrames, p.Values},
		{image.FeatureRecordFuncIdx, p.FuncIdx}, {image.FeatureRecordIP, p.IP}, {image.FeatureRecordTrapIP, p.TrapIP},
		{image.FeatureBoundsChecks, p.BoundsChecks}, {image.FeatureCallCounts, p.CallCounts},
	} {
		if f.used {
			prog.Requires = append(prog.Requires, f.name)
		}
	}
}
