package instrument

import (
	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// Recorder is the pass that makes a function keep a record in its frame, as package abi lays it
// out: which function it is, how far it has come, and what it was called with.
//
// It runs before SSA construction, while a local is still a variable, and assumes that nothing was
// inlined. A site is an instruction before which the record is brought up to date: a call, or
// anything that can trap. Two analyses find how little each site must store, record_offsets.go for
// the bytes of the offset and record_locals.go for the locals. One walk then inserts the stores, which
// later passes keep in order with the traps, as they do all writes. All returns are led to one block, so
// the record is popped in one place. The cost is linear, and one Recorder is reused for many functions.
type Recorder struct {
	plan *RecordPlan
	f    *ir.Func

	// New instructions go to the end of block, with this origin.
	block  ir.Block
	origin frametable.Origin
	old    []ir.Value
	work   []ir.Block
	// landings has, by handler, the block that exceptions pass on their way to it.
	landings []ir.Block

	offsets offsets
	locals  locals
	// activation is the function's own, if calls are counted.
	activation activation
}

// NewRecorder returns the pass for the functions of a planned module.
func NewRecorder(p *RecordPlan) *Recorder {
	return &Recorder{plan: p}
}

// Run adds the recording to f.
func (p *Recorder) Run(f *ir.Func) {
	p.f = f
	p.shareReturns()
	p.reserve()
	p.findOffsets()
	p.findChangedLocals()
	blocks := len(f.Layout)
	for _, b := range f.Layout {
		p.rewrite(b)
	}
	p.addLandings()
	if len(f.Layout) > blocks {
		p.work = f.Relink(p.work)
	}
}

// shareReturns leads all returns to one, if there are several.
func (p *Recorder) shareReturns() {
	f := p.f
	p.work = p.work[:0]
	for _, b := range f.Layout {
		if f.Terminator(b).Op == ir.OpReturn {
			p.work = append(p.work, b)
		}
	}
	if len(p.work) < 2 {
		return
	}
	exit, first := f.NewBlock(), int64(len(f.Vars))
	for _, t := range f.Results {
		f.NewVar(t)
	}
	for _, b := range p.work {
		data := &f.Blocks[b]
		ret := data.Insts[len(data.Insts)-1]
		p.block, p.origin, data.Insts = b, f.Insts[ret].Origin, data.Insts[:len(data.Insts)-1]
		for i, v := range f.Args(ret) {
			p.emit(ir.Inst{Op: ir.OpSetVar, Imm: first + int64(i), Args: [3]ir.Value{v}})
		}
		p.jump(exit)
	}
	p.block, p.origin, p.old = exit, frametable.Origin{Offset: p.plan.module.Body(f.Index).End - 1}, p.old[:0]
	for i, t := range f.Results {
		p.old = append(p.old, p.emit(ir.Inst{Op: ir.OpGetVar, Type: t, Imm: first + int64(i)}))
	}
	p.emit(ir.Inst{Op: ir.OpReturn, Args: f.List(p.old)})
	f.Layout = append(f.Layout, exit)
}

// reserve asks for the record's room in the frame. A function that writes its own record has the
// header pushed, so that no instruction sees one that holds rubbish.
func (p *Recorder) reserve() {
	f, own := p.f, &p.plan.funcs[p.f.Index]
	size, first := p.plan.size(own.all), ir.None
	f.Record.Size = size
	for _, b := range f.Layout {
		for _, v := range f.Blocks[b].Insts {
			in := &f.Insts[v]
			if first == ir.None && p.storesOffset(in) {
				first = v
			}
			if callee, ok := p.importCalledBy(in); ok && p.plan.Values {
				f.Record.Size = max(f.Record.Size, size+p.plan.size(p.plan.funcs[callee].args)-abi.StandardHeaderSize)
			}
		}
	}
	p.offsets.initial = f.Body
	if p.plan.byCaller(f.Index) != nil {
		return
	}
	// An offset is not read until a site has been reached, so the first can be there from the start.
	p.offsets.initial = f.Insts[first].Origin.Offset
	f.Record.Pushed = append(f.Record.Pushed, int32(p.offsets.initial))
	if p.plan.Values {
		f.Record.Pushed = append(f.Record.Pushed, 0)
	}
}

func (p *Recorder) rewrite(b ir.Block) {
	f, data := p.f, &p.f.Blocks[b]
	p.block, p.old, data.Insts = b, append(p.old[:0], data.Insts...), data.Insts[:0]
	if b == ir.Entry {
		p.origin = frametable.Origin{Offset: f.Body}
		p.enter()
	}
	p.offsets.enter(b)
	p.locals.enter(b)
	for i := 0; i < len(p.old); i++ {
		v := p.old[i]
		in := f.Insts[v]
		p.origin = in.Origin
		if p.locals.atOnce || p.isSite(&in) {
			p.storeLocals()
		}
		p.locals.see(&in)
		if p.storesOffset(&in) {
			p.storeOffset()
		}
		if (in.Op == ir.OpReturn || in.Op == ir.OpTailCall) && p.plan.CallCounts {
			p.stopClock(p.activation)
		}
		if in.Op != ir.OpCall {
			data.Insts = append(data.Insts, v)
			continue
		}
		end := i + 1
		for f.Insts[p.old[end]].Op == ir.OpResult {
			end++
		}
		if f.Insts[p.old[end]].Op == ir.OpCatch {
			p.wrap(p.old[i:])
			return
		}
		p.wrap(p.old[i:end])
		i = end - 1
	}
}

// isSite reports whether a trace can show the record as it is before an instruction.
func (p *Recorder) isSite(in *ir.Inst) bool {
	return in.Op == ir.OpCall || p.plan.TrapIP && (in.CanTrap() || in.Op == ir.OpTrap)
}

// storesOffset reports whether a trace can show the offset of an instruction. Any call but a direct
// one stands for checks or for an instruction, and so can trap itself.
func (p *Recorder) storesOffset(in *ir.Inst) bool {
	if in.Op == ir.OpCall {
		return p.plan.IP || p.plan.TrapIP && in.Callee().Kind() != ir.CallFunc
	}
	return p.isSite(in)
}

func (p *Recorder) importCalledBy(in *ir.Inst) (wasm.FuncIndex, bool) {
	c := in.Callee()
	return c.Func(), in.Op == ir.OpCall && c.Kind() == ir.CallFunc && p.plan.module.IsImportedFunc(c.Func())
}

// enter completes the record. The shape comes after the values that it describes.
func (p *Recorder) enter() {
	f, own := p.f, &p.plan.funcs[p.f.Index]
	if p.plan.byCaller(f.Index) == nil && p.plan.FuncIdx {
		p.change(abi.RecordFunc, uint32(f.Index)+1, uint32(f.Index)+1)
	}
	if p.plan.Values {
		shape := own.args
		if p.plan.byCaller(f.Index) == nil {
			shape = 0
			p.storeArguments(ir.OpStoreRecord, -abi.StandardHeaderSize, f.Index, f.Blocks[ir.Entry].Params)
		}
		p.zeroLocals()
		p.change(abi.RecordShape, uint32(own.all), uint32(own.all^shape))
	}
	if p.plan.BoundsChecks {
		// On a stack without a guard the limit is positive, and the prologue has made the check.
		store := p.emit(ir.Inst{Op: ir.OpLoadContext, Type: ir.I64, Imm: int64(abi.ContextStore)})
		limit := p.emit(ir.Inst{Op: ir.OpLoadNative, Type: ir.I64, Imm: abi.FibersLimit, Args: [3]ir.Value{store}})
		room := p.emit(ir.Inst{Op: ir.OpAdd, Type: ir.I64, Args: [3]ir.Value{p.emit(ir.Inst{Op: ir.OpStackPointer, Type: ir.I64}), limit}})
		full := p.compare(ir.LtS, room, f.Const(ir.I64, 0))
		p.emit(ir.Inst{Op: ir.OpTrapIf, Aux: uint8(abi.TrapStackOverflow), Args: [3]ir.Value{full}})
	}
	if p.plan.CallCounts {
		p.activation = p.startClock(f.Index)
	}
}

// wrap adds a call, its results and its OpCatch to the block, with whatever the caller records of it.
func (p *Recorder) wrap(call []ir.Value) {
	f := p.f
	in, args := f.Insts[call[0]], f.Args(call[0])
	callee, isImport := p.importCalledBy(&in)
	var shape uint32
	var timed activation
	switch {
	case isImport:
		shape = uint32(p.plan.funcs[callee].args)
		if shape != 0 {
			p.storeArguments(ir.OpStoreRecord, -p.plan.size(p.plan.funcs[f.Index].all), callee, args)
			p.change(abi.RecordImportShape, shape, shape)
		}
		if p.plan.CallCounts {
			timed = p.startClock(callee)
		}
	case in.Callee().Kind() == ir.CallFunc && p.plan.byCaller(callee) != nil:
		p.writeCalleeRecord(callee, args)
	}
	f.Blocks[p.block].Insts = append(f.Blocks[p.block].Insts, call...)
	if !isImport || !p.plan.Values && !p.plan.CallCounts {
		return
	}
	if f.Terminator(p.block).Op == ir.OpCatch {
		// Nothing may come between a call and its OpCatch, so the rest goes on the edge.
		next, returned := f.Succ(p.block, 0), f.NewBlock()
		f.Edges[f.Blocks[p.block].Succs[0]].To, f.Layout = returned, append(f.Layout, returned)
		p.block = returned
		defer p.jump(next)
	}
	if p.plan.CallCounts {
		p.stopClock(timed)
	}
	p.change(abi.RecordImportShape, 0, shape)
}

// writeCalleeRecord fills in a record where the callee's frame is about to be.
func (p *Recorder) writeCalleeRecord(callee wasm.FuncIndex, args []ir.Value) {
	const op = ir.OpStoreCalleeRecord
	r := p.plan.byCaller(callee)
	p.store(op, abi.RecordOffset, 4, p.f.Const(ir.I32, int64(r.Offset)))
	if r.Func != 0 {
		p.store(op, abi.RecordFunc, 4, p.f.Const(ir.I32, int64(r.Func)))
	}
	if r.Shape != 0 {
		// The upper half clears abi.RecordImportShape.
		p.store(op, abi.RecordShape, 8, p.f.Const(ir.I64, int64(r.Shape)))
		p.storeArguments(op, -abi.StandardHeaderSize, callee, args)
	}
}

// storeArguments stores the arguments of a call one below the other, from top down.
func (p *Recorder) storeArguments(op ir.Op, top int32, callee wasm.FuncIndex, args []ir.Value) {
	for i, kind := range p.plan.shape(p.plan.funcs[callee].args).Values {
		top -= image.RecordedSize(kind)
		p.storeValue(op, top, kind, args[i])
	}
}

func (p *Recorder) storeValue(op ir.Op, offset int32, kind wasm.Kind, v ir.Value) {
	if kind == wasm.KindRef {
		v = p.compare(ir.Ne, v, p.f.Const(p.f.Insts[v].Type, 0))
	}
	p.store(op, offset, uint8(image.RecordedSize(kind)), v)
}

// change gives a field of the header a new value, by the shortest store that covers all the bits
// that may differ from what it holds.
func (p *Recorder) change(field int32, value, differ uint32) {
	size := uint8(4)
	switch {
	case differ == 0:
		return
	case differ < 1<<8:
		size = 1
	case differ < 1<<16:
		size = 2
	}
	p.store(ir.OpStoreRecord, field, size, p.f.Const(ir.I32, int64(value)))
}

func (p *Recorder) store(op ir.Op, offset int32, size uint8, v ir.Value) {
	p.emit(ir.Inst{Op: op, Aux: size, Imm: int64(offset), Args: [3]ir.Value{v}})
}

func (p *Recorder) compare(c ir.Cond, x, y ir.Value) ir.Value {
	return p.emit(ir.Inst{Op: ir.OpCompare, Type: ir.I32, Aux: uint8(c), Args: [3]ir.Value{x, y}})
}

func (p *Recorder) emit(in ir.Inst) ir.Value {
	in.Origin = p.origin
	return p.f.Append(p.block, in)
}

func (p *Recorder) pop() ir.Block {
	b := p.work[len(p.work)-1]
	p.work = p.work[:len(p.work)-1]
	return b
}
