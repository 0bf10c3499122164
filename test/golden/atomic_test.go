package golden

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/arch"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/budget"
	"github.com/pithwasm/pith/internal/compiler"
	"github.com/pithwasm/pith/internal/compiler/instrument"
	"github.com/pithwasm/pith/internal/compiler/plan"
	x86disasm "github.com/pithwasm/pith/internal/compiler/target/amd64/disasm"
	armdisasm "github.com/pithwasm/pith/internal/compiler/target/arm64/disasm"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wat"
)

// machineCode returns all the instructions that a module compiles to.
func machineCode(t *testing.T, text string, options compiler.Options) (list []abi.Instruction) {
	result, err := compiler.Compile(budget.New(t.Context(), 0), must(wasm.Decode(must(wat.Assemble(text)))), options)
	check(t, err)
	decode := x86disasm.Decode
	if options.Arch == arch.ARM64 {
		decode = armdisasm.Decode
	}
	for code, at := result.Program.Code[:result.Program.ConstantsStart], 0; at < len(code); at += list[len(list)-1].Length {
		list = append(list, decode(code[at:], uint32(at)))
	}
	return list
}

// armMapping returns the instructions that Arm's "C/C++ Atomics Application Binary Interface Standard" gives for the sequentially
// consistent form of an operation in ARMv8.0, or nothing if it has none. Each name in capitals is a register of its own.
// A subtraction may add the negative.
func armMapping(op wasm.Opcode) []string {
	size := op.AccessSize()
	suffix, r, extension := map[int]string{1: "b", 2: "h"}[size], "w", map[int]string{1: "uxtb", 2: "uxth", 4: "uxtw", 8: "uxtx"}[size]
	if size == 8 {
		r = "x"
	}
	loop := func(stored string, between ...string) []string {
		return slices.Concat([]string{"ldaxr" + suffix + " " + r + "OLD, [xAT]"}, between,
			[]string{"stlxr" + suffix + " wFAILED, " + r + stored + ", [xAT]", "cbnz wFAILED, first"})
	}
	change := func(name string) []string { return loop("NEW", fmt.Sprintf("%s %sNEW, %[2]sOLD, %[2]sVALUE", name, r)) }
	return map[wasm.Opcode][]string{
		wasm.OpAtomicFence:   {"dmb ish"},
		wasm.OpAtomicLoad:    {"ldar" + suffix + " " + r + "OLD, [xAT]"},
		wasm.OpAtomicStore:   {"stlr" + suffix + " " + r + "VALUE, [xAT]"},
		wasm.OpAtomicAdd:     change("add"),
		wasm.OpAtomicSub:     change("add"),
		wasm.OpAtomicAnd:     change("and"),
		wasm.OpAtomicOr:      change("orr"),
		wasm.OpAtomicXor:     change("eor"),
		wasm.OpAtomicXchg:    loop("VALUE"),
		wasm.OpAtomicCmpxchg: loop("VALUE", fmt.Sprintf("cmp %sOLD, %[1]sEXPECTED, %s", r, extension), "b.ne next"),
	}[op.AtomicFamily()]
}

var (
	armOrdered  = regexp.MustCompile(`^(ld(a|ax|x)[rp]|st(l|lx|x)[rp]|dmb|dsb)`)
	placeholder = regexp.MustCompile(`[A-Z]+`)
)

// differenceFrom says how code differs from having a mapping once, with nothing inside it, and no other ordered instruction.
func differenceFrom(mapping []string, code []abi.Instruction) error {
	isOrdered := func(in abi.Instruction) bool { return armOrdered.MatchString(in.Text) }
	start := slices.IndexFunc(code, isOrdered)
	end := start + len(mapping)
	if start < 0 || end > len(code) || slices.ContainsFunc(code[end:], isOrdered) {
		return fmt.Errorf("the ordered instructions are not those of %q", mapping)
	}
	targets := strings.NewReplacer("first", fmt.Sprintf("%#x", 4*start), "next", fmt.Sprintf("%#x", 4*end))
	registers := map[string]string{}
	for i, want := range mapping {
		pattern := placeholder.ReplaceAllString(regexp.QuoteMeta(targets.Replace(want)), `(\d+|zr)`)
		found := regexp.MustCompile("^" + pattern + "$").FindStringSubmatch(code[start+i].Text)
		if found == nil {
			return fmt.Errorf("got %q for %q", code[start+i].Text, want)
		}
		for j, name := range placeholder.FindAllString(want, -1) {
			if earlier, ok := registers[name]; ok && earlier != found[j+1] {
				return fmt.Errorf("%q has another register for %s", code[start+i].Text, name)
			}
			registers[name] = found[j+1]
		}
	}
	// What a loop writes must not be what its next turn reads.
	for _, written := range []string{"OLD", "NEW", "FAILED"} {
		for name, r := range registers {
			if len(mapping) > 1 && name != written && r == registers[written] {
				return fmt.Errorf("%s and %s are both in register %s", written, name, r)
			}
		}
	}
	return nil
}

// QEMU runs weaker instructions as if they were these, and lets any code come inside an exclusive loop.
func TestARM64AtomicsFollowThePublishedMapping(t *testing.T) {
	// So many values are live that some are in the frame.
	var crowd string
	for i := range 30 {
		crowd += fmt.Sprintf("(i64.load offset=%d (local.get 0))", 8*i)
	}
	sum := strings.Repeat("(i64.xor)", 29) + "(global.set 0)"
	var checked int
	for op := range wasm.NumOpcodes {
		if !op.IsAssigned() || !op.IsAtomic() || armMapping(op) == nil {
			continue
		}
		checked++
		for i, c := range []struct {
			place, operand string
			options        compiler.Options
		}{
			{"(local.get 0)", "(global.get $T)", compiler.Options{}},
			{"offset=80000 (i32.const 8)", "(T.const 0)", compiler.Options{Options: plan.Options{Small: true}}},
			{"offset=8 (local.get 0)", "(T.const 0x12345)", compiler.Options{Options: plan.Options{Explicit: true, Fuel: true}}},
			{"1 (global.get $i64)", "(global.get $T)", compiler.Options{InFrames: true, Record: &instrument.RecordOptions{FuncIdx: true, IP: true, TrapIP: true}}},
		} {
			params, result, _ := op.Signature()
			code := op.String()
			if len(params) > 0 {
				code += " " + c.place
				for _, param := range params[1:] {
					code += strings.ReplaceAll(c.operand, "T", param.String())
				}
			}
			code = "(" + code + ")"
			if result.Kind != 0 {
				code = fmt.Sprintf("(global.set $%v %s)", result, code)
			}
			c.options.Arch = arch.ARM64
			if err := differenceFrom(armMapping(op), machineCode(t, `(module (memory 2 2 shared) (memory i64 1 1 shared)
				(global $i64 (export "a") (mut i64) (i64.const 0)) (global $i32 (export "b") (mut i32) (i32.const 0))
				(func (export "f") (param i32) `+crowd+code+sum+"))", c.options)); err != nil {
				t.Errorf("%v, case %d: %v", op, i, err)
			}
		}
	}
	if checked != 1+9*7 {
		t.Errorf("%d instructions were checked", checked)
	}
}

func TestWhatDiffersFromTheMapping(t *testing.T) {
	const right = "ldaxr w0, [x16]; add w1, w0, w2; stlxr w17, w1, [x16]; cbnz w17, 0x0; ret"
	for old, wrong := range map[string]string{"ret": "ret", "ldaxr": "ldxr", "stlxr": "stxr", "; add": "; ldr w2, [sp]; add", "w0, w2": "w0, w0", "0x0": "0x4", "w1, [x16]": "w1, [x1]"} {
		var code []abi.Instruction
		for text := range strings.SplitSeq(strings.Replace(right, old, wrong, 1), "; ") {
			code = append(code, abi.Instruction{Text: text})
		}
		if err := differenceFrom(armMapping(wasm.OpAtomicAdd), code); (err == nil) != (old == wrong) {
			t.Errorf("with %q, got %v", wrong, err)
		}
	}
}

// sharedResults has two functions for each operation of a fixed signature, whose operands are loaded from places of their own. Its result,
// or a test of that, has several users that absorb others. It returns the module, and the operation that loads from each place.
func sharedResults(memory string) (text string, loads map[int]wasm.Opcode) {
	tests := map[wasm.ValType]string{
		wasm.I32: "(i32.eqz)", wasm.I64: "(i64.eqz)", wasm.V128: "(i32.eqz (v128.any_true))",
		wasm.F32: "(f32.lt (f32.const 1))", wasm.F64: "(f64.lt (f64.const 1))",
	}
	const choose = "(select (global.get 0) (i32.const 5) (local.get 0))"
	text, loads = "(module "+memory+` (global (export "g") (mut i32) (i32.const 0))`, map[int]wasm.Opcode{}
	for op := range wasm.NumOpcodes {
		params, result, ok := op.Signature()
		if !op.IsAssigned() || !ok || len(params) == 0 || result.Kind == 0 || op.IsAtomic() {
			continue
		}
		for i, keep := range []string{"", "(local.tee 1)"} {
			code := instructionOf(op)
			for _, param := range params {
				at := firstPlace + 16*(apart*len(loads)%places)
				code, loads[at] = code+fmt.Sprintf("(%v.load (i32.const %d))", param, at), op
			}
			text += fmt.Sprintf("\n(func (export \"%v %d\") (result i32 i32 %v) (local i32 %[3]v) (%s) %s %s (local.tee 0) %s (local.get 1))",
				op, i, result, code, keep, tests[result], choose)
		}
	}
	return text + ")", loads
}

// A function's places are kept apart, or they would share a register and not show in the listing. Their number is a prime.
const firstPlace, apart, places = 1024, 9, 1409

// loadedTwice returns the operations of sharedResults whose code has one of their places more than once.
func loadedTwice(t *testing.T, memory string, options compiler.Options) (ops []wasm.Opcode) {
	text, loads := sharedResults(memory)
	place, seen := regexp.MustCompile(`gs:\[(0x[0-9a-f]+)\]|\[x25,#(\d+)\]`), map[int]bool{}
	for _, in := range machineCode(t, text, options) {
		if m := place.FindStringSubmatch(in.Text); m != nil {
			var at int
			must(fmt.Sscan(m[1]+m[2], &at))
			if seen[at] {
				ops = append(ops, loads[at])
			}
			seen[at] = true
		}
	}
	if len(seen) < len(loads)/3 {
		t.Fatalf("only %d of %d loads were found", len(seen), len(loads))
	}
	return ops
}

// Another thread may write between two loads. Code that has checked the first value must not use the second.
func TestWithThreadsNoLoadIsMadeTwice(t *testing.T) {
	for _, options := range []compiler.Options{{Arch: arch.AMD64}, {Arch: arch.AMD64, CPU: x86.V2}, {Arch: arch.ARM64}} {
		if ops := loadedTwice(t, "(memory 1 1 shared)", options); ops != nil {
			t.Errorf("with %+v, these load twice: %v", options, ops)
		}
	}
	if loadedTwice(t, "(memory 1 1)", compiler.Options{Arch: arch.AMD64}) == nil {
		t.Error("no load is made twice without threads either, so this shows nothing")
	}
}
