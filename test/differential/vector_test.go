//go:build cgo

package differential

import (
	"fmt"
	"regexp"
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
	if t == v128 && g.oneIn(10) {
		return g.shuffle(depth)
	}
	op := pick(g, vectorOps()[t]...)
	var immediates, operands string
	if op.accesses {
		immediates, operands = g.placeApart(depth)
	}
	if op.lanes > 0 {
		immediates += fmt.Sprint(" ", g.IntN(op.lanes))
	}
	for _, param := range op.params {
		operands += g.exact(param, depth)
	}
	code := "(" + op.name + " " + immediates + " " + operands + ")"
	if op.makesNaN {
		return fmt.Sprintf("(v128.and (local.tee $v128 %s) (%s.eq (local.get $v128) (local.get $v128)))", code, op.name[:len("f32x4")])
	}
	return code
}

// shuffle moves lanes of one width, at random or in a run, as the processor's own shuffles do.
func (g *generator) shuffle(depth int) string {
	width, from, step := pick(g, 1, 2, 4, 8), pick(g, 16, 32), pick(g, 0, 0, 1, 2)
	var lanes []int
	for at := g.IntN(from); len(lanes) < 16; at += step {
		if step == 0 {
			at = g.IntN(from)
		}
		for i := range width {
			lanes = append(lanes, (at*width+i)%from)
		}
	}
	return fmt.Sprintf("(i8x16.shuffle %s %s %s)", words(lanes), g.value(v128, depth), g.value(v128, depth))
}
