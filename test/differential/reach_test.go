//go:build cgo

package differential

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/internal/wat"
	"github.com/pithwasm/pith/test/setup"
)

// These tests are of arm64, whose jumps and calls do not reach everything, whatever the host is.
func forARM64(t *testing.T) {
	testenv.NeedRuntime(t)
	testenv.Slow(t)
	old := *target
	t.Cleanup(func() { *target = old })
	if *target = string(pith.LinuxARM64); isEmulated() {
		testenv.Tool(t, testenv.Emulator("arm64"))
	}
}

func TestGeneratedProgramsWithVeneers(t *testing.T) {
	forARM64(t)
	testenv.Tool(t, "wasm-opt")
	setup.ShortenCalls(t, 1<<20)
	(&campaign{T: t, start: time.Now()}).run(0, 100)
}

// roundTrip is two bytes that leave a small i64 as it is, and take about 50 of machine code.
const roundTrip = "f64.convert_i64_s i64.trunc_f64_s "

// runHuge runs p, and returns its machine code too.
func runHuge(t *testing.T, b build, p program) (code []byte, effects []effect) {
	t.Helper()
	f, err := b.files(t.Context(), p.binary)
	if err != nil {
		t.Fatal(err)
	}
	img, err := image.Load(f.Image, image.OpenOptions{SkipChecksum: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = img.Close() })
	run := job.run
	if isEmulated() {
		run = emulate
	}
	if effects, err = run(job{Program: p, Main: f}); err != nil {
		t.Fatal(err)
	}
	return img.Program.Code[:img.Program.ConstantsStart], effects
}

func wantEndings(t *testing.T, p program, b build, effects []effect, want ...string) {
	t.Helper()
	_, endings, err := p.confirm([]build{b}, [][]effect{effects})
	if err != nil {
		t.Fatal(err)
	}
	got := convert(endings, outcome.ending)
	if slices.Sort(got); !slices.Equal(slices.Compact(got), want) {
		t.Errorf("the calls ended in %q, want %q", slices.Compact(got), want)
	}
}

var ownTable = pith.CompileOptions{NoDebugInfo: true, CallStackFeatures: []string{"func-idx,ip,trap-ip"}}

func TestAFunctionOf8MiB(t *testing.T) {
	forARM64(t)
	// Each part is too long for any conditional jump to pass, and marks the path with a constant of its own. Its
	// bulk is entered only to trap, since an emulator is slow to translate it.
	const parts = 6
	part := func(i int) string {
		return fmt.Sprintf(`) (local.set $sum (f64.add (f64.mul (local.get $sum) (f64.const 1.%d234567)) (f64.load (local.get $at))))
			(if (i64.gt_u (local.get $y) (i64.const 100)) (then local.get $y %s local.set $y))`, i, strings.Repeat(roundTrip, 32_000))
	}
	text := `(module (memory (export "memory") 1) (data (i32.const 6) "\f0\3f")
		(func (export "f") (param $x i32) (param $y i64) (param $at i32) (result f64 i64) (local $sum f64) (local $way i32)
			(loop $top ` + strings.Repeat("(block ", parts) + `
				(local.set $way (i32.and (local.get $x) (i32.const 0xff)))
				(local.set $x (i32.shr_u (local.get $x) (i32.const 8)))
				(br_if 1 (i32.eq (local.get $way) (i32.const 20)))
				(br_if 2 (i32.eqz (local.get $way)))
				(br_if 3 (i32.and (local.get $way) (i32.const 0x40)))
				(br_table 0 5 4 3 2 1 0 4 5 (local.get $way))` + repeat(parts, part) + `
				(br_if $top (i32.eq (local.get $x) (i32.const 20)))
				(br_if $top (i32.and (local.get $x) (i32.const 0x40)))
				(block $on (block $out (br_table $on $top $out $top $on $top $out $on (local.get $x)))
					(return (local.get $sum) (i64.const -1)))
				(br_if $top (local.get $x)))
			(local.get $sum) (local.get $y)))`
	p := program{binary: assemble(t, text), Stateless: true}
	f := func(x, y, at uint64) {
		p.Calls = append(p.Calls, call{Name: "f", Args: []number{{i32, x}, {i64, y}, {i32, at}}})
	}
	for _, way := range []uint64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 20, 0x40} {
		f(way, 7, 0)
		f(way<<8|1, 7, 0)
		f(way, math.MaxInt64, 0)
		f(way, 7, pith.PageSize)
	}
	b := build{name: "speed", options: ownTable}
	code, effects := runHuge(t, b, p)
	wantEndings(t, p, b, effects, "integer overflow", "out of bounds memory access", "return")

	if len(code) < 8<<20 {
		t.Errorf("it has only %d bytes", len(code))
	}
	for name, over := range map[string]struct{ mask, bits uint32 }{
		"b.cond": {0xfffffff0, 0x54000040}, "cbz": {0x7effffe0, 0x34000040}, "tbz": {0x7e07ffe0, 0x36000040},
	} {
		if !hasFarJump(code, over.mask, over.bits) {
			t.Errorf("no %s skips a jump of more than 1 MiB", name)
		}
	}
	if !bytes.Contains(code, binary.LittleEndian.AppendUint32(nil, 0xb8b17a11)) { // ldrsw x17, [x16, x17, lsl #2]
		t.Error("no jump table has wide entries")
	}
}

// hasFarJump reports whether an instruction with the given bits comes before a "b" of more than 1 MiB.
func hasFarJump(code []byte, mask, bits uint32) bool {
	for ; len(code) >= 2*aarch64.InstructionSize; code = code[aarch64.InstructionSize:] {
		first, second := binary.LittleEndian.Uint32(code), binary.LittleEndian.Uint32(code[aarch64.InstructionSize:])
		if distance := int32(second<<6) >> 4; first&mask == bits && second>>26 == 5 && max(distance, -distance) > 1<<20 {
			return true
		}
	}
	return false
}

func TestAnImagePast128MiB(t *testing.T) {
	forARM64(t)
	// The functions at either end call each other in the way that two bits of $x choose, until that is 1.
	end := func(name, other string, index int) string {
		return fmt.Sprintf(`(func $%s (export "%[1]s") (type $end) (local $way i32)
			(local.set $way (i32.and (local.get 0) (i32.const 3)))
			(if (i32.eq (local.get 0) (i32.const 1)) (then
				(memory.fill (i32.const 0) (call $host (local.get 1)) (local.get 1))
				(if (i32.eqz (local.get 1)) (then (throw $tag)))
				(return (f64.const 1.2345))))
			(local.set 0 (i32.shr_u (local.get 0) (i32.const 2)))
			(f64.add (f64.const 0.%[3]d123) (block $done (result f64) (block $caught (try_table (catch $tag $caught)
				(block (block (block (block (br_table 0 1 2 3 (local.get $way)))
					(br $done (call $%[2]s (local.get 0) (local.get 1))))
					(br $done (call_indirect (type $end) (local.get 0) (local.get 1) (i32.sub (i32.const %[3]d) (i32.eq (local.get 1) (i32.const 9))))))
					(return_call $%[2]s (local.get 0) (local.get 1)))
				(return_call_indirect (type $end) (local.get 0) (local.get 1) (i32.const %[3]d))))
				(f64.const -1))))`, name, other, index)
	}
	const fillers, trips = 312, 10_000
	filler := func(i int) string {
		return fmt.Sprintf(`(func (export "%d") (param i64) (result i64) local.get 0 nop nop)`, i)
	}
	small := assemble(t, `(module (import "host" "0" (func $host (param i32) (result i32))) (memory (export "memory") 1) (tag $tag)
		(type $end (func (param i32 i32) (result f64))) (table funcref (elem $first $last))`+
		end("first", "last", 1)+repeat(fillers, filler)+end("last", "first", 0)+")")
	const nop, convertAndTruncate = "\x01\x01", "\xb9\xb0"
	p := program{binary: fill(small, nop, strings.Repeat(convertAndTruncate, trips)), Hosts: []signature{{[]valType{i32}, []valType{i32}}}, Stateless: true}
	for _, name := range []string{"first", "last"} {
		for ways := range uint64(16) {
			for _, length := range []uint64{0, 9, 100, 1 << 20} {
				p.Calls = append(p.Calls, call{Name: name, Args: []number{{i32, (16 | ways) << 2}, {i32, length}}})
			}
		}
	}
	b := build{name: "speed", options: ownTable, unverified: true}
	code, effects := runHuge(t, b, p)
	// Wasmtime gets the same offsets with less to compile.
	p.binary = fill(small, nop, strings.Repeat(nop, trips))
	wantEndings(t, p, b, effects, "out of bounds memory access", "out of bounds table access", "return")

	if veneers := bytes.Count(code, []byte(aarch64.Veneer[2*aarch64.InstructionSize:])); len(code) < 128<<20 || veneers < 5 {
		t.Errorf("it has only %d bytes and %d veneers", len(code), veneers)
	}
}

func assemble(t *testing.T, text string) []byte {
	t.Helper()
	module, err := wat.Assemble(text)
	if err != nil {
		t.Fatal(err)
	}
	return module
}

// fill replaces the last instructions of each function that ends with old. As text, the result would be slow to assemble.
func fill(module []byte, old, instructions string) []byte {
	const headerSize, codeSection, end = 8, 10, "\x0b"
	sized := func(b []byte) (contents, rest []byte) {
		size, n := binary.Uvarint(b)
		return b[n:][:size], b[n:][size:]
	}
	appendSized := func(b, contents []byte) []byte {
		return append(binary.AppendUvarint(b, uint64(len(contents))), contents...)
	}
	out := bytes.Clone(module[:headerSize])
	for module = module[headerSize:]; len(module) > 0; {
		id := module[0]
		var section []byte
		if section, module = sized(module[1:]); id == codeSection {
			_, n := binary.Uvarint(section)
			bodies := section[n:]
			for section = bytes.Clone(section[:n]); len(bodies) > 0; {
				var body []byte
				body, bodies = sized(bodies)
				if start, ok := bytes.CutSuffix(body, []byte(old+end)); ok {
					body = slices.Concat(start, []byte(instructions+end))
				}
				section = appendSized(section, body)
			}
		}
		out = appendSized(append(out, id), section)
	}
	return out
}
