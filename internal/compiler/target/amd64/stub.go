package amd64

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/outline"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/wasm"
)

// Stubs makes the code that belongs to no function of the module, on the linker's demand.
type Stubs struct {
	buffer
	plan      *plan.Plan
	fragments []outline.Fragment
	slots     *link.Slots

	signatures   []signature
	signatureIDs map[signature]SignatureID
	tables       map[wasm.TableIndex]*tableFormat
}

// SignatureID numbers the signatures that differ in how values are passed.
type SignatureID uint32

// typeList has an ir.Type in each byte, so that it can be a key.
type typeList string

type signature struct{ params, results typeList }

func (s *Stubs) typeListOf(types []wasm.ValType) typeList {
	list := make([]byte, len(types))
	for i, t := range types {
		list[i] = byte(ir.TypeOf(t, s.plan.Module.Types))
	}
	return typeList(list)
}

func (l typeList) String() string {
	names := make([]string, len(l))
	for i := range len(l) {
		names[i] = ir.Type(l[i]).String()
	}
	return strings.Join(names, ",")
}

// Signature returns the number of a function type's signature.
func (s *Stubs) Signature(t *wasm.FuncType) SignatureID {
	return s.intern(signature{s.typeListOf(t.Params), s.typeListOf(t.Results)})
}

func (s *Stubs) intern(sig signature) SignatureID {
	id, ok := s.signatureIDs[sig]
	if !ok {
		id = SignatureID(len(s.signatures))
		s.signatures, s.signatureIDs[sig] = append(s.signatures, sig), id
	}
	return id
}

// SignatureName spells a signature out, for the name of an adapter.
func (s *Stubs) SignatureName(id SignatureID) string {
	return fmt.Sprintf("(%s)(%s)", s.signatures[id].params, s.signatures[id].results)
}

// NewStubs returns a maker of stubs for a module.
func NewStubs(p *plan.Plan, fragments []outline.Fragment) *Stubs {
	return &Stubs{
		plan: p, fragments: fragments,
		signatureIDs: make(map[signature]SignatureID), tables: make(map[wasm.TableIndex]*tableFormat),
	}
}

// support is a kind of link.Support. It takes the low bits of the index, and a signature or a part the rest.
type support uint32

const (
	entryAdapter support = iota
	exitAdapter
	tailExitAdapter
	switchAdapter
	fiberAdapter

	supportBits = 4
)

func (k support) symbol(n uint32) link.Symbol { return link.Support.Symbol(n<<supportBits | uint32(k)) }

func supportOf(t link.Symbol) (support, uint32) {
	return support(t.Index() & (1<<supportBits - 1)), t.Index() >> supportBits
}

// Entry implements link.Stubs.
func (s *Stubs) Entry(f wasm.FuncIndex) link.Symbol {
	return entryAdapter.symbol(uint32(s.Signature(s.plan.Module.FuncType(f))))
}

// Needs implements link.Stubs.
func (s *Stubs) Needs(t link.Symbol) link.Needs {
	calls := func(service abi.Service) link.Needs { return link.Needs{Services: []abi.Service{service}} }
	leadsTo := func(to link.Symbol) link.Needs { return link.Needs{Symbols: []link.Symbol{to}} }
	switch c := t.Callee(); {
	case t == partArrive.target():
		return calls(abi.ServiceArrive)
	case t == partGrow.target():
		return calls(abi.ServiceGrowStack)
	case t.Kind() == link.Entrance:
		return leadsTo(link.FuncSymbol(wasm.FuncIndex(t.Index())))
	case t.Kind() == link.Fragment && s.fragments[t.Index()].Calls:
		return leadsTo(link.CalleeSymbol(s.fragments[t.Index()].Callee))
	case t.Kind() != link.Callee:
	case c.Kind() == ir.CallService:
		return calls(c.Service())
	case c.Kind() == ir.CallMakeRoom:
		return calls(abi.ServiceReserve)
	case c.Kind() == ir.CallThrow:
		return calls(abi.ServiceThrow)
	case c.Kind() == ir.CallIndirect && s.plan.Tables[c.Table()].Constant:
		return leadsTo(link.Table.Symbol(uint32(c.Table())))
	case c.Kind() == ir.CallIndirect:
		return link.Needs{Types: []wasm.TypeIndex{c.Type()}}
	}
	return link.Needs{}
}

func (s *Stubs) support(kind support, n uint32) (link.Code, abi.CodeKind, string) {
	switch id := SignatureID(n); kind {
	case entryAdapter:
		return s.entry(id), abi.Adapter, "entry" + s.SignatureName(id)
	case exitAdapter:
		return s.exit(s.signatures[id]), abi.Adapter, "exit" + s.SignatureName(id)
	case tailExitAdapter:
		return s.tailExit(id), abi.Adapter, "tail_exit" + s.SignatureName(id)
	case switchAdapter:
		return s.switchOut(), abi.Adapter, "exit"
	}
	return s.fiberPart(fiberPart(n))
}

// Make implements link.Stubs.
func (s *Stubs) Make(t link.Symbol, slots *link.Slots) (code link.Code, kind abi.CodeKind, name string) {
	s.slots = slots
	switch t.Kind() {
	case link.Support:
		return s.support(supportOf(t))
	case link.Entrance:
		return s.entrance(wasm.FuncIndex(t.Index())), abi.LeafStub, fmt.Sprintf("record[%d]", t.Index())
	case link.Landing:
		s.selectMemory()
		s.Return()
		return s.done(), abi.LeafStub, "landing"
	case link.Fragment:
		return s.Fragment(s.fragments[t.Index()]), abi.Fragment, "outlined"
	}
	switch c := t.Callee(); c.Kind() {
	case ir.CallFunc:
		s.callThrough(s.plan.Funcs[c.Func()].Slot, s.Signature(s.plan.Module.FuncType(c.Func())))
	case ir.CallResume:
		return s.resume(c.Site()), abi.Adapter, c.String()
	case ir.CallSuspend:
		return s.suspend(c.Tag()), abi.Adapter, c.String()
	case ir.CallSwitch:
		return s.switchTo(c.Tag()), abi.Adapter, c.String()
	case ir.CallService:
		if c.Service() == abi.ServiceContNew {
			s.restartFiber()
		}
		s.service(c.Service(), nil)
	case ir.CallMakeRoom:
		s.makeRoom()
	case ir.CallThrow:
		m := s.plan.Module
		s.service(abi.ServiceThrow, m.Types[m.Tags[c.Tag()]].Func.Params)
	case ir.CallRef:
		s.op(opTest|wide, referenceReg, direct(referenceReg))
		null := s.JumpAhead(ccE)
		s.throughRef(exitAdapter, c.Type())
		s.raise(null, abi.TrapNullReference)
	case ir.CallTailRef:
		s.throughRef(tailExitAdapter, c.Type())
	case ir.CallIndirect:
		s.indirect(c.Table(), c.Type())
	case ir.CallMemoryCopy:
		s.memoryCopy(c.Memories())
	case ir.CallMemoryFill:
		to, _ := c.Memories()
		s.memoryFill(to)
	}
	return s.done(), abi.LeafStub, t.Callee().String()
}

func (s *Stubs) done() link.Code {
	defer s.Reset()
	return s.Finish(&encoding)
}

func inContextAt(slot abi.ContextOffset) operand { return at(contextReg, int32(slot)) }

// callThrough calls the abi.FuncRef whose address is in a slot.
func (s *Stubs) callThrough(slot abi.ContextOffset, id SignatureID) {
	s.op(opLoad|wide, referenceReg, inContextAt(slot))
	s.jumpOut(exitAdapter.symbol(uint32(id)))
}

// service calls a service, with more arguments after its own.
func (s *Stubs) service(service abi.Service, more []wasm.ValType) {
	params, results := service.Arity()
	words := func(n int) []wasm.ValType { return slices.Repeat([]wasm.ValType{wasm.I64}, n) }
	s.callThrough(s.slots.Service(service), s.Signature(&wasm.FuncType{Params: append(words(params), more...), Results: words(results)}))
}

// raise binds a label to a trap.
func (s *Stubs) raise(l label, t abi.Trap) {
	s.Bind(l)
	s.Code = x86.AppendTrap(s.Code, t)
}

// Fragment returns the code of a fragment.
func (s *Stubs) Fragment(f outline.Fragment) link.Code {
	s.Code = append(s.Code, f.Code...)
	if f.Calls {
		s.jumpOut(link.CalleeSymbol(f.Callee))
	} else {
		s.Return()
	}
	return s.done()
}
