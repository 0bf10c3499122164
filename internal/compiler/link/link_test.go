package link

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/plan"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/wasm"
)

// toy is a target whose one field is a byte that counts from itself.
var toy = Format{Fields: []Field{{
	Name: "short call", Relative: true, Min: math.MinInt8, Max: math.MaxInt8,
	Add: func(code []byte, _ uint32, value int64) { code[0] += byte(value) },
}}}

// calling returns code of the given size whose first bytes refer to symbols.
func calling(size int, symbols ...Symbol) Code {
	code := Code{Bytes: make([]byte, size)}
	for i, s := range symbols {
		code.Relocs = append(code.Relocs, Reloc{To: s, At: uint32(i)})
	}
	return code
}

// toyStubs has one entry, and stubs of one byte: a service's slot, or else a call of function 2.
type toyStubs struct {
	Stubs
	made int
}

var toFunc2 = Support.Symbol(1)

func (*toyStubs) Entry(wasm.FuncIndex) Symbol { return Support.Symbol(0) }

func (*toyStubs) Needs(s Symbol) Needs {
	switch {
	case s == toFunc2:
		return Needs{Symbols: []Symbol{FuncSymbol(2)}}
	case s.Kind() == Callee:
		return Needs{Services: []abi.Service{s.Callee().Service()}}
	}
	return Needs{}
}

func (t *toyStubs) Make(s Symbol, slots *Slots) (Code, abi.CodeKind, string) {
	t.made++
	if s.Kind() == Callee {
		return Code{Bytes: []byte{byte(slots.Service(s.Callee().Service()))}}, abi.LeafStub, "service"
	}
	return calling(1, t.Needs(s).Symbols...), abi.Adapter, "adapter"
}

// input has a function for each code. Only the first escapes.
func input(codes ...Code) Input {
	m := &wasm.Module{Types: make([]wasm.SubType, 1), Funcs: make([]wasm.TypeIndex, len(codes))}
	in := Input{Plan: plan.New(m, make([]wasm.Summary, len(codes)), plan.Options{}, nil), Stubs: new(toyStubs), Format: &toy}
	in.Plan.Funcs[0].Escapes = true
	for _, code := range codes {
		in.Funcs = append(in.Funcs, Compiled{Code: code})
	}
	return in
}

func TestAFieldHoldsItsWholeRangeAndNoMore(t *testing.T) {
	out, err := Link(input(calling(math.MaxInt8, FuncSymbol(1)), calling(1)), false, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := out.Program.Code[out.Funcs[0].Start]; got != math.MaxInt8 {
		t.Errorf("the field holds %d", got)
	}
	if _, err := Link(input(calling(math.MaxInt8+1, FuncSymbol(1)), calling(1)), false, nil); !errors.Is(err, limit.Err) {
		t.Errorf("one byte farther: got %v", err)
	}
}

func TestKeptAgreesWithLinkAndMakesNoStub(t *testing.T) {
	in := input(calling(1, toFunc2), calling(1, FuncSymbol(0)), calling(1, EntranceSymbol(3)), calling(1))
	if got, want := Kept(in.Plan, in.Funcs, in.Stubs, nil), []bool{true, false, true, true}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if made := in.Stubs.(*toyStubs).made; made != 0 {
		t.Errorf("%d stubs were made", made)
	}
	out, err := Link(in, false, nil)
	if err != nil {
		t.Fatal(err)
	}
	var linked []wasm.FuncIndex
	for _, f := range out.Funcs {
		linked = append(linked, f.Index)
	}
	if want := []wasm.FuncIndex{0, 2, 3}; !slices.Equal(linked, want) {
		t.Errorf("functions %v are linked, want %v", linked, want)
	}
}

func TestOnlyLinkedStubsGetSlots(t *testing.T) {
	service := func(s abi.Service) Symbol { return CalleeSymbol(ir.ServiceCallee(s)) }
	in := input(calling(2, service(abi.ServiceThrow), service(abi.ServiceArrive)), calling(1, service(abi.ServiceReserve)))
	out, err := Link(in, false, nil)
	if err != nil {
		t.Fatal(err)
	}
	const first = abi.ContextHeaderSize
	p := out.Program
	if len(p.Services) != 2 || p.Services[0].Service != abi.ServiceThrow || p.ContextSize != uint32(first+16) {
		t.Errorf("a context of %d bytes has the services %v", p.ContextSize, p.Services)
	}
	if want := []byte{byte(first), byte(first + 8)}; !slices.Equal(p.Code[:2], want) {
		t.Errorf("the stubs were given the slots %v, want %v", p.Code[:2], want)
	}
}

func TestAFunctionThatGrowsLeavesTheBytesOfThoseAfterIt(t *testing.T) {
	constant := Constant{Bytes: ir.Vector{1, 2, 3}, Size: 16}
	reader := calling(3, OwnConstant.Symbol(0))
	reader.Constants = []Constant{constant}
	for size := 1; size <= 17; size++ {
		out, err := Link(input(calling(size, FuncSymbol(1)), reader), false, nil)
		if err != nil {
			t.Fatal(err)
		}
		p, start := out.Program, out.Funcs[1].Start
		if got := p.Code[start]; int(got) != len(reader.Bytes) {
			t.Errorf("after a function of %d bytes, the constant is %d away", size, got)
		}
		// The entry has one byte.
		if at := (1 + size + len(reader.Bytes) + 15) &^ 15; !slices.Equal(p.Code[at:], constant.Bytes[:]) || p.StubsStart != out.Stubs[0].Start {
			t.Errorf("after a function of %d bytes, the code is %v, with stubs from %d", size, p.Code, p.StubsStart)
		}
	}
}
