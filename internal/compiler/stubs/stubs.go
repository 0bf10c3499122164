// Package stubs makes the code that belongs to no function of a module: adapters between the public and
// the private convention, calls of imports, services and tables, the checks of bulk memory, and switches
// of stacks. Each is written once, for the small [Assembler] that every target implements.
package stubs

import (
	"fmt"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/outline"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/wasm"
)

// Maker implements link.Stubs.
type Maker struct {
	Assembler
	registers
	machine   *Machine
	plan      *plan.Plan
	fragments []outline.Fragment
	slots     *link.Slots
	// kind is that of the stub being made.
	kind abi.CodeKind

	signatures   []signature
	signatureIDs map[signature]signatureID
	tables       map[wasm.TableIndex]*tableFormat
}

// registers are those that stubs use, by what the convention does with them.
type registers struct {
	sp, fp, context, reference, meter, scratch Operand
	arg, saved                                 [6]Operand
	// store is saved[0], in which adapters keep the address of the store's state.
	store Operand
}

// New returns a maker of stubs for a module.
func New(a Assembler, p *plan.Plan, fragments []outline.Fragment) *Maker {
	machine := a.Machine()
	r := registers{
		sp: register(machine.SP), fp: register(machine.FP), scratch: register(machine.Scratch),
		context: register(machine.Context), reference: register(machine.Reference), meter: register(machine.Meter),
	}
	saved := slices.Collect((machine.CalleeSaved&machine.Allocatable[regalloc.Int] | machine.Pinned).All)
	for i := range r.arg {
		r.arg[i], r.saved[i] = register(machine.Args[regalloc.Int][i]), register(saved[i])
	}
	r.store = r.saved[0]
	return &Maker{
		Assembler: a, registers: r, machine: machine, plan: p, fragments: fragments,
		signatureIDs: make(map[signature]signatureID), tables: make(map[wasm.TableIndex]*tableFormat),
	}
}

// support is a kind of link.Support. It takes the low bits of the index, and a signature the rest.
type support uint32

const (
	entryAdapter support = iota
	exitAdapter
	tailExitAdapter
	// The others have no signature: all exits share the first, all switches the next two, and all traps the last.
	publicCall
	arrival
	fiberStart
	raising

	supportBits = 4
)

func (k support) with(id signatureID) link.Symbol {
	return link.Support.Symbol(uint32(id)<<supportBits | uint32(k))
}

func (k support) symbol() link.Symbol { return k.with(0) }

// Entry implements link.Stubs.
func (m *Maker) Entry(f wasm.FuncIndex) link.Symbol {
	return entryAdapter.with(m.signatureOf(m.plan.Module.FuncType(f)))
}

// Needs implements link.Stubs.
func (m *Maker) Needs(t link.Symbol) link.Needs {
	calls := func(service abi.Service) link.Needs { return link.Needs{Services: []abi.Service{service}} }
	leadsTo := func(to link.Symbol) link.Needs { return link.Needs{Symbols: []link.Symbol{to}} }
	switch c := t.Callee(); {
	case t == arrival.symbol():
		return calls(abi.ServiceArrive)
	case t == raising.symbol():
		return calls(abi.ServiceTrap)
	case t.Kind() == link.GrowStack:
		return calls(abi.ServiceGrowStack)
	case t.Kind() == link.Poll:
		return calls(abi.ServicePoll)
	case t.Kind() == link.Entrance:
		return leadsTo(link.FuncSymbol(wasm.FuncIndex(t.Index())))
	case t.Kind() == link.Fragment && m.fragments[t.Index()].Calls:
		return leadsTo(link.CalleeSymbol(m.fragments[t.Index()].Callee))
	case t.Kind() != link.Callee:
	case c.Kind() == ir.CallService:
		return calls(c.Service())
	case c.Kind() == ir.CallMakeRoom:
		return calls(abi.ServiceReserve)
	case c.Kind() == ir.CallMemoryCopy && m.plan.Explicit:
		return calls(abi.ServiceMemoryCopy)
	case c.Kind() == ir.CallMemoryFill && m.plan.Explicit:
		return calls(abi.ServiceMemoryFill)
	case c.Kind() == ir.CallMemoryInit && m.plan.Explicit:
		return link.Needs{Services: []abi.Service{abi.ServiceMemoryInit}, Segments: true}
	case c.Kind() == ir.CallMemoryInit:
		return link.Needs{Segments: true}
	case c.Kind() == ir.CallThrow:
		return calls(abi.ServiceThrow)
	case c.Kind() == ir.CallIndirect && m.plan.Tables[c.Table()].Constant:
		return leadsTo(link.Table.Symbol(uint32(c.Table())))
	case c.Kind() == ir.CallIndirect:
		return link.Needs{Types: []wasm.TypeIndex{c.Type()}}
	}
	return link.Needs{}
}

// Make implements link.Stubs.
func (m *Maker) Make(s link.Symbol, slots *link.Slots) (code link.Code, kind abi.CodeKind, name string) {
	m.slots, m.kind = slots, kindOf(s)
	switch s.Kind() {
	case link.Support:
		name = m.support(support(s.Index()&(1<<supportBits-1)), signatureID(s.Index()>>supportBits))
	case link.Entrance:
		name = fmt.Sprintf("record[%d]", s.Index())
		m.entrance(wasm.FuncIndex(s.Index()))
	case link.Landing:
		name = "landing"
		m.land()
	case link.GrowStack:
		name = "grow_stack"
		m.growStack()
	case link.Poll:
		name = "poll"
		m.poll()
	case link.Trap:
		name = "trap"
		m.trap(abi.Raised(s.Index()))
	case link.Fault:
		name = "trap"
		m.fault(s.Access())
	case link.Fragment:
		name = "outlined"
		m.fragment(m.fragments[s.Index()])
	default:
		if s.Callee().SwitchesStacks() {
			return m.switchStacks(s.Callee()), m.kind, s.Callee().String()
		}
		name = s.Callee().String()
		m.callee(s.Callee())
	}
	return m.Done(), m.kind, name
}

func kindOf(s link.Symbol) abi.CodeKind {
	switch k := s.Kind(); {
	case k == link.Fragment:
		return abi.Fragment
	case k == link.Support && s != raising.symbol(), k == link.GrowStack, k == link.Poll, k == link.Callee && s.Callee().SwitchesStacks():
		return abi.Adapter
	}
	return abi.LeafStub
}

// land is a link.Landing. No register has a value yet.
func (m *Maker) land() {
	m.selectMemory()
	m.findStore()
	m.loadMeter(m.sp)
	m.Return()
}

// support writes a link.Support, and returns its name.
func (m *Maker) support(kind support, id signatureID) string {
	switch kind {
	case entryAdapter:
		m.entry(m.signatures[id])
		return "entry" + m.signatureName(id)
	case exitAdapter:
		m.exit(m.signatures[id])
		return "exit" + m.signatureName(id)
	case tailExitAdapter:
		m.tailExit(id)
		return "tail_exit" + m.signatureName(id)
	case publicCall:
		m.publicCall()
		return "exit"
	case arrival:
		m.arrive()
		return "fiber"
	case fiberStart:
		m.startFiber()
		return abi.FiberStartName
	}
	m.callTrapService()
	return "raise_trap" // where tools/pith-gdb.py stops
}

// callee writes the leaf stub that a call goes to.
func (m *Maker) callee(c ir.Callee) {
	module := m.plan.Module
	switch c.Kind() {
	case ir.CallFunc:
		m.callThrough(m.plan.Funcs[c.Func()].Slot, module.FuncType(c.Func()))
	case ir.CallService:
		if c.Service() == abi.ServiceContNew {
			m.restartFiber()
		}
		m.service(c.Service(), nil)
	case ir.CallMakeRoom:
		m.makeRoom()
	case ir.CallThrow:
		m.service(abi.ServiceThrow, module.Types[module.Tags[c.Tag()]].Func.Params)
	case ir.CallRef:
		null := m.NewLabel()
		m.ifZero(m.reference, null)
		m.throughRef(exitAdapter, c.Type())
		m.raise(null, abi.TrapNullReference)
	case ir.CallTailRef:
		m.throughRef(tailExitAdapter, c.Type())
	case ir.CallIndirect:
		m.indirect(c.Table(), c.Type())
	case ir.CallMemoryCopy:
		m.memoryCopy(c.Memories())
	case ir.CallMemoryFill:
		to, _ := c.Memories()
		m.memoryFill(to)
	case ir.CallMemoryInit:
		to, _ := c.Memories()
		m.memoryInit(to)
	}
}

// callThrough calls the abi.FuncRef whose address is in a slot.
func (m *Maker) callThrough(slot abi.ContextOffset, t *wasm.FuncType) {
	m.copy(m.reference, m.slot(slot))
	m.JumpTo(symbol(exitAdapter.with(m.signatureOf(t))))
}

// service calls a service, with more arguments after its own.
func (m *Maker) service(service abi.Service, more []wasm.ValType) {
	params, results := service.Arity()
	words := func(n int) []wasm.ValType { return slices.Repeat([]wasm.ValType{wasm.I64}, n) }
	m.callThrough(m.slots.Service(service), &wasm.FuncType{Params: append(words(params), more...), Results: words(results)})
}

func (m *Maker) fragment(f outline.Fragment) {
	m.Append(f.Code)
	if f.Calls {
		m.JumpTo(symbol(link.CalleeSymbol(f.Callee)))
	} else {
		m.Return()
	}
}
