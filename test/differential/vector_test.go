//go:build cgo

package differential

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pithwasm/pith/internal/wasm"
)

// vectorOp is a SIMD instruction.
type vectorOp struct {
	name   string
	params []valType // without an address
	// lanes bounds its lane immediate, if it has one.
	lanes              int
	accesses, makesNaN bool
}

// vectorOps lists the instructions by their result, which a store lacks. It leaves out constants,
// shuffles and the relaxed instructions.
var vectorOps = sync.OnceValue(func() map[valType][]vectorOp {
	makesNaN := regexp.MustCompile(`^f.*\.(add|sub|mul|div|sqrt|min|max|ceil|floor|trunc|nearest|demote.*|promote.*)$`)
	ops := make(map[valType][]vectorOp)
	for op := range wasm.NumOpcodes {
		params, result, ok := op.Signature()
		name := op.String()
		if !op.IsSIMD() || !ok || !strings.Contains(name, ".") || strings.Contains(name, "relaxed") || op == wasm.OpV128Const || op == wasm.OpI8x16Shuffle {
			continue
		}
		v := vectorOp{name: name, accesses: op.AccessSize() > 0, makesNaN: makesNaN.MatchString(name)}
		if v.params = convert(params, func(t wasm.ValType) valType { return valType(t.String()) }); v.accesses {
			v.params = v.params[1:]
		}
		switch hasLane := strings.Contains(name, "_lane"); {
		case hasLane && v.accesses:
			v.lanes = 16 / op.AccessSize()
		case hasLane:
			v.lanes, _ = strconv.Atoi(name[strings.Index(name, "x")+1 : strings.Index(name, ".")])
		}
		var t valType
		if result.Kind != 0 {
			t = valType(result.String())
		}
		ops[t] = append(ops[t], v)
	}
	return ops
})

// vector returns a SIMD instruction with a result of type t, or a store if t is empty.
func (g *generator) vector(t valType, depth int) string {
	switch {
	case t == v128 && g.oneIn(10):
		return g.shuffle(depth)
	case t == v128 && g.oneIn(3):
		return g.vectorIdiom(depth)
	}
	return g.vectorInstruction(pick(g, vectorOps()[t]...), depth)
}

func (g *generator) vectorInstruction(op vectorOp, depth int) string {
	var immediates, operands string
	if op.accesses {
		immediates, operands = g.placeApart(depth)
	}
	if op.lanes > 0 {
		immediates += fmt.Sprint(" ", g.IntN(op.lanes))
	}
	for _, param := range op.params {
		if param == v128 && depth >= 0 && g.oneIn(3) {
			operands += g.shaped(op.operandShape(), depth-1)
		} else {
			operands += g.exact(param, depth)
		}
	}
	code := "(" + op.name + " " + immediates + " " + operands + ")"
	if op.makesNaN {
		return g.withoutNaNs(op.shape(), code)
	}
	return code
}

func (g *generator) withoutNaNs(shape valType, code string) string {
	if g.showsNaNs {
		return code
	}
	return fmt.Sprintf("(v128.and (local.tee $v128 %s) (%s.eq (local.get $v128) (local.get $v128)))", code, shape)
}

var (
	integerShapes = []valType{"i8x16", "i16x8", "i32x4", "i64x2"}
	shapeName     = regexp.MustCompile(`[if]\d+x\d+|v128`)
)

func (op vectorOp) shape() valType { return valType(op.name[:strings.Index(op.name, ".")]) }

func (op vectorOp) operandShape() valType {
	names := shapeName.FindAllString(op.name, -1)
	return valType(names[len(names)-1])
}

// shaped returns a vector that suits an instruction on lanes of some shape, as the operands in real code do.
func (g *generator) shaped(shape valType, depth int) string {
	switch g.IntN(8) {
	case 0:
		return g.laneConstant()
	case 1:
		return g.shuffle(depth)
	case 2:
		return g.vectorInstruction(g.vectorOpWhere(v128, "."), depth)
	}
	return g.vectorInstruction(g.vectorOpWhere(shape, "."), depth)
}

// vectorOpWhere returns an instruction that makes a vector of some shape, and if there is one, that has part in its name.
func (g *generator) vectorOpWhere(shape valType, part string) (op vectorOp) {
	all := vectorOps()[v128]
	for _, i := range g.Perm(len(all)) {
		if all[i].shape() != shape {
			continue
		}
		if op = all[i]; strings.Contains(op.name, part) {
			break
		}
	}
	return op
}

// laneConstant returns a vector whose lanes are all the same.
func (g *generator) laneConstant() string {
	bits := 8 << g.IntN(4)
	lane := pick(g, 0, uint64(g.integerBits()), g.Uint64N(256)<<(8*g.IntN(4)), ^(g.Uint64N(256) << (8 * g.IntN(4))), uint64(math.Float32bits(float32(g.floatValue()))))
	lanes := slices.Repeat([]uint64{lane << (64 - bits) >> (64 - bits)}, 128/bits)
	return fmt.Sprintf("(v128.const i%dx%d %s)", bits, len(lanes), words(lanes))
}

func (g *generator) noisyVector(depth int) string {
	if g.oneIn(2) {
		return g.value(v128, depth)
	}
	return fmt.Sprintf("(v128.xor (v128.load (i32.const %d)) (v128.const i64x2 %d %d))", g.IntN(pointerLimit), g.Uint64(), g.Uint64())
}

// vectorIdiom is as idiom is for integers.
func (g *generator) vectorIdiom(depth int) string {
	size := 1 + g.IntN(3)
	shape, bits, x := integerShapes[size], 8<<size, func() string { return g.noisyVector(depth) }
	made := func(part string) string { return g.vectorInstruction(g.vectorOpWhere(shape, part), depth-1) }
	shifted := func(op, code string) string { return apply(shape, op, code, literal(i32, g.IntN(bits+2))) }
	if g.oneIn(6) {
		shape = pick[valType](g, "f32x4", "f64x2")
		if g.oneIn(2) {
			return g.withoutNaNs(shape, g.eitherWay(shape, "mul", x(), pick(g, made("splat"), g.shuffle(depth))))
		}
		rounded := apply(shape, pick(g, "ceil", "floor", "trunc", "nearest"), x())
		return apply("i32x4", "trunc_sat_"+string(shape)+pick(g, "_s", "_u")+map[valType]string{"f64x2": "_zero"}[shape], rounded)
	}
	switch g.IntN(10) {
	case 6, 7: // Only a part of one lane is used.
		whole := apply(shape, pick(g, "add", "sub"), g.shuffle(depth), x())
		return apply("i8x16", "splat", apply("i8x16", "extract_lane_u", fmt.Sprint(g.IntN(16)), whole))
	case 0:
		return g.eitherWay(shape, pick(g, "add", "sub"), x(), made(pick(g, "extend", "extadd", "extmul", ".mul")))
	case 1:
		return g.eitherWay(shape, pick(g, "add", "sub"), x(), shifted(pick(g, "shr_s", "shr_u"), x()))
	case 2:
		extend := g.vectorOpWhere(shape, "extend")
		return apply(shape, pick(g, "add", "sub", "mul"), g.vectorInstruction(extend, depth), pick(g, g.vectorInstruction(extend, depth), made("extend")))
	case 3:
		return g.eitherWay(shape, "mul", x(), pick(g, made("splat"), g.shuffle(depth)))
	case 4:
		return shifted("shl", made("extend"))
	case 5:
		return apply(shape, "ne", g.eitherWay(v128, pick(g, "and", "or"), x(), pick(g, g.laneConstant(), made(".ne"))), "(v128.const i64x2 0 0)")
	}
	size = min(size, 2)
	shape, bits = integerShapes[size], 8<<size
	mask := apply(shape, "splat", literal(i32, g.nearly(1<<(bits/2)-1)))
	operand := func() string {
		return pick(g, shifted(pick(g, "shr_s", "shr_u"), x()), g.eitherWay(v128, "and", x(), mask))
	}
	return apply(integerShapes[size-1], "narrow_"+string(shape)+pick(g, "_s", "_u"), operand(), operand())
}

// shuffle moves lanes of one width, at random or in a run, as the processor's own shuffles do.
func (g *generator) shuffle(depth int) string {
	width, from, step := pick(g, 1, 2, 4, 8), pick(g, 16, 32), pick(g, 0, 0, 1, 2)
	repeats, blends := g.oneIn(4), g.oneIn(6)
	var lanes []int
	for at := g.IntN(from); len(lanes) < 16; at += step {
		switch {
		case repeats:
			step = 0
		case blends:
			at = (len(lanes) + 16*g.IntN(2)) / width
		case step == 0:
			at = g.IntN(from)
		}
		for i := range width {
			lanes = append(lanes, (at*width+i)%from)
		}
	}
	operands := []string{g.noisyVector(depth), g.noisyVector(depth)}
	if g.oneIn(5) {
		operands[g.IntN(2)] = "(v128.const i64x2 0 0)"
	}
	return fmt.Sprintf("(i8x16.shuffle %s %s)", words(lanes), words(operands))
}
