//go:build cgo

package differential

import (
	"fmt"
	"strings"
)

const numEdgeActions = 19

// action returns a statement of an edge program. Whatever its mix, about half are accesses.
func (g *edgeGenerator) action() string {
	g.size--
	kind := pick(g, 0, pick(g, g.actions...))
	if g.size <= 0 {
		kind = 0
	}
	switch kind {
	case 1, 2:
		g.logged++
		return pick(g, fmt.Sprintf("(global.set $step (i32.const %d))", g.logged), "(global.set $sum (local.get $sum))")
	case 3:
		return g.movePointer()
	case 4:
		return fmt.Sprintf("(if %s (then %s) (else %s))", g.test(), g.someActions(), pick(g, "", g.someActions()))
	case 5:
		return fmt.Sprintf("(block %s (br_if 0 %s) %s)", g.someActions(), g.test(), g.someActions())
	case 6, 7, 8:
		if g.loops < 2 {
			return g.loop()
		}
	case 9:
		return g.growSomehow()
	case 10:
		return g.callSomething()
	case 11:
		return g.otherEnding()
	case 12:
		return g.copyOrFill()
	case 13:
		return g.testedIndex()
	case 14:
		return fmt.Sprintf("(block (block (block (br_table 0 1 2 (i32.and (local.get $y) (i32.const 3)))) %s) %s)", g.someActions(), g.someActions())
	case 15:
		return g.record()
	case 16:
		return g.furtherAtTimes()
	case 17, 18:
		return g.oneOfManyIndexes()
	}
	m := g.anyMemory()
	return g.accessAt(m, func(size int64) (string, int64) { return g.edgeAddress(m, size) })
}

func (g *edgeGenerator) someActions() (code string) {
	for range 1 + g.IntN(4) {
		code += g.action() + "\n"
	}
	return code
}

func (g *edgeGenerator) test() string {
	return pick(g.generator,
		fmt.Sprintf("(i32.and (local.get %s) (i32.const %d))", pick(g, "$x", "$y", "$n", "$i1"), 1<<g.IntN(3)),
		fmt.Sprintf("(i32.%s (local.get $i1) (i32.const %d))", pick(g, relations...), g.IntN(4)),
		"(i32.and (i32.wrap_i64 (local.get $sum)) (i32.const 1))")
}

func (g *edgeGenerator) anyPointer() string { return pick(g, "$p0", "$p0", "$p0", "$p1") }

func (g *edgeGenerator) stride() int64 {
	stride := pick[int64](g, 1, 1, 2, 4, 4, 8, 16, 24, -1, -4, -8)
	g.strides = append(g.strides, stride)
	return stride
}

func (g *edgeGenerator) step(pointer string) string {
	return fmt.Sprintf("(local.set %s (i32.add (local.get %[1]s) (i32.const %d))) (local.set $wide (i64.add (local.get $wide) (i64.const %[2]d)))",
		pointer, g.stride())
}

func (g *edgeGenerator) movePointer() string {
	switch p := g.anyPointer(); g.IntN(6) {
	case 0:
		return "(local.get $p0) (local.get $p1) (local.set $p0) (local.set $p1)"
	case 1:
		return fmt.Sprintf("(local.set %s (select (local.get $p0) (local.get $p1) %s))", p, g.test())
	case 2: // The sum is made before the accesses that may prove something of its operand.
		return fmt.Sprintf("(local.set $p1 (i32.add (local.get $p0) (i32.const %d)))", g.stride())
	case 3: // It depends on a load, so nothing can be checked through it earlier.
		return fmt.Sprintf("(local.set %s (i32.add (local.get %[1]s) (i32.and (i32.wrap_i64 (local.get $sum)) (i32.const 3))))", p)
	default:
		return g.step(p)
	}
}

// loop counts its turns at the top, so that it may take none, or at the bottom. It may move a pointer as well.
func (g *edgeGenerator) loop() string {
	g.loops++
	defer func() { g.loops-- }()
	i, limit := fmt.Sprint("$i", g.loops), pick(g, "(local.get $n)", "(local.get $n)", fmt.Sprintf("(i32.const %d)", g.IntN(maxTurns)))
	body := g.someActions()
	if g.oneIn(2) {
		step := g.step(g.anyPointer())
		body = pick(g, step+body, body+step, body+step)
	}
	if g.oneIn(4) {
		body += fmt.Sprintf("(br_if 1 %s) %s", g.test(), g.action())
	}
	next := fmt.Sprintf("(local.tee %s (i32.add (local.get %[1]s) (i32.const 1)))", i)
	first := "(i32.const 0)"
	switch g.IntN(4) {
	case 0:
		body = fmt.Sprintf("(br_if 1 (i32.ge_u (local.get %s) %s)) %s (drop %s) (br 0)", i, limit, body, next)
	case 1:
		first, body = limit, fmt.Sprintf("%s (br_if 0 (i32.gt_s (local.tee %s (i32.sub (local.get %[2]s) (i32.const 1))) (i32.const 0)))", body, i)
	case 2:
		return fmt.Sprintf("(local.set %s %s) (block (br_if 0 (i32.eqz %s)) (loop %s (br_if 0 (i32.ne %s %[3]s))))", i, first, limit, body, next)
	default:
		body = fmt.Sprintf("%s (br_if 0 (i32.lt_u %s %s))", body, next, limit)
	}
	return fmt.Sprintf("(local.set %s %s) (block (loop %s))", i, first, body)
}

func (g *edgeGenerator) growSomehow() string {
	if g.throws && g.oneIn(2) {
		return fmt.Sprintf("(block (try_table (catch_all 0) %s (call $growAndThrow)))", g.action())
	}
	return pick(g, g.anyMemory().grow(), "(call $grow)", "(call_indirect $growers (i32.and (local.get $x) (i32.const 1)))")
}

func (g *edgeGenerator) callSomething() string {
	if g.callees == 0 || g.loops > 1 || g.oneIn(4) {
		return mix("(i64.extend_i32_u (call $host (local.get $x)))")
	}
	return mix(fmt.Sprintf("(call $f%d (local.get %s) (local.get $p1) (local.get $wide) (local.get $y) (local.get $x) (local.get $n))",
		g.IntN(g.callees), g.anyPointer()))
}

// otherEnding may end the call before a later access would.
func (g *edgeGenerator) otherEnding() string {
	const seldomZero = "(i32.xor (local.get $n) (i32.const 3))"
	return pick(g.generator,
		mix("(i64.extend_i32_u (i32.div_u (local.get $x) "+seldomZero+"))"),
		"(drop (i32.trunc_f32_u (f32.div (f32.const 1) (f32.convert_i32_u "+seldomZero+"))))",
		"(drop (table.get $growers (i32.shl (i32.eqz "+seldomZero+") (i32.const 1))))",
		"(if (i32.eqz "+seldomZero+") (then (unreachable)))",
		"(if "+g.test()+" (then (return (local.get $sum))))")
}

// mix makes the result depend on an i64.
func mix(value string) string {
	return "(local.set $sum (i64.add (i64.rotl (local.get $sum) (i64.const 7)) " + value + "))"
}

// accessAt returns a load, a store or an update of any size. locate gives its address and its offset.
func (g *edgeGenerator) accessAt(m memory, locate func(size int64) (address string, offset int64)) string {
	size := pick[int64](g, 1, 2, 4, 4, 4, 8, 8)
	if g.vectors && g.oneIn(4) {
		size = 16
	}
	address, offset := locate(size)
	at := fmt.Sprintf("%d offset=%d", m.index, offset)
	g.logged++
	value := fmt.Sprintf("(i64.add (local.get $sum) (i64.const %d))", int64(g.logged)*0x0101010101010101)
	if g.atomics && size <= 8 && g.oneIn(3) {
		return g.atomicAt(m, size, address, offset, value)
	}
	load, store := fmt.Sprintf("(i64.load%d_%s %s %s)", 8*size, pick(g, "u", "s"), at, address), fmt.Sprint("i64.store", 8*size)
	switch vector := "(i64x2.splat " + value + ")"; {
	case size == 16 && g.oneIn(2):
		return fmt.Sprintf("(v128.store %s %s %s)", at, address, vector)
	case size == 16:
		return mix(fmt.Sprintf("(i64x2.extract_lane 1 (i64x2.add %s (v128.load %s %s)))", vector, at, address))
	case g.vectors && g.oneIn(4):
		return pick(g.generator,
			fmt.Sprintf("(v128.store%d_lane %s 1 %s %s)", 8*size, at, address, vector),
			mix(fmt.Sprintf("(i64x2.extract_lane 0 (v128.load%d_lane %s 0 %s %s))", 8*size, at, address, vector)),
			mix(fmt.Sprintf("(i64x2.extract_lane 1 (v128.load%d_splat %s %s))", 8*size, at, address)))
	case size == 8:
		load, store = fmt.Sprintf("(i64.load %s %s)", at, address), "i64.store"
	}
	switch g.IntN(8) {
	case 0:
		return "(drop " + load + ")"
	case 1:
		return fmt.Sprintf("(%s %s %s (i64.add %s %s))", store, at, address, load, value)
	case 2, 3, 4:
		return fmt.Sprintf("(%s %s %s %s)", store, at, address, value)
	}
	return mix(load)
}

// record accesses the fields of a struct one after another, upwards or downwards.
func (g *edgeGenerator) record() (code string) {
	m, p, down := g.anyMemory(), g.anyPointer(), g.oneIn(3)
	offset, count := g.base+g.Int64N(g.spread), 2+g.Int64N(5)
	if down {
		offset += 16 * count
	}
	for range count {
		code += g.accessAt(m, func(size int64) (string, int64) {
			start := offset
			if offset += size; down {
				start, offset = start-size, start-size
			}
			g.reaches = append(g.reaches, start+size)
			return pointerInto(m, p), start
		})
	}
	return code
}

// furtherAtTimes reaches further through a pointer on one path, and then on all.
func (g *edgeGenerator) furtherAtTimes() string {
	m, p, near := g.anyMemory(), g.anyPointer(), g.base+16
	far := near + 1 + g.Int64N(g.spread)
	g.reaches = append(g.reaches, far)
	upTo := func(end int64) string {
		return g.accessAt(m, func(size int64) (string, int64) { return pointerInto(m, p), end - size })
	}
	return fmt.Sprintf("%s (if %s (then %s) (else %s)) %s", upTo(near), g.test(), upTo(far), pick(g, "", upTo(far-1)), upTo(far))
}

// oneOfManyIndexes has each call make one access through a bounded index, so that none hides the others by trapping.
func (g *edgeGenerator) oneOfManyIndexes() string {
	m := g.anyMemory()
	code := strings.Repeat("(block ", maxTurns+1) + fmt.Sprintf("(br_table %s (local.get $n)))", words(upTo(maxTurns)))
	for left := maxTurns - 1; left >= 0; left-- {
		code += g.accessAt(m, func(size int64) (string, int64) {
			index, most := g.bounded(1 + g.IntN(2))
			return convertInt(i32, m.address, index), g.offsetToEnd(m, most-1, size)
		}) + fmt.Sprintf("(br %d))\n", left)
	}
	return code
}

// testedIndex accesses through an index that a branch has bounded, at times not enough or on the other side.
func (g *edgeGenerator) testedIndex() string {
	m, limit := g.anyMemory(), pick[int64](g, 1, 2, 3, 127, 128, 255)
	access := func() string {
		return g.accessAt(m, func(size int64) (string, int64) {
			return convertInt(i32, m.address, "(local.get $x)"), g.offsetToEnd(m, limit-g.Int64N(2), size)
		})
	}
	return fmt.Sprintf("(if (i32.%s (local.get $x) (i32.const %d)) (then %s) (else %s))",
		pick(g, "lt_u", "lt_u", "le_u", "lt_s", pick(g, relations...)), limit, access(), pick(g, "", "", access()))
}

func (g *edgeGenerator) copyOrFill() string {
	to, from, length := g.anyMemory(), g.anyMemory(), g.Int64N(70)
	g.reaches = append(g.reaches, length)
	count := pick(g, fmt.Sprintf("(i32.const %d)", length), fmt.Sprintf("(i32.and (local.get $x) (i32.const %d))", length))
	if g.oneIn(2) {
		return fmt.Sprintf("(memory.fill %d %s (i32.const %d) %s)", to.index, pointerInto(to, g.anyPointer()), g.IntN(256), convertInt(i32, to.address, count))
	}
	if to.address == i64 && from.address == i64 {
		count = convertInt(i32, i64, count)
	}
	return fmt.Sprintf("(memory.copy %d %d %s %s %s)", to.index, from.index, pointerInto(to, g.anyPointer()), pointerInto(from, g.anyPointer()), count)
}
