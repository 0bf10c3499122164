package opt

import (
	"math/big"
	"math/bits"
	"testing"

	"pgregory.net/rapid"

	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/frametable"
)

// division is a function that divides its parameter by a constant.
type division struct {
	op      ir.Op
	typ     ir.Type
	divisor int64
}

var divisions = []ir.Op{ir.OpDivS, ir.OpDivU, ir.OpRemS, ir.OpRemU}

func (d division) optimised(t rapid.TB) *ir.Func {
	f, origin := new(ir.Func), frametable.Origin{Offset: 1}
	f.Reset(0, 1)
	f.Results = append(f.Results, d.typ)
	args := [3]ir.Value{f.AddParam(ir.Entry, d.typ), f.Const(d.typ, d.divisor)}
	v := f.Append(ir.Entry, ir.Inst{Op: d.op, Type: d.typ, Args: args, Origin: origin})
	f.Append(ir.Entry, ir.Inst{Op: ir.OpReturn, Args: f.List([]ir.Value{v}), Origin: origin})
	var o Optimizer
	for _, pass := range Pipeline {
		o.Run(pass, f)
	}
	if err := ir.Verify(f); err != nil {
		t.Fatal(err)
	}
	return f
}

// wrap sign-extends an i32, which is how both constants and the values here are kept.
func wrap(t ir.Type, x int64) int64 { return x << (64 - t.Bits()) >> (64 - t.Bits()) }

// meanings has the operations that a division may turn into, written without the package's help.
var meanings = [ir.NumOps]func(x, y int64, ux, uy uint64) int64{
	ir.OpAdd:        func(x, y int64, _, _ uint64) int64 { return x + y },
	ir.OpSub:        func(x, y int64, _, _ uint64) int64 { return x - y },
	ir.OpMul:        func(x, y int64, _, _ uint64) int64 { return x * y },
	ir.OpAnd:        func(x, y int64, _, _ uint64) int64 { return x & y },
	ir.OpShl:        func(x, y int64, _, _ uint64) int64 { return x << y },
	ir.OpShrS:       func(x, y int64, _, _ uint64) int64 { return x >> y },
	ir.OpShrU:       func(_, y int64, ux, _ uint64) int64 { return int64(ux >> y) },
	ir.OpDivS:       func(x, y int64, _, _ uint64) int64 { return x / y },
	ir.OpRemS:       func(x, y int64, _, _ uint64) int64 { return x % y },
	ir.OpDivU:       func(_, _ int64, ux, uy uint64) int64 { return int64(ux / uy) },
	ir.OpRemU:       func(_, _ int64, ux, uy uint64) int64 { return int64(ux % uy) },
	ir.OpWrap:       func(x, _ int64, _, _ uint64) int64 { return x },
	ir.OpSignExtend: func(x, _ int64, _, _ uint64) int64 { return x },
	ir.OpZeroExtend: func(x, _ int64, _, _ uint64) int64 { return int64(uint32(x)) },
	ir.OpMulHighS: func(x, y int64, _, _ uint64) int64 {
		product := new(big.Int).Mul(big.NewInt(x), big.NewInt(y))
		return product.Rsh(product, 64).Int64()
	},
	ir.OpMulHighU: func(_, _ int64, ux, uy uint64) int64 {
		high, _ := bits.Mul64(ux, uy)
		return int64(high)
	},
}

func compute(op ir.Op, t ir.Type, x, y int64) int64 {
	return wrap(t, meanings[op](x, y, t.Unsigned(x), t.Unsigned(y)))
}

func valueOf(f *ir.Func, v ir.Value, param int64) int64 {
	in := f.Insts[f.Resolve(v)]
	switch in.Op {
	case ir.OpParam:
		return param
	case ir.OpConst, ir.OpInvalid:
		return in.Imm
	}
	return compute(in.Op, in.Type, valueOf(f, in.Args[0], param), valueOf(f, in.Args[1], param))
}

func traps(f *ir.Func) bool {
	for _, v := range f.Blocks[ir.Entry].Insts {
		if f.Insts[v].CanTrap() {
			return true
		}
	}
	return false
}

// check tries the dividends next to the multiples that are nearest to the ends of the ranges, where
// a reciprocal that is too coarse fails first, and one more.
func (d division) check(t rapid.TB, another int64) {
	d.divisor = wrap(d.typ, d.divisor)
	f := d.optimised(t)
	if d.divisor == 0 || d.divisor == -1 && d.op == ir.OpDivS {
		if !traps(f) {
			t.Fatalf("%+v has lost its trap:\n%s", d, f)
		}
		return
	}
	if d.divisor != -1 && traps(f) {
		t.Fatalf("%+v still divides:\n%s", d, f)
	}
	insts := f.Blocks[ir.Entry].Insts
	result, least := f.Args(insts[len(insts)-1])[0], int64(-1)<<(d.typ.Bits()-1)
	for _, end := range []int64{0, -1, least, ^least, d.divisor, wrap(d.typ, another)} {
		for _, near := range []int64{end, end - end%d.divisor, end - compute(ir.OpRemU, d.typ, end, d.divisor)} {
			for _, x := range []int64{wrap(d.typ, near-1), wrap(d.typ, near), wrap(d.typ, near+1)} {
				if got, want := valueOf(f, result, x), compute(d.op, d.typ, x, d.divisor); got != want {
					t.Fatalf("%+v of %d: got %d, want %d, from\n%s", d, x, got, want, f)
				}
			}
		}
	}
}

func TestDivisionBySmallNumbersAndNearPowersOfTwo(t *testing.T) {
	for _, typ := range []ir.Type{ir.I32, ir.I64} {
		for _, op := range divisions {
			for n := range typ.Bits() {
				for _, divisor := range []int64{n, 1<<n - 1, 1 << n, 1<<n + 1} {
					division{op, typ, divisor}.check(t, 1000)
					division{op, typ, -divisor}.check(t, 1000)
				}
			}
		}
	}
}

func TestDivisionByAnyConstant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		divisor, dividend := rapid.Int64().Draw(t, "divisor"), rapid.Int64().Draw(t, "dividend")
		for _, op := range divisions {
			division{op, ir.I32, divisor}.check(t, dividend)
			division{op, ir.I64, divisor}.check(t, dividend)
		}
	})
}
