//go:build cgo

package differential

import (
	"fmt"
	"slices"
	"strings"
)

const (
	numStatements, showStatement = 23, 1
	// Only a program with atomics has this.
	atomicStatement = numStatements
)

// statement returns code that leaves the stack as it was.
func (g *generator) statement(depth int) string {
	g.size--
	t, kind := pick(g, g.types...), pick(g, g.statementWeights...)
	if depth <= 0 || g.size <= 0 {
		kind = 0
	}
	switch depth--; kind {
	case showStatement:
		return g.show(t, g.value(t, depth))
	case 2:
		if t == v128 {
			return g.vector("", depth)
		}
		return g.store(depth)
	case 3:
		return g.update(depth)
	case 4:
		return g.setPointer(depth)
	case 5:
		return fmt.Sprintf("(global.set $%s_%d %s)", t, g.IntN(globalsPerType), g.value(t, depth))
	case 6, 7:
		types := g.typeList(g.types)
		return g.structure(types, depth) + g.consume(types)
	case 8:
		return g.structure(nil, depth)
	case 9:
		target, l := g.target()
		return fmt.Sprintf("%s %s (br_if %d) %s", g.values(l.types, depth), g.condition(depth), target, g.consume(l.types))
	case 10:
		return g.mayExit(depth)
	case 11:
		return g.cases(depth)
	case 12:
		return g.dispatch("$pc", depth)
	case 13:
		if g.oneIn(3) {
			return g.callInLoop(depth)
		}
		return g.anyCall(depth)
	case 14:
		return g.bulk(depth)
	case 15:
		return g.service(depth)
	case 16:
		return g.rotate(t)
	case 17:
		if len(g.tags) > 0 {
			return g.try(depth)
		}
	case 18:
		if g.objects {
			return g.changeObjects(depth)
		}
	case 19:
		return g.fields(depth)
	case 20:
		if g.oneIn(4) {
			return g.crowd(depth)
		}
	case 21, 22:
		return g.spelled(depth)
	case atomicStatement:
		return g.atomicStatement(depth)
	}
	return g.value(t, depth+1) + g.consume([]valType{t})
}

func (g *generator) statements(depth int) (code string) {
	for range g.IntN(4) {
		code += g.statement(depth) + "\n"
	}
	return code
}

// consume takes values off the stack.
func (g *generator) consume(types []valType) (code string) {
	for _, t := range slices.Backward(types) {
		if locals := g.locals[t]; len(locals) > 0 && !g.oneIn(10) {
			code += fmt.Sprintf(" (local.set %d)", pick(g, locals...))
		} else {
			code += " (drop)"
		}
	}
	return code
}

// rotate permutes some locals, which in a loop needs moves that form cycles.
func (g *generator) rotate(t valType) (code string) {
	locals := slices.Clone(g.locals[t])
	g.Shuffle(len(locals), func(i, j int) { locals[i], locals[j] = locals[j], locals[i] })
	locals = locals[:min(len(locals), 2+g.IntN(5))]
	for _, l := range locals {
		code += fmt.Sprintf("(local.get %d)", l)
	}
	for _, l := range locals {
		code += fmt.Sprintf("(local.set %d)", l)
	}
	return code
}

func (g *generator) within(l label, inside func() string) string {
	g.labels = append(g.labels, l)
	defer func() { g.labels = g.labels[:len(g.labels)-1] }()
	return inside()
}

func (g *generator) target() (depth int, l label) {
	for {
		depth = min(g.IntN(len(g.labels)), g.IntN(len(g.labels)))
		if l = g.labels[len(g.labels)-1-depth]; !l.closed {
			return depth, l
		}
	}
}

func (g *generator) mayExit(depth int) string {
	return fmt.Sprintf("(if %s (then %s))", g.condition(depth), g.within(label{}, func() string { return g.exit(depth) }))
}

// exit returns code that does not fall through.
func (g *generator) exit(depth int) string {
	if g.risky() {
		return "(unreachable)"
	}
	if code := g.leaveByFeature(depth); code != "" {
		return code
	}
	target, l := g.target()
	code := g.statements(depth) + g.values(l.types, depth)
	if g.oneIn(2) {
		return fmt.Sprintf("%s (br %d) %s", code, target, g.statements(0))
	}
	var alike []int
	for i, other := range g.labels {
		if !other.closed && slices.Equal(other.types, l.types) {
			alike = append(alike, len(g.labels)-1-i)
		}
	}
	return code + g.branchTable(alike, depth)
}

func (g *generator) branchTable(targets []int, depth int) string {
	table := make([]int, 1+pick(g, 0, 1, 3, 7, 15))
	for i := range table {
		table[i] = pick(g, targets...)
	}
	index := g.value(i32, depth)
	if !g.oneIn(4) {
		index = fmt.Sprintf("(i32.and %s (i32.const %d))", index, len(table)-1)
	}
	return fmt.Sprintf("(br_table %s %s)", words(table), index)
}

// mayTurn is a condition that holds maxTurns times in a call.
var mayTurn = fmt.Sprintf("(i32.le_u (local.tee $turns (i32.add (local.get $turns) (i32.const 1))) (i32.const %d))", maxTurns)

// structure returns a block, an if or a loop, with parameters at times.
func (g *generator) structure(results []valType, depth int) string {
	sig := signature{Results: results}
	if g.oneIn(4) {
		sig.Params = g.typeList(g.types)
	}
	args := g.values(sig.Params, depth)
	arm := func() string { return g.consume(sig.Params) + g.statements(depth) + g.values(results, depth) }
	switch g.IntN(4) {
	case 0:
		return fmt.Sprintf("%s (block %s %s)", args, sig, g.within(label{types: results}, arm))
	case 1:
		g.loops++
		defer func() { g.loops-- }()
		return fmt.Sprintf("%s (loop %s %s)", args, sig, g.within(label{closed: true}, func() string {
			again := pick(g, mayTurn, fmt.Sprintf("(i32.and %s %s)", mayTurn, g.comparison(depth)))
			return g.consume(sig.Params) + g.statements(depth) + g.values(sig.Params, depth) + "(br_if 0 " + again + ")" + arm()
		}))
	}
	// A constant condition leaves a join with one way in, whose values turn constant late.
	cond := pick(g, g.condition(depth), g.condition(depth), g.condition(depth), "(i32.const 1)")
	l := label{types: results}
	return fmt.Sprintf("%s %s (if %s (then %s) (else %s))", args, cond, sig, g.within(l, arm), g.within(l, arm))
}

// ladder returns n nested blocks with head in the innermost, and an arm after each.
func (g *generator) ladder(n int, head func() string, arm func(i int) string) string {
	g.labels = append(g.labels, make([]label, n)...)
	code := strings.Repeat("(block ", n) + head()
	for i := range n {
		g.labels = g.labels[:len(g.labels)-1]
		code += ")\n" + arm(i)
	}
	return code
}

func upTo(n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	return list
}

// cases returns a switch as C has it.
func (g *generator) cases(depth int) string {
	n := 2 + g.IntN(7)
	return g.ladder(n, func() string { return g.branchTable(upTo(n), depth) }, func(i int) string {
		if i < n-1 && g.oneIn(2) {
			return fmt.Sprintf("%s (br %d)", g.statements(depth), n-2-i)
		}
		return g.statements(depth)
	})
}

// dispatch returns a loop that switches on a local, which its arms set to jump to each other.
func (g *generator) dispatch(pc string, depth int) string {
	g.loops++
	defer func() { g.loops-- }()
	n, get := 2+g.IntN(7), "(local.get "+pc+")"
	// The value that is switched on may stay on the stack, to be used after the arms.
	var start, kept, use string
	if g.oneIn(5) {
		kept, use = get, g.consume([]valType{i32})
	}
	if pc != "0" {
		start = fmt.Sprintf("(local.set %s (i32.and %s (i32.const 7)))", pc, g.value(i32, depth))
	}
	head := func() string { return fmt.Sprintf("(br_table %s %s)", words(upTo(n)), get) }
	arm := func(i int) string {
		code, top := g.statements(depth), n-1-i
		next := fmt.Sprintf("(local.set %s (i32.const %d))", pc, g.IntN(n+1))
		switch g.IntN(6) {
		case 0:
			return fmt.Sprintf("%s %s (br_if %d %s)", code, next, top, mayTurn)
		case 1:
			return fmt.Sprintf("%s (local.set %s %s) (br_if %d %s)", code, pc, g.value(i32, 1), top, mayTurn)
		case 2, 3:
			return fmt.Sprintf("%s (if (i32.and %s %s) (then %s (br %d)))", code, g.comparison(depth), mayTurn, next, top+1)
		case 4:
			if top > 0 {
				return fmt.Sprintf("%s (local.set %s (i32.const %d)) (br %d)", code, pc, i+1+g.IntN(top), top)
			}
		}
		return code
	}
	return fmt.Sprintf("%s (loop %s %s %s)", start, kept, g.within(label{closed: true}, func() string { return g.ladder(n, head, arm) }), use)
}

// charge accounts for a call, unless it could take too long.
func (g *generator) charge(cost int) bool {
	if g.loops > 0 {
		cost *= maxTurns + 1
	}
	if g.cost+cost > maxCost {
		return false
	}
	g.cost += cost
	return true
}

func (g *generator) callee(fits func(function) bool) (int, bool) {
	for _, f := range g.Perm(len(g.funcs)) {
		if fits(g.funcs[f]) && g.charge(g.funcs[f].cost) {
			return f, true
		}
	}
	return 0, false
}

func (g *generator) anyCall(depth int) string {
	if f, ok := g.callee(func(function) bool { return true }); ok {
		return g.call("call", f, depth) + g.consume(g.funcs[f].Results)
	}
	return ""
}

func (g *generator) callInLoop(depth int) string {
	g.loops++
	defer func() { g.loops-- }()
	return "(loop " + g.within(label{closed: true}, func() string { return g.anyCall(depth) }) + "(br_if 0 " + mayTurn + "))"
}

// call calls f with op, or with op's indirect form.
func (g *generator) call(op string, f, depth int) string {
	sig := g.funcs[f].signature
	args := g.values(sig.Params, min(depth, 2))
	// Tail calls are few, and check their callee in a way of their own.
	rarity := 3
	if op == "return_call" {
		rarity = 2
	}
	if !g.oneIn(rarity) {
		return fmt.Sprintf("%s (%s %d)", args, op, f)
	}
	index := fmt.Sprintf("(i32.const %d)", g.tableStart+f)
	risky := g.risky() || g.risk > 0 && g.oneIn(8) || op == "return_call" && g.oneIn(2)
	if other, ok := g.callee(func(o function) bool { return risky || o.String() == sig.String() }); ok && !g.oneIn(4) {
		if other += g.tableStart; risky && g.oneIn(2) {
			other = pick(g, g.tableStart-1, g.tableStart-1, -1, 1000)
		}
		index = fmt.Sprintf("(select %s (i32.const %d) %s)", index, other, g.condition(depth))
	}
	return fmt.Sprintf("%s (%s_indirect $calls %s %s)", args, op, sig, index)
}

// service returns an instruction that tables or the runtime have a part in.
func (g *generator) service(depth int) string {
	t, kind := pick(g, g.types...), g.IntN(5)
	if !t.isRef() {
		kind %= 2
	}
	switch kind {
	case 0:
		return fmt.Sprintf("(memory.grow %s) %s", g.below(2, depth), g.consume([]valType{i32}))
	case 1:
		return fmt.Sprintf("(memory.init $data %s %s %s)", g.address(depth), g.below(8, depth), g.below(8, depth))
	case 2:
		return fmt.Sprintf("(table.grow $%s %s %s) %s", t, g.value(t, depth), g.below(2, depth), g.consume([]valType{i32}))
	}
	return fmt.Sprintf("(table.set $%s %s %s)", t, g.below(4, depth), g.value(t, depth))
}
