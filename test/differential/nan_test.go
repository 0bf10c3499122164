//go:build cgo

package differential

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/pithwasm/pith/internal/wat"
)

// The other generators seldom make a NaN and then show its bits. This one does little else.

const nanOperands = 32 // vectors, at the start of memory

// nanProgram stores the results of floating-point arithmetic on NaNs, and on what makes them.
func nanProgram(_ context.Context, seed uint64) (p program, err error) {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0))}
	var body strings.Builder
	for i := range 24 {
		t := pick(g, f32, f64, v128)
		fmt.Fprintf(&body, "(%s.store (i32.const %d) %s)\n", t, 16*(nanOperands+i), g.arithmetic(t, 1+g.IntN(3)))
	}
	p = program{Stateless: true, showsNaNs: true}
	p.text = fmt.Sprintf(`(module (memory (export "memory") 1) (func (export "f") (local $f32 f32) (local $f64 f64) (local $v128 v128) %s))`, &body)
	for range callsPerExport {
		var operands []byte
		for range 2 * nanOperands {
			operands = binary.LittleEndian.AppendUint64(operands, g.awkwardFloats())
		}
		p.Calls = append(p.Calls, call{Name: "f", Patches: []patch{{0, operands}}})
	}
	p.binary, err = wat.Assemble(p.text)
	return p, err
}

// awkwardFloats returns an f64 or two f32, with any signs: each a zero, a one, an infinity or a NaN.
func (g *generator) awkwardFloats() uint64 {
	narrow := func() uint64 {
		return pick(g, 0, 0x3f800000, 0x7f800000, 0x7f800000|g.Uint64N(1<<23)) | g.Uint64N(2)<<31
	}
	wide := pick(g, 0, 0x3ff<<52, 0x7ff<<52, 0x7ff<<52|g.Uint64N(1<<52)) | g.Uint64N(2)<<63
	return pick(g, wide, narrow()<<32|narrow())
}

func (g *generator) arithmetic(t valType, depth int) string {
	if depth == 0 {
		return g.awkwardOperand(t)
	}
	shape, x := t, func() string { return g.arithmetic(t, g.IntN(depth)) }
	exact := []string{"copysign"}
	if t == v128 {
		shape, exact = pick[valType](g, "f32x4", "f64x2"), []string{"pmin", "pmax"}
	}
	switch g.IntN(8) {
	case 0, 1:
		return apply(shape, pick(g, "sqrt", "ceil", "floor", "trunc", "nearest", "neg", "abs"), x())
	case 2:
		return apply(shape, pick(g, exact...), x(), x())
	case 3:
		return fmt.Sprintf("(local.tee $%s %s)", t, g.arithmetic(t, depth))
	case 4:
		return g.resized(shape, depth-1)
	}
	return apply(shape, pick(g, "add", "sub", "mul", "div", "min", "max"), x(), x())
}

func (g *generator) resized(shape valType, depth int) string {
	switch shape {
	case f32:
		return apply(shape, "demote_f64", g.arithmetic(f64, depth))
	case f64:
		return apply(shape, "promote_f32", g.arithmetic(f32, depth))
	case "f32x4":
		return apply(shape, "demote_f64x2_zero", g.arithmetic(v128, depth))
	}
	return apply(shape, "promote_low_f32x4", g.arithmetic(v128, depth))
}

func (g *generator) awkwardOperand(t valType) string {
	switch choice := g.IntN(5); {
	case choice == 0:
		return fmt.Sprintf("(local.get $%s)", t)
	case choice > 1:
		return fmt.Sprintf("(%s.load (i32.const %d))", t, 16*g.IntN(nanOperands))
	case t == f32:
		return fmt.Sprintf("(f32.reinterpret_i32 (i32.const %#x))", uint32(g.awkwardFloats()))
	case t == f64:
		return fmt.Sprintf("(f64.reinterpret_i64 (i64.const %#x))", g.awkwardFloats())
	}
	return fmt.Sprintf("(v128.const i64x2 %#x %#x)", g.awkwardFloats(), g.awkwardFloats())
}
