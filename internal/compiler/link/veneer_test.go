package link

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/debuginfo/facts"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/wasm"
)

// veneered is toy with veneers, which are two bytes of offset and a mark.
var veneered = Format{
	Fields: []Field{toy.Fields[0], {
		Name: "address", Max: 1<<16 - 1,
		Add: func(code []byte, _ uint32, value int64) { binary.LittleEndian.PutUint16(code, uint16(value)) },
	}},
	Veneer:  &Veneer{For: 0, Bytes: "\x00\x00V", Kind: 1},
	MaxFunc: 100,
}

func linkWithVeneers(codes ...Code) (*Output, error) {
	in := input(codes...)
	in.Format = &veneered
	return Link(in, true, nil)
}

// chain returns functions of the given sizes, each of which calls the next. The last calls the first.
func chain(sizes ...int) (codes []Code) {
	for i, size := range sizes {
		codes = append(codes, calling(size, FuncSymbol(wasm.FuncIndex((i+1)%len(sizes)))))
	}
	return codes
}

func islandsOf(out *Output) []Stub {
	return slices.DeleteFunc(slices.Clone(out.Stubs), func(s Stub) bool { return s.Name != abi.VeneersName })
}

func TestCodeWhoseCallsAllReachHasNoVeneer(t *testing.T) {
	codes := chain(64, 64, 90)
	codes = append(codes, calling(90, FuncSymbol(2)))
	codes[2] = calling(90, FuncSymbol(0), FuncSymbol(3))
	with, err := linkWithVeneers(codes...)
	if err != nil {
		t.Fatal(err)
	}
	without, err := Link(input(codes...), true, nil)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(with.Program.Code, without.Program.Code) || !bytes.Equal(with.Links, without.Links) || !slices.Equal(with.Stubs, without.Stubs) {
		t.Error("the output differs from that of a target that has no veneers")
	}
}

func TestOneByteTooFarTakesOneVeneer(t *testing.T) {
	out, err := linkWithVeneers(chain(64, 65, 10)...)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := islandsOf(out), []Stub{{abi.VeneersName, abi.LeafStub, out.Funcs[2].Start + 10, 3}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAFunctionThatIsTooLongIsNamed(t *testing.T) {
	if _, err := linkWithVeneers(chain(1, 100, 100)...); err != nil {
		t.Error(err)
	}
	if _, err := linkWithVeneers(chain(1, 100, 101)...); !errors.Is(err, limit.Err) || !strings.Contains(err.Error(), "function 2 would have 101 bytes") {
		t.Errorf("got %v", err)
	}
}

func TestAVeneerForASwitchIsEnteredWithAFrame(t *testing.T) {
	if got := veneerKind(&piece{symbol: CalleeSymbol(ir.SuspendCallee(0))}); got != abi.Adapter {
		t.Errorf("got kind %d", got)
	}
}

func TestEveryCallArrives(t *testing.T) {
	veneers, spare := 0, 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		codes := make([]Code, 2+r.IntN(60))
		for i := range codes {
			symbols := []Symbol{FuncSymbol(wasm.FuncIndex((i + 1) % len(codes)))}
			for range r.IntN(8) {
				symbols = append(symbols, []Symbol{
					FuncSymbol(wasm.FuncIndex(r.IntN(len(codes)))),
					CalleeSymbol(ir.ServiceCallee(abi.Service(r.IntN(4)))),
					Support.Symbol(uint32(2 + r.IntN(200))), // so many that some islands lie among them
				}[r.IntN(3)])
			}
			codes[i] = calling(len(symbols)+r.IntN(1+r.IntN(92)), symbols...)
		}
		out, err := linkWithVeneers(codes...)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		all, used := checkCalls(t, out)
		veneers, spare = veneers+all, spare+all-used
		if again, _ := linkWithVeneers(codes...); !bytes.Equal(again.Program.Code, out.Program.Code) {
			t.Errorf("seed %d gives other code the second time", seed)
		}
	}
	if veneers < 1000 || 100*spare > veneers {
		t.Errorf("of %d veneers, %d are never used", veneers, spare)
	}
}

// checkCalls follows each call in the code, and counts the veneers and those that are used.
func checkCalls(t *testing.T, out *Output) (all, used int) {
	t.Helper()
	code, isUsed, covered := out.Program.Code, map[uint32]bool{}, make([]int, out.Program.ConstantsStart)
	cover := func(start, size uint32) {
		for i := range size {
			covered[start+i]++
		}
	}
	for _, f := range out.Funcs {
		cover(f.Start, f.Size)
	}
	for _, s := range out.Stubs {
		cover(s.Start, s.Size)
		for at := s.Start; s.Name == abi.VeneersName && at < s.Start+s.Size; at += uint32(len(veneered.Veneer.Bytes)) {
			isUsed[at] = false
		}
	}
	if slices.Min(covered) != 1 || slices.Max(covered) != 1 || out.Program.FunctionsStart != out.Funcs[0].Start {
		t.Fatalf("the functions %v and the stubs %v do not divide the code", out.Funcs, out.Stubs)
	}
	links, _ := facts.ReadLinks(out.Links)
	for _, p := range links.Pieces {
		for _, s := range p.Sites {
			to := p.Start + s.At + uint32(int8(code[p.Start+s.At]))
			if was, isVeneer := isUsed[to]; isVeneer && code[to+2] == 'V' {
				if !was {
					used++
				}
				isUsed[to], to = true, uint32(binary.LittleEndian.Uint16(code[to:]))
			}
			if to != s.Target {
				t.Fatalf("the call at %d goes to %d, not %d", p.Start+s.At, to, s.Target)
			}
		}
	}
	return len(isUsed), used
}
