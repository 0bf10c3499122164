package ir

import (
	"math"
	"testing"
	"unsafe"
)

func TestTwoInstructionsFitACacheLine(t *testing.T) {
	if size := unsafe.Sizeof(Inst{}); size != 32 {
		t.Errorf("an Inst takes %d bytes, want 32", size)
	}
}

func TestConstantsAreEqualExactlyIfTheirHandlesAre(t *testing.T) {
	var f Func
	f.Reset(0, 1)
	type constant struct {
		typ  Type
		bits int64
	}
	seen := make(map[Value]constant)
	for round := range 2 {
		for bits := range int64(500) {
			for _, typ := range []Type{I32, I64, F32, F64, V128} {
				v := f.Const(typ, bits)
				if was, ok := seen[v]; ok != (round == 1) || ok && was != (constant{typ, bits}) {
					t.Fatalf("round %d: %s %d has the handle of %v", round, typ, bits, was)
				}
				seen[v] = constant{typ, bits}
			}
		}
	}
	if f.Const(I32, -1) != f.Const(I32, math.MaxUint32) {
		t.Error("the bits above the 32nd tell two i32 constants apart")
	}
}

func TestRelations(t *testing.T) {
	want := map[Cond]func(x, y int64) bool{
		Eq:  func(x, y int64) bool { return x == y },
		LtS: func(x, y int64) bool { return x < y },
		LeS: func(x, y int64) bool { return x <= y },
		LtU: func(x, y int64) bool { return uint64(x) < uint64(y) },
		LeU: func(x, y int64) bool { return uint64(x) <= uint64(y) },
	}
	values := []int64{math.MinInt64, -1, 0, 1, math.MaxInt64}
	for c, holds := range want {
		for _, x := range values {
			for _, y := range values {
				if w := holds(x, y); c.Holds(x, y) != w || c.Negated().Holds(x, y) == w || c.Swapped().Holds(y, x) != w {
					t.Errorf("%s, its negation or its swap is wrong for %d and %d", c, x, y)
				}
			}
		}
	}
}

func TestTheTableOfRelationsAgreesWithItself(t *testing.T) {
	for c := range NumConds {
		n := c.Negated()
		if n == c || n.Negated() != c || c.Swapped().Swapped() != c || n.Swapped() != c.Swapped().Negated() {
			t.Errorf("%s has the negation %s and the swap %s", c, n, c.Swapped())
		}
		if c.IsFloat() != (c.HoldsOfNaN() != n.HoldsOfNaN()) {
			t.Errorf("of a NaN, %s gives %t and %s gives %t", c, c.HoldsOfNaN(), n, n.HoldsOfNaN())
		}
		u := c.Unsigned()
		if u.Holds(0, 1) != c.Holds(0, 1) || u.Holds(1, 1) != c.Holds(1, 1) || u.Holds(-1, 1) != c.Holds(2, 1) {
			t.Errorf("%s is not %s without sign", u, c)
		}
	}
}
