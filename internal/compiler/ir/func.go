// Package ir is the compiler's intermediate representation: SSA with block parameters.
//
// Values, blocks and edges are int32 handles into the slices of a [Func], which a worker reuses
// from one function to the next. A value is the instruction that computes it. Constants belong to
// no block and are interned, so two constants are equal if their handles are. Edges are entities
// of their own and carry the arguments for their target's parameters, so two blocks may be joined
// more than once. Any control flow is allowed, irreducible loops included.
//
// A function fresh from translation still reads and writes variables, and has no parameters but
// those of its entry block. Package opt turns the variables into parameters.
package ir

import (
	"math"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler/scratch"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/wasm"
)

type (
	// Value is an index into Func.Insts.
	Value int32
	// Block is an index into Func.Blocks.
	Block int32
	// Edge is an index into Func.Edges.
	Edge int32
	// Var is an index into Func.Vars.
	Var int32
)

const (
	// None is no value.
	None Value = 0
	// Entry is the block where a function starts. No edge leads to it.
	Entry Block = 0
	// NoBlock is no block.
	NoBlock Block = -1
)

// Inst is one instruction. What Aux and Imm mean is listed with each Op.
type Inst struct {
	Op    Op
	Type  Type
	Aux   uint8
	Flags Flags
	// Args holds the operands, unless Op takes a list: see Func.Args.
	Args   [3]Value
	Imm    int64
	Origin frametable.Origin
}

// Flags qualify an instruction.
type Flags uint8

// The flags.
const (
	// Signed makes a load extend the sign, and a conversion treat its integer as signed.
	Signed Flags = 1 << iota
	// Saturate makes OpTrunc clamp instead of trapping.
	Saturate
	// Safe marks an instruction that is proven not to trap.
	Safe
	// Ordered marks an access that is sequentially consistent with those of other threads. It is done
	// exactly once, no other access moves past it, and no load after it reuses a value from before.
	Ordered
	// ChargesFrame makes an OpPoll subtract the size of the frame too.
	ChargesFrame
)

// BlockData is a basic block. Its last instruction is its only terminator.
type BlockData struct {
	Params       []Value
	Insts        []Value
	Preds, Succs []Edge
	// Cold marks a block that is expected to run rarely.
	Cold bool
}

// EdgeData is a transfer of control, with one argument for each parameter of To.
type EdgeData struct {
	From, To Block
	Args     []Value
	// Flow is how often it is taken for each call, if the function has Calls. Otherwise, Unlikely is the producer's hint.
	Flow     float32
	Unlikely bool
}

// Func is one function, with whatever was inlined into it.
type Func struct {
	Index   wasm.FuncIndex
	Body    wasm.CodeOffset
	Results []Type
	// Size is the number of instructions that translation made.
	Size int

	Insts  []Inst
	Blocks []BlockData
	Edges  []EdgeData
	// Layout lists the blocks that are part of the function, in source order, Entry first.
	Layout  []Block
	Vars    []Type
	Inlines []frametable.Inline
	Record  Record
	// Primary is the region whose addresses need no base.
	Primary Region
	// Racy is set if other threads may write to a region at any time, so that two loads of one place may differ.
	Racy bool
	// Mask is the slot with its abi.AddressMask, in explicit code.
	Mask abi.ContextOffset
	// Small is set if bytes count for more than time.
	Small bool
	// Profiled is set if a profile knows the function. It was then called Calls times, as a multiple of what is hot.
	Profiled bool
	Calls    float32
	// GrowsStack is set if the function may run on a fiber's stack, which it must ask for room.
	GrowsStack bool
	// ChecksRoom is set if it must find an overflow of a whole stack in its prologue, having no OpPoll that does.
	ChecksRoom bool
	// Crowded is set if the function has run over its Budget, and is being compiled again without
	// one. Only then does it get Cells.
	Crowded bool
	Cells   Cells
	// Meter is charged for all that is added to the function. It may be nil.
	Meter *budget.Meter

	// standsFor has, by value, the value itself or what has replaced it.
	standsFor []Value
	valueSlab scratch.Slab[Value]
	edgeSlab  scratch.Slab[Edge]

	lists     []Value
	cases     []int32
	vectors   []Vector
	constants constantTable
}

// The memory that the parts of a function take, in bytes, with their entries in the tables of all the passes
// up to selection.
const (
	valueBytes    = 96
	expectedBytes = 68  // for the room that Expect takes, whether or not it is used
	constantBytes = 200 // more, for its place in a hash table
	blockBytes    = 360
	edgeBytes     = 48
	varBytes      = 56
	caseBytes     = 20
	// OperandBytes is for a Value in a list.
	OperandBytes = 5
)

// Record is the room that a function's frame begins with, if frames are recorded.
type Record struct {
	Size int32
	// Pushed has its first words, for the prologue to push. If there are none, the caller has
	// filled the record in, and the prologue must leave it alone.
	Pushed []int32
}

// Cells is the room, below the record, for variables that are kept in the frame. The top Refs of them
// are references, and roots at every call.
type Cells struct{ Size, Refs int32 }

// Budget is how many steps each analysis may spend on following values through blocks. It grows no
// faster than the function, and the largest real ones take a fraction of it.
func (f *Func) Budget() int {
	const base, perInst, large, perInstOfLarge = 1 << 18, 128, 1 << 17, 16
	return base + perInst*min(f.Size, large) + perInstOfLarge*f.Size
}

// LivenessBudget is Budget, or no bound at all once the function's liveness has been cut down.
func (f *Func) LivenessBudget() int {
	if f.Crowded {
		return math.MaxInt
	}
	return f.Budget()
}

// Reset empties f and gives it an entry block.
func (f *Func) Reset(index wasm.FuncIndex, body wasm.CodeOffset) {
	f.Index, f.Body = index, body
	f.Insts, f.standsFor = append(f.Insts[:0], Inst{}), append(f.standsFor[:0], None)
	f.Results, f.Blocks, f.Edges = f.Results[:0], f.Blocks[:0], f.Edges[:0]
	f.Vars, f.Inlines = f.Vars[:0], f.Inlines[:0]
	f.lists, f.cases, f.vectors = f.lists[:0], f.cases[:0], f.vectors[:0]
	f.Record = Record{Pushed: f.Record.Pushed[:0]}
	f.Crowded, f.Cells, f.ChecksRoom = false, Cells{}, false
	f.constants.reset()
	f.Layout = append(f.Layout[:0], f.NewBlock())
}

// Expect makes room in an empty function for about so many values, with the usual share of blocks and edges.
func (f *Func) Expect(values int) {
	const valuesPerBlock, valuesPerEdge = 9, 7
	values = min(values, scratch.MaxExpected)
	f.Meter.Charge(expectedBytes * values)
	f.Insts, f.standsFor = append(scratch.Emptied(f.Insts, values), Inst{}), append(scratch.Emptied(f.standsFor, values), None)
	f.Blocks, f.Edges = append(scratch.Emptied(f.Blocks, values/valuesPerBlock), f.Blocks[Entry]), scratch.Emptied(f.Edges, values/valuesPerEdge)
}

// NewBlock returns an empty block that is not yet in the layout.
func (f *Func) NewBlock() Block {
	f.Meter.Charge(blockBytes)
	b := scratch.Reused(&f.Blocks)
	if b.Insts == nil {
		const insts, edges = 8, 2 // enough for most blocks
		b.Insts, b.Preds, b.Succs = f.valueSlab.List(insts), f.edgeSlab.List(edges), f.edgeSlab.List(edges)
	}
	b.Params, b.Insts, b.Preds, b.Succs, b.Cold = b.Params[:0], b.Insts[:0], b.Preds[:0], b.Succs[:0], false
	return Block(len(f.Blocks) - 1)
}

// NewVar returns a variable that starts as zero.
func (f *Func) NewVar(t Type) Var {
	f.Meter.Charge(varBytes)
	f.Vars = append(f.Vars, t)
	return Var(len(f.Vars) - 1)
}

// NewValue returns an instruction that is in no block yet. It may move f.Insts.
func (f *Func) NewValue(in Inst) Value {
	v := f.Blank()
	f.Insts[v] = in
	return v
}

// Blank is NewValue for the most frequent instructions, which are filled in where they lie for the reason given at scratch.Add.
func (f *Func) Blank() Value {
	f.Meter.Charge(valueBytes)
	v := Value(len(f.Insts))
	f.standsFor = append(f.standsFor, v)
	scratch.Add(&f.Insts)
	return v
}

// Append adds an instruction to the end of b.
func (f *Func) Append(b Block, in Inst) Value {
	v := f.NewValue(in)
	f.Blocks[b].Insts = append(f.Blocks[b].Insts, v)
	return v
}

// AddParam gives b another parameter. The caller adds the arguments.
func (f *Func) AddParam(b Block, t Type) Value {
	v := f.Blank()
	f.Insts[v].Op, f.Insts[v].Type = OpParam, t
	f.Blocks[b].Params = append(f.Blocks[b].Params, v)
	return v
}

// DropParams removes some of b's parameters, with their arguments.
func (f *Func) DropParams(b Block, drop func(Value) bool) {
	data := &f.Blocks[b]
	if !slices.ContainsFunc(data.Params, drop) {
		return
	}
	for _, e := range data.Preds {
		edge := &f.Edges[e]
		kept := edge.Args[:0]
		for i, p := range data.Params {
			if !drop(p) {
				kept = append(kept, edge.Args[i])
			}
		}
		edge.Args = kept
	}
	data.Params = slices.DeleteFunc(data.Params, drop)
}

// List stores the operands of a call or a return, and gives what to put in its Args.
func (f *Func) List(args []Value) [3]Value {
	f.Meter.Charge(OperandBytes * len(args))
	start := len(f.lists)
	f.lists = append(f.lists, args...)
	return [3]Value{Value(start), Value(len(f.lists))}
}

// Args returns the operands of v, which the caller may overwrite.
func (f *Func) Args(v Value) []Value {
	in := &f.Insts[v]
	if in.Op.TakesList() {
		return f.lists[in.Args[0]:in.Args[1]]
	}
	n := 0
	for n < len(in.Args) && in.Args[n] != None {
		n++
	}
	return in.Args[:n]
}

// NewCases stores the table of a switch, and gives what to put in its Imm. Each case is an index
// into the block's successors, and the last is the default.
func (f *Func) NewCases(cases []int32) int64 {
	f.Meter.Charge(caseBytes * len(cases))
	start := len(f.cases)
	f.cases = append(f.cases, cases...)
	return int64(start)<<32 | int64(len(f.cases))
}

// Cases returns the table of a switch.
func (f *Func) Cases(in *Inst) []int32 {
	return f.cases[in.Imm>>32 : uint32(in.Imm)]
}

// Terminator returns the last instruction of b.
func (f *Func) Terminator(b Block) *Inst {
	insts := f.Blocks[b].Insts
	return &f.Insts[insts[len(insts)-1]]
}

// Succ returns the target of b's i'th edge.
func (f *Func) Succ(b Block, i int) Block {
	return f.Edges[f.Blocks[b].Succs[i]].To
}

// Connect adds an edge without arguments.
func (f *Func) Connect(from, to Block) Edge {
	f.Meter.Charge(edgeBytes)
	e := Edge(len(f.Edges))
	edge := scratch.Reused(&f.Edges)
	edge.From, edge.To, edge.Args, edge.Flow, edge.Unlikely = from, to, edge.Args[:0], 0, false
	f.Blocks[from].Succs = append(f.Blocks[from].Succs, e)
	f.Blocks[to].Preds = append(f.Blocks[to].Preds, e)
	return e
}

// Relink drops the blocks that Entry cannot reach and rebuilds every list of predecessors. Passes
// change only successors and then call it, because removing one edge from a list takes linear time.
// It uses and returns stack as scratch space.
func (f *Func) Relink(stack []Block) []Block {
	for _, b := range f.Layout {
		f.Blocks[b].Preds = f.Blocks[b].Preds[:0]
	}
	for stack = append(stack[:0], Entry); len(stack) > 0; {
		f.Meter.Poll()
		b := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for _, e := range f.Blocks[b].Succs {
			to := &f.Blocks[f.Edges[e].To]
			if len(to.Preds) == 0 {
				stack = append(stack, f.Edges[e].To)
			}
			to.Preds = append(to.Preds, e)
		}
	}
	f.DropOrphans()
	return stack
}

// DropOrphans takes the blocks without predecessors, other than Entry, out of the layout.
func (f *Func) DropOrphans() {
	layout, n := f.Layout, 1
	for _, b := range layout[1:] {
		layout[n] = b
		if len(f.Blocks[b].Preds) > 0 {
			n++
		}
	}
	f.Layout = layout[:n]
}
