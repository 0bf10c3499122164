package amd64

import (
	"math"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/pithwasm/pith/internal/compiler/link"
)

// decode returns the instruction at the start of code.
func decode(t interface{ Fatalf(string, ...any) }, code []byte) x86asm.Inst {
	inst, err := x86asm.Decode(code, 64)
	if err != nil {
		t.Fatalf("% x: %v", code[:min(len(code), 15)], err)
	}
	return inst
}

// expect checks that what write encodes is one instruction, and returns its length.
func expect(t *testing.T, write func(*buffer), op x86asm.Op, args ...x86asm.Arg) int {
	t.Helper()
	var b buffer
	write(&b)
	got, want := decode(t, b.Code), x86asm.Args{}
	copy(want[:], args)
	for i, arg := range got.Args {
		if mem, ok := arg.(x86asm.Mem); ok {
			mem.Disp = int64(int32(mem.Disp))
			if mem.Index == 0 {
				mem.Scale = 0
			}
			got.Args[i] = mem
		}
	}
	if got.Op != op || got.Args != want || got.Len != len(b.Code) {
		t.Fatalf("% x is %v in %d bytes, want %v %v", b.Code, got, got.Len, op, args)
	}
	return got.Len
}

// named returns the decoder's name for size bytes of r.
func named(r reg, size uint8) x86asm.Reg {
	switch n := x86asm.Reg(r); {
	case r == noReg:
		return 0
	case r >= xmm0:
		return x86asm.X0 + n - x86asm.Reg(xmm0)
	case size == 1 && r >= rsp:
		return x86asm.SPB + n - x86asm.Reg(rsp)
	default:
		return [...]x86asm.Reg{1: x86asm.AL, 2: x86asm.AX, 4: x86asm.EAX, 8: x86asm.RAX}[size] + n
	}
}

var sizes = []uint8{1, 2, 4, 8}

func TestEveryPairOfRegistersAtEverySize(t *testing.T) {
	for x := range xmm0 {
		for y := range xmm0 {
			for _, size := range sizes {
				expect(t, func(b *buffer) { b.op(opSub.sized(size), x, direct(y)) }, x86asm.SUB, named(x, size), named(y, size))
				expect(t, func(b *buffer) { b.op(opAnd.toMemory().sized(size), x, direct(y)) }, x86asm.AND, named(y, size), named(x, size))
			}
			expect(t, func(b *buffer) { b.op(opMovzxB, x, direct(y)) }, x86asm.MOVZX, named(x, 4), named(y, 1))
			expect(t, func(b *buffer) { b.op(opMovsxW|wide, x, direct(y)) }, x86asm.MOVSX, named(x, 8), named(y, 2))
			expect(t, func(b *buffer) { b.op(opPopcnt|wide, x, direct(y)) }, x86asm.POPCNT, named(x, 8), named(y, 8))
		}
		expect(t, func(b *buffer) { b.op(opSetcc|opcode(ccL), 0, direct(x)) }, x86asm.SETL, named(x, 1))
		expect(t, func(b *buffer) { b.opDigit(opSarImm|wide, direct(x), 63) }, x86asm.SAR, named(x, 8), x86asm.Imm(63))
		expect(t, func(b *buffer) { b.push(x) }, x86asm.PUSH, named(x, 8))
		expect(t, func(b *buffer) { b.pop(x) }, x86asm.POP, named(x, 8))
	}
}

func TestEveryTripleOfVectorRegisters(t *testing.T) {
	for x := xmm0; x <= scratchXMM; x++ {
		for y := xmm0; y <= scratchXMM; y++ {
			for z := xmm0; z <= scratchXMM; z++ {
				write := func(b *buffer) { b.op3(opFSub.forFloat(8), x, y, direct(z), 0) }
				if got, want := expect(t, write, x86asm.VSUBSD, named(x, 16), named(y, 16), named(z, 16)), 4+int(high(z)); got != want {
					t.Fatalf("with registers %d, %d and %d: %d bytes, want %d", x, y, z, got, want)
				}
			}
		}
	}
}

func TestEveryAddress(t *testing.T) {
	regs := []reg{noReg, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15}
	for _, base := range regs {
		for _, index := range regs {
			for shift := range uint8(4) {
				if index == rsp || index == noReg && shift > 0 {
					continue
				}
				for _, disp := range []int32{0, 1, -128, 127, 128, -129, math.MaxInt32, math.MinInt32} {
					expectAddress(t, indexed(base, index, shift, disp))
				}
			}
		}
	}
}

func expectAddress(t *testing.T, o operand) {
	t.Helper()
	for _, o.space = range []space{absolute, inLinear, inLinear32} {
		size, want := uint8(8), x86asm.Mem{Disp: int64(o.disp)}
		if o.space == inLinear32 {
			size = 4
		}
		if o.space != absolute {
			want.Segment = x86asm.GS
		}
		want.Base, want.Index = named(o.base, size), named(o.index, size)
		if o.index != noReg {
			want.Scale = 1 << o.shift
		}
		expect(t, func(b *buffer) { b.op(opLoad, r9, o) }, x86asm.MOV, x86asm.R9L, want)
		expect(t, func(b *buffer) { b.op(opStore.sized(2), rsi, o) }, x86asm.MOV, want, x86asm.SI)
	}
}

func TestArithmeticWithAnImmediateTakesItsShortestForm(t *testing.T) {
	for _, test := range []struct {
		op     opcode
		r      reg
		size   uint8
		imm    int64
		want   x86asm.Op
		with   x86asm.Arg
		length int
	}{
		{opAdd, rcx, 4, 1, x86asm.INC, nil, 2},
		{opAdd, rsi, 1, 1, x86asm.INC, nil, 3},
		{opAdd, r8, 8, -1, x86asm.DEC, nil, 3},
		{opAdd, rcx, 4, 127, x86asm.ADD, x86asm.Imm(127), 3},
		{opAdd, rcx, 4, 128, x86asm.SUB, x86asm.Imm(-128), 3},
		{opAdd, rcx, 4, 129, x86asm.ADD, x86asm.Imm(129), 6},
		{opAdd, rax, 4, 129, x86asm.ADD, x86asm.Imm(129), 5},
		{opCmp, rcx, 4, 1, x86asm.CMP, x86asm.Imm(1), 3},
		{opCmp, rax, 8, 128, x86asm.CMP, x86asm.Imm(128), 6},
		{opCmp, rax, 1, 100, x86asm.CMP, x86asm.Imm(100), 2},
		{opCmp, rdi, 1, 100, x86asm.CMP, x86asm.Imm(100), 4},
		{opAnd, rdx, 2, 0xfff0, x86asm.AND, x86asm.Imm(-16), 4},
		{opOr, rdx, 2, 0x1234, x86asm.OR, x86asm.Imm(0x1234), 5},
		{opXor, r15, 8, math.MinInt32, x86asm.XOR, x86asm.Imm(math.MinInt32), 7},
	} {
		write := func(b *buffer) { b.arithmeticImm(test.op.sized(test.size), direct(test.r), test.imm) }
		if got := expect(t, write, test.want, named(test.r, test.size), test.with); got != test.length {
			t.Errorf("%+v takes %d bytes", test, got)
		}
	}
}

func TestLoadingANumberTakesItsShortestForm(t *testing.T) {
	for _, test := range []struct {
		value  int64
		size   uint8
		length int
	}{
		{0, 4, 5}, {math.MaxInt32, 4, 5}, {-1, 8, 7}, {math.MinInt32, 8, 7}, {math.MinInt32 - 1, 8, 10}, {1 << 32, 8, 10},
	} {
		write := func(b *buffer) { b.loadImm(rsi, uint64(test.value)) }
		if got := expect(t, write, x86asm.MOV, named(rsi, test.size), x86asm.Imm(test.value)); got != test.length {
			t.Errorf("%+v takes %d bytes", test, got)
		}
	}
}

func TestAReferenceAllowsForTheImmediateAfterIt(t *testing.T) {
	const start, target = 1000, 5000
	var b buffer
	b.Bind(b.JumpAhead(always))
	b.arithmeticImm(opCmp, b.constant(link.Constant{Size: 4}), 300)
	code := b.Finish(&encoding)
	patch(t, code, 0, start, target)
	inst := decode(t, code.Bytes[shortJump:])
	if want := (x86asm.Mem{Base: x86asm.RIP, Disp: target - start - int64(len(code.Bytes))}); inst.Args[0] != want {
		t.Errorf("got %v, want the operand %v", inst, want)
	}
}

func patch(t *testing.T, code link.Code, reloc int, start, to uint32) {
	t.Helper()
	if err := Format.Patch(code.Relocs[reloc], code.Bytes, start, to); err != nil {
		t.Fatal(err)
	}
}
