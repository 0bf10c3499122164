package amd64

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// Stubs makes the code that belongs to no function of the module, on the linker's demand.
type Stubs struct {
	buffer
	plan *plan.Plan
	// program collects the slots that the stubs need the runtime to fill.
	program *image.Program

	signatures   []signature
	signatureIDs map[signature]SignatureID
	tables       map[wasm.TableIndex]*tableFormat
}

// SignatureID numbers the signatures that differ in how values are passed.
type SignatureID uint32

// typeList has an ir.Type in each byte, so that it can be a key.
type typeList string

type signature struct{ params, results typeList }

// NewStubs returns a maker of stubs for a module.
func NewStubs(p *plan.Plan, program *image.Program) *Stubs {
	return &Stubs{
		plan: p, program: program,
		signatureIDs: make(map[signature]SignatureID), tables: make(map[wasm.TableIndex]*tableFormat),
	}
}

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

// Make returns the stub or adapter for a target that is not a compiled function or data.
func (s *Stubs) Make(t Target) (code Code, kind abi.CodeKind, name string) {
	switch t.Kind {
	case ToExit:
		return s.exit(s.signatures[t.Index()]), abi.Adapter, "exit" + s.SignatureName(SignatureID(t.Index()))
	case ToSwitch:
		return s.switchOut(), abi.Adapter, "exit"
	case ToTailExit:
		return s.tailExit(SignatureID(t.Index())), abi.Adapter, "tail_exit" + s.SignatureName(SignatureID(t.Index()))
	case ToFiber:
		return s.fiberPart(fiberPart(t.Index()))
	case ToEntrance:
		return s.entrance(wasm.FuncIndex(t.Index())), abi.LeafStub, fmt.Sprintf("record[%d]", t.Index())
	case ToLanding:
		s.selectMemory()
		s.ret()
		return s.done(), abi.LeafStub, "landing"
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
		null := s.jumpAhead(ccE)
		s.throughRef(ToExit, c.Type())
		s.raise(null, abi.TrapNullReference)
	case ir.CallTailRef:
		s.throughRef(ToTailExit, c.Type())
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

func (s *Stubs) done() Code {
	defer s.reset()
	return s.finish()
}

func inContextAt(slot abi.ContextOffset) operand { return at(contextReg, int32(slot)) }

// callThrough calls the abi.FuncRef whose address is in a slot.
func (s *Stubs) callThrough(slot abi.ContextOffset, id SignatureID) {
	s.op(opLoad|wide, referenceReg, inContextAt(slot))
	s.jumpOut(indexTarget(ToExit, uint32(id)))
}

// serviceSlot returns the slot with the address of a service's abi.FuncRef.
func (s *Stubs) serviceSlot(service abi.Service) abi.ContextOffset {
	slots := &s.program.Services
	i := slices.IndexFunc(*slots, func(slot image.ServiceSlot) bool { return slot.Service == service })
	if i < 0 {
		i, *slots = len(*slots), append(*slots, image.ServiceSlot{Service: service, Slot: s.plan.NewSlot(wordSize)})
	}
	return (*slots)[i].Slot
}

// service calls a service, with more arguments after its own.
func (s *Stubs) service(service abi.Service, more []wasm.ValType) {
	params, results := service.Arity()
	words := func(n int) []wasm.ValType { return slices.Repeat([]wasm.ValType{wasm.I64}, n) }
	s.callThrough(s.serviceSlot(service), s.Signature(&wasm.FuncType{Params: append(words(params), more...), Results: words(results)}))
}

// raise binds a label to a trap.
func (s *Stubs) raise(l label, t abi.Trap) {
	s.bind(l)
	s.code = x86.AppendTrap(s.code, t)
}
