//go:build cgo

package differential

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	numValues       = 14
	numIntegerForms = 18
	idiomForm       = 14
	wideForm        = 16
	// Only a program with atomics has this.
	atomicForm = numIntegerForms
)

func (g *generator) values(types []valType, depth int) (code string) {
	for _, t := range types {
		code += g.value(t, depth-len(types)/4) + " "
	}
	return code
}

// value returns code that pushes one value.
func (g *generator) value(t valType, depth int) string {
	if depth <= 0 || g.size <= 0 || g.oneIn(8) {
		return g.leaf(t)
	}
	g.size--
	code := g.compound(t, depth-1)
	// Branches and calls depend on where they are.
	if len(code) < 200 && !strings.Contains(code, "(br") && !strings.Contains(code, "call") && !strings.Contains(code, "$made") {
		g.recent[t] = append(g.recent[t], code)
	}
	return code
}

func (g *generator) leaf(t valType) string {
	switch locals := g.locals[t]; {
	case g.oneIn(10):
		return fmt.Sprintf("(global.get $%s_%s)", t, pick(g, "0", "1", "fixed"))
	case len(locals) == 0 || g.oneIn(5):
		return g.constant(t)
	default:
		return fmt.Sprintf("(local.get %d)", pick(g, locals...))
	}
}

func (g *generator) compound(t valType, depth int) string {
	switch locals, recent := g.locals[t], g.recent[t]; pick(g, g.valueWeights...) {
	case 1, 2:
		if t.isRef() {
			return fmt.Sprintf("(table.get $%s %s)", t, g.below(4, depth))
		}
		return g.load(t, depth)
	case 3, 4:
		if len(locals) > 0 {
			return fmt.Sprintf("(local.tee %d %s)", pick(g, locals...), g.value(t, depth+1))
		}
	case 5:
		return fmt.Sprintf("(select (result %s) %s %s %s)", t, g.value(t, depth), g.value(t, depth), g.condition(depth))
	case 6:
		return fmt.Sprintf("(block (result %s) %s)", t, g.within(label{types: []valType{t}}, func() string {
			return g.structure([]valType{t}, depth)
		}))
	case 7:
		if f, ok := g.callee(func(f function) bool { return len(f.Results) > 0 && f.Results[0] == t }); ok {
			return fmt.Sprintf("(block (result %s) %s %s)", t,
				g.within(label{types: []valType{t}}, func() string { return g.call("call", f, depth) }), g.consume(g.funcs[f].Results[1:]))
		}
	case 8:
		if len(recent) > 0 {
			return pick(g, recent[max(len(recent)-4, 0):]...)
		}
	case 9: // something comes between a value and its use
		return fmt.Sprintf("(block (result %s) %s)", t, g.within(label{types: []valType{t}}, func() string {
			return g.value(t, depth+1) + g.statement(depth)
		}))
	case 10:
		if g.objects && slices.Contains(fieldTypes, t) {
			return g.field(t, g.value(anyref, depth))
		}
	}
	switch {
	case t == anyref:
		return g.object(depth)
	case t.isRef():
		return g.leaf(t)
	case t == v128, g.uses(v128) && g.oneIn(8):
		return g.vector(t, depth)
	case t.isFloat():
		return g.float(t, depth)
	}
	return g.integer(t, depth)
}

func (g *generator) integerBits() int64 {
	if g.oneIn(8) {
		return g.immediateBits()
	}
	power := int64(1) << pick(g, 7, 8, 15, 16, 31, 32, 63, g.IntN(64))
	return pick(g, 0, 1, -1, 2, 3, g.Int64N(10), g.Int64N(70), -g.Int64N(200), 0xff, power, power-1, -power, power+1, int64(g.Uint64()), int64(g.Int32()))
}

func (g *generator) floatValue() float64 {
	power := math.Ldexp(1, pick(g, 0, 23, 31, 32, 52, 63, 64))
	x := pick(g, 0, 0.5, 2.5, g.Float64()*100, g.Float64()*1e10, power, power-1, power+1, math.Nextafter(power, 0), math.Inf(1), math.NaN())
	return math.Copysign(x, pick(g, 1.0, 1, -1))
}

func (g *generator) constant(t valType) string {
	switch t {
	case i32:
		return fmt.Sprintf("(i32.const %d)", int32(g.integerBits()))
	case i64:
		return fmt.Sprintf("(i64.const %d)", g.integerBits())
	case v128:
		if g.oneIn(2) {
			return g.laneConstant()
		}
		return fmt.Sprintf("(v128.const i64x2 %d %d)", g.integerBits(), g.integerBits())
	case funcref:
		return pick(g, "(ref.null func)", "(ref.func 0)")
	case externref:
		return "(ref.null extern)"
	case anyref:
		return pick(g, "(ref.null any)", "(ref.i31 (i32.const 5))", "(struct.new_default $node)")
	}
	return fmt.Sprintf("(%s.const %s)", t, strings.ToLower(fmt.Sprint(g.floatValue())))
}

func (g *generator) condition(depth int) string {
	if g.oneIn(4) {
		return g.value(i32, depth)
	}
	code := g.comparison(depth)
	if locals := g.locals[i32]; len(locals) > 0 && g.oneIn(5) {
		return fmt.Sprintf("(local.tee %d %s)", pick(g, locals...), code)
	}
	return code
}

// operand is often a constant, as the second operand of real code is.
func (g *generator) operand(t valType, depth int) string {
	switch {
	case g.oneIn(2):
		return g.constant(t)
	case g.oneIn(12): // It turns constant too late to be folded into its user.
		return fmt.Sprintf("(if (result %s) (i32.const 1) (then %s) (else (global.set $i32_0 (i32.const 0)) %s))", t, g.constant(t), g.leaf(t))
	}
	return g.value(t, depth)
}

var relations = []string{"eq", "ne", "lt_s", "lt_u", "gt_s", "gt_u", "le_s", "le_u", "ge_s", "ge_u"}

func (g *generator) comparison(depth int) string {
	t := pick(g, g.types...)
	switch {
	case t.isRef():
		return "(ref.is_null " + g.value(t, depth) + ")"
	case t.isFloat():
		return fmt.Sprintf("(%s.%s %s %s)", t, pick(g, "eq", "ne", "lt", "gt", "le", "ge"), g.value(t, depth), g.operand(t, depth))
	case t == v128:
		t = i32
	}
	switch g.IntN(8) {
	case 2, 3:
		if depth >= 0 {
			return g.testIdiom(t, depth)
		}
	case 0:
		return fmt.Sprintf("(%s.eqz %s)", t, g.value(t, depth))
	case 1:
		return fmt.Sprintf("(%s.eqz (%[1]s.%s %s %s))", t, pick(g, "and", "and", "sub", "xor"), g.value(t, depth), g.operand(t, depth))
	}
	return fmt.Sprintf("(%s.%s %s %s)", t, pick(g, relations...), g.value(t, depth), g.operand(t, depth))
}

// byteSwap reverses the bytes of a value with shifts and masks, or now and then nearly does.
func (g *generator) byteSwap(t valType) string {
	x, size, code := g.leaf(t), 4, ""
	if t == i64 {
		size = 8
	} else if g.oneIn(4) {
		x = "(i32.wrap_i64 " + g.leaf(i64) + ")"
	}
	for i, from := range g.Perm(size) {
		mask, shift, op := uint64(0xff)<<(8*from), 8*(size-1-2*from), pick(g, "shl", "rotl")
		if shift < 0 {
			shift, op = -shift, pick(g, "shr_u", "rotr")
		}
		if g.oneIn(8 * size) {
			mask, shift = pick(g, mask, mask>>1, mask|0xff), shift+pick(g, 0, 1, 8)
		}
		if part := fmt.Sprintf("(%s.%s (%[1]s.and %[3]s (%[1]s.const %[4]d)) (%[1]s.const %[5]d))", t, op, x, mask, shift); i == 0 {
			code = part
		} else {
			code = fmt.Sprintf("(%s.or %s %s)", t, code, part)
		}
	}
	return code
}

func (g *generator) integer(t valType, depth int) string {
	x := func() string { return g.value(t, depth) }
	switch pick(g, g.forms...) {
	case 1:
		return fmt.Sprintf("(%s.%s %s %s)", t, pick(g, "shl", "shr_s", "shr_u", "rotl", "rotr"), x(), g.operand(t, depth))
	case 2:
		if g.oneIn(6) {
			return g.byteSwap(t)
		}
		return fmt.Sprintf("(%s.%s %s)", t, pick(g, "clz", "ctz", "popcnt", "extend8_s", "extend16_s"), x())
	case 3:
		return g.division(t, depth)
	case 4, 5:
		if t == i32 {
			return "(i32.wrap_i64 " + g.value(i64, depth+1) + ")"
		}
		return pick(g, "(i64.extend32_s "+x()+")", fmt.Sprintf("(i64.extend_i32_%s %s)", pick(g, "u", "u", "s"), g.value(i32, depth+1)))
	case 6:
		if t == i32 {
			return g.comparison(depth)
		}
		return "(i64.extend_i32_u " + g.comparison(depth) + ")"
	case 7:
		return g.fromFloat(t, depth)
	case 8:
		return fmt.Sprintf("(%s.add (%[1]s.add %s (%[1]s.shl %[3]s (%[1]s.const %[4]d))) %s)", t, x(), x(), g.IntN(5), g.operand(t, depth))
	case 9:
		return fmt.Sprintf("(%s.%s (%[1]s.shl %[3]s (%[1]s.const %[4]d)) (%[1]s.const %[4]d))", t, pick(g, "shr_s", "shr_u"), x(), pick(g, 16, 24, 32, 48, 56))
	case 10:
		return fmt.Sprintf("(%s.and %s (%[1]s.xor %[3]s (%[1]s.const -1)))", t, x(), x())
	case 11:
		return fmt.Sprintf("(%s.and %s (%[1]s.const %[3]s))", t, x(), pick(g, "1", "31", "63", "0xff", "0xffff", "0xffffffff"))
	case 12:
		return pick(g, fmt.Sprintf("(%s.sub %s %s)", t, g.constant(t), x()), fmt.Sprintf("(%s.mul %s (%[1]s.const %[3]d))", t, x(), g.IntN(10)))
	case 13:
		if table := pick(g, g.types...); t == i32 && table.isRef() {
			return fmt.Sprintf("(table.size $%s)", table)
		} else if t == i32 {
			return "(memory.size)"
		}
	case idiomForm, idiomForm + 1:
		return g.idiom(t, depth)
	case wideForm, wideForm + 1:
		if t == i64 {
			return g.wide(depth)
		}
	case atomicForm:
		return g.atomic(t, depth)
	}
	return fmt.Sprintf("(%s.%s %s %s)", t, pick(g, "add", "add", "sub", "mul", "and", "or", "xor"), x(), g.operand(t, depth))
}

func (g *generator) division(t valType, depth int) string {
	divisor := g.operand(t, depth)
	mayBeZero := !strings.HasPrefix(divisor, "("+string(t)+".const") || strings.HasSuffix(divisor, " 0)")
	if mayBeZero && !g.risky() {
		divisor = fmt.Sprintf("(%s.or %s (%[1]s.const 1))", t, divisor)
	}
	return fmt.Sprintf("(%s.%s %s %s)", t, pick(g, "div_s", "div_u", "rem_s", "rem_u"), g.value(t, depth), divisor)
}

func (g *generator) fromFloat(t valType, depth int) string {
	from, sign := pick(g, f32, f64), pick(g, "s", "u")
	switch {
	case g.risky():
		return fmt.Sprintf("(%s.trunc_%s_%s %s)", t, from, sign, g.value(from, depth))
	case g.oneIn(4):
		return fmt.Sprintf("(%s.trunc_f64_%s (f64.convert_i32_%[2]s %s))", t, sign, g.value(i32, depth))
	case from.bits() == t.bits() && g.oneIn(2):
		return fmt.Sprintf("(%s.reinterpret_%s %s)", t, from, g.exact(from, depth))
	}
	return fmt.Sprintf("(%s.trunc_sat_%s_%s %s)", t, from, sign, g.value(from, depth))
}

func (g *generator) float(t valType, depth int) string {
	switch from := pick(g, i32, i64); g.IntN(8) {
	case 0:
		return fmt.Sprintf("(%s.%s %s)", t, pick(g, "abs", "neg", "sqrt", "ceil", "floor", "trunc", "nearest"), g.value(t, depth))
	case 1:
		return fmt.Sprintf("(%s.copysign %s %s)", t, g.value(t, depth), g.exact(t, depth))
	case 2, 3:
		return fmt.Sprintf("(%s.convert_%s_%s %s)", t, from, pick(g, "s", "u"), g.value(from, depth))
	case 4:
		if t == f32 {
			return "(f32.demote_f64 " + g.value(f64, depth) + ")"
		}
		return "(f64.promote_f32 " + g.value(f32, depth) + ")"
	case 5:
		return g.exact(t, depth)
	}
	return fmt.Sprintf("(%s.%s %s %s)", t, pick(g, "add", "sub", "mul", "div", "min", "max"), g.value(t, depth), g.value(t, depth))
}

// exact returns a value of which every bit is specified.
func (g *generator) exact(t valType, depth int) string {
	if !t.isFloat() {
		return g.value(t, depth)
	}
	switch bits := valType(fmt.Sprint("i", t.bits())); g.IntN(5) {
	case 0:
		return g.constant(t)
	case 1:
		return g.load(t, depth)
	case 2:
		return fmt.Sprintf("(%s.reinterpret_%s %s)", t, bits, g.value(bits, depth))
	}
	return g.canonical(t, g.value(t, depth))
}

func (g *generator) canonical(t valType, value string) string {
	if g.showsNaNs {
		return value
	}
	return fmt.Sprintf("(select (local.tee $%s %s) (%[1]s.const nan) (%[1]s.eq (local.get $%[1]s) (local.get $%[1]s)))", t, value)
}
