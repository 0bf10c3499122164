package opt

import (
	"cmp"
	"slices"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/scratch"
)

// This file keeps compiling linear in a crowded function: one with so many values live in so many
// blocks that SSA construction or register allocation, whose cost is that product, ran over budget.
//
// Every value that outlives its block becomes a variable, and a call starts a block, since listing a
// call's roots has the same cost. A variable may then be live along a number of edges that is in
// proportion to its accesses. One that goes farther, unless it is among the busiest, is demoted to a
// cell of the frame, which it is loaded from and stored to at each access and which no later step
// tracks. The cost is linear in the function's size.

const (
	// edgesPerAccess is how far a variable may be live for each block that reads or writes it.
	edgesPerAccess = 32
	// busiestVars may be live everywhere.
	busiestVars = 24
)

type demoter struct {
	homes    []ir.Block // by value
	carriers []ir.Var   // by value: one more than the variable that takes it to other blocks
	old      []ir.Value
	order    []ir.Var
	accesses []int32 // by variable
	cells    []int32 // by variable: how far its cell starts below the top of them, or noCell
}

const noCell = -1

func (o *Optimizer) demote() {
	o.splitAtCalls()
	o.carryInVariables()
	o.chooseCells()
	o.useCells()
}

func (o *Optimizer) splitAtCalls() {
	f := o.f
	o.blocks, f.Layout = append(o.blocks[:0], f.Layout...), f.Layout[:0]
	for _, b := range o.blocks {
		f.Layout = append(f.Layout, b)
		for _, v := range o.emptied(b) {
			if f.Insts[v].Op == ir.OpCall {
				next := f.NewBlock()
				from, to := &f.Blocks[b], &f.Blocks[next]
				from.Succs, to.Succs, to.Cold = to.Succs, from.Succs, from.Cold
				f.Append(b, ir.Inst{Op: ir.OpJump, Origin: f.Insts[v].Origin})
				f.Connect(b, next)
				f.Layout, b = append(f.Layout, next), next
			}
			f.Blocks[b].Insts = append(f.Blocks[b].Insts, v)
		}
		for _, e := range f.Blocks[b].Succs {
			f.Edges[e].From = b
		}
	}
}

// carryInVariables leaves no operand that is defined in another block.
func (o *Optimizer) carryInVariables() {
	f, d := o.f, &o.demoter
	d.homes, d.carriers = scratch.Filled(d.homes, len(f.Insts), ir.NoBlock), scratch.Zeroed(d.carriers, len(f.Insts))
	for _, b := range f.Layout {
		for _, list := range [...][]ir.Value{f.Blocks[b].Params, f.Blocks[b].Insts} {
			for _, v := range list {
				// The bits of a reference share its register, and so its updates by the collector.
				if in := &f.Insts[v]; in.Op != ir.OpBitcast || f.Insts[in.Args[0]].Type != ir.Ref {
					d.homes[v] = b
				}
			}
		}
	}
	for _, b := range f.Layout {
		for _, v := range o.emptied(b) {
			for i := range f.Args(v) {
				arg := f.Resolve(f.Args(v)[i])
				if home := d.homes[arg]; home == b || home == ir.NoBlock {
					continue
				}
				if d.carriers[arg] == 0 {
					d.carriers[arg] = f.NewVar(f.Insts[arg].Type) + 1
				}
				get := f.Append(b, ir.Inst{Op: ir.OpGetVar, Type: f.Insts[arg].Type, Imm: int64(d.carriers[arg] - 1), Origin: f.Insts[v].Origin})
				f.Args(v)[i] = get
			}
			f.Blocks[b].Insts = append(f.Blocks[b].Insts, v)
		}
	}
	for _, b := range f.Layout {
		old := o.emptied(b)
		o.setCarriers(b, f.Blocks[b].Params, old[0])
		for len(old) > 0 {
			n := 1
			for n < len(old) && f.Insts[old[n]].Op == ir.OpResult {
				n++
			}
			f.Blocks[b].Insts = append(f.Blocks[b].Insts, old[:n]...)
			o.setCarriers(b, old[:n], old[0])
			old = old[n:]
		}
	}
}

// setCarriers appends to b a write of each of values that has a carrier, on behalf of instruction at.
func (o *Optimizer) setCarriers(b ir.Block, values []ir.Value, at ir.Value) {
	for _, v := range values {
		if carriers := o.demoter.carriers; int(v) < len(carriers) && carriers[v] != 0 {
			o.f.Append(b, ir.Inst{Op: ir.OpSetVar, Imm: int64(carriers[v] - 1), Args: [3]ir.Value{v}, Origin: o.f.Insts[at].Origin})
		}
	}
}

// emptied takes the instructions out of b, and returns them. The list is good until the next call.
func (o *Optimizer) emptied(b ir.Block) []ir.Value {
	o.f.Meter.Poll()
	data := &o.f.Blocks[b]
	o.demoter.old, data.Insts = append(o.demoter.old[:0], data.Insts...), data.Insts[:0]
	return o.demoter.old
}

// chooseCells lays out a cell for each variable that is live too widely, the references first.
func (o *Optimizer) chooseCells() {
	f, d, s := o.f, &o.demoter, &o.ssa
	s.findAccesses()
	d.accesses, d.order = scratch.Zeroed(d.accesses, len(f.Vars)), d.order[:0]
	for _, v := range s.carried {
		for range s.reads.All(v) {
			d.accesses[v]++
		}
		for range s.writes.All(v) {
			d.accesses[v]++
		}
		d.order = append(d.order, v)
	}
	demoted := d.order
	if !o.DemoteAll {
		slices.SortStableFunc(demoted, func(v, w ir.Var) int { return cmp.Compare(d.accesses[w], d.accesses[v]) })
		demoted = slices.DeleteFunc(demoted[min(busiestVars, len(demoted)):], func(v ir.Var) bool {
			s.budget = edgesPerAccess * int(d.accesses[v])
			return s.markLive([]ir.Var{v})
		})
	}
	d.cells = scratch.Filled(d.cells, len(f.Vars), noCell)
	for _, refs := range [...]bool{true, false} {
		for _, v := range demoted {
			if t := f.Vars[v]; (t == ir.Ref) == refs {
				f.Cells.Size += int32(t.Size())
				d.cells[v] = f.Cells.Size
			}
		}
		if refs {
			f.Cells.Refs = f.Cells.Size / int32(ir.Ref.Size())
		}
	}
}

// useCells zeroes the cells, as the collector too needs, and puts them in place of their variables.
func (o *Optimizer) useCells() {
	f, cells := o.f, o.demoter.cells
	for _, b := range f.Layout {
		for _, v := range f.Blocks[b].Insts {
			switch in := &f.Insts[v]; {
			case in.Op == ir.OpGetVar && cells[in.Imm] != noCell:
				in.Op, in.Imm = ir.OpLoadCell, int64(cells[in.Imm])
			case in.Op == ir.OpSetVar && cells[in.Imm] != noCell:
				in.Op, in.Imm = ir.OpStoreCell, int64(cells[in.Imm])
			}
		}
	}
	old := o.emptied(ir.Entry)
	for v, cell := range cells {
		if cell != noCell {
			zero := f.Const(f.Vars[v], 0)
			f.Append(ir.Entry, ir.Inst{Op: ir.OpStoreCell, Imm: int64(cell), Args: [3]ir.Value{zero}, Origin: f.Insts[old[0]].Origin})
		}
	}
	f.Blocks[ir.Entry].Insts = append(f.Blocks[ir.Entry].Insts, old...)
}
