package arm64

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"strings"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/pithwasm/pith/internal/abi/aarch64"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/image"
)

// text returns what an independent disassembler makes of some instructions.
func text(t *testing.T, code []byte) string {
	t.Helper()
	var lines []string
	for ; len(code) > 0; code = code[instSize:] {
		inst, err := arm64asm.Decode(code)
		if err != nil {
			t.Fatalf("%#08x: %v", wordAt(code), err)
		}
		lines = append(lines, strings.TrimSpace(arm64asm.GNUSyntax(inst)))
	}
	return strings.Join(lines, "; ")
}

func textOf(t *testing.T, write func(*buffer)) string {
	t.Helper()
	var b buffer
	write(&b)
	return text(t, b.Code)
}

// regs fills in so many of the fields d, n, m and a, with 1, 2, 3 and 4.
func regs(op opcode, count int) opcode {
	for i, at := range []uint8{atD, atN, atM, atA}[:count] {
		op = op.with(reg(i+1), at)
	}
	return op
}

// opcodeTexts has, by the name of each opcode, its variants.
var opcodeTexts = map[string]map[opcode]string{
	"opAdd": {
		regs(opAdd, 3): "add w1, w2, w3", regs(opAdd|wide|lsl.by(63), 3): "add x1, x2, x3, lsl #63",
		regs(opAdd|uxtb.by(4), 3): "add w1, w2, w3, uxtb #4", regs(opAdd|wide|uxtw.by(0), 3): "add x1, x2, w3, uxtw",
		regs(opAdd|wide|extensionOf(2, true).by(1), 3): "add x1, x2, w3, sxth #1",
		regs(opAdd.withSmallNumber(4095), 2):           "add w1, w2, #0xfff", regs(opAdd.withSmallNumber(-8192), 2): "sub w1, w2, #0x2, lsl #12",
	},
	"opAdds": {regs(opAdds|wide, 3): "adds x1, x2, x3"},
	"opSub":  {regs(opSub|asr.by(5), 3): "sub w1, w2, w3, asr #5"},
	"opSubs": {
		regs(opSubs|lsr.by(1), 3) | discards: "cmp w2, w3, lsr #1", regs(opSubs.withSmallNumber(-1), 2) | discards: "cmn w2, #0x1",
		(opSubs|wide|uxtx.by(0)|discards).with(sp, atN).with(x3, atM): "cmp sp, x3",
	},
	"opAnd":  {regs(opAnd|ror.by(7), 3): "and w1, w2, w3, ror #7", regs(opAnd|inverts, 3): "bic w1, w2, w3"},
	"opOrr":  {regs(opOrr|wide, 3): "orr x1, x2, x3", regs(opOrr|inverts, 3): "orn w1, w2, w3"},
	"opEor":  {regs(opEor, 3): "eor w1, w2, w3", regs(opEor|inverts, 3): "eon w1, w2, w3"},
	"opAnds": {regs(opAnds, 3) | discards: "tst w2, w3"},
	"opMovn": {regs(opMovn|1<<5, 1): "mov w1, #0xfffffffe"},
	"opMovz": {regs(opMovz|wide|1<<5|3<<21, 1): "mov x1, #0x1000000000000"},
	"opMovk": {regs(opMovk|1<<5|1<<21, 1): "movk w1, #0x1, lsl #16"},
	"opAdr":  {regs(opAdr.counting(-adrReach), 1): "adr x1, .+0xfffffffffff00000", regs(opAdr.counting(adrReach-1), 1): "adr x1, .+0xfffff"},
	"opAdrp": {regs(opAdrp.counting(5), 1): "adrp x1, .+0x5000"},
	"opSbfm": {
		regs(opSbfm.extracting(8, 3, 40), 2): "sbfx x1, x2, #3, #40", regs(opSbfm.inserting(8, 2, 32), 2): "sbfiz x1, x2, #2, #32",
		regs(opSbfm.extracting(4, 0, 8), 2): "sxtb w1, w2", regs(shiftBy(asr, 4, 31), 2): "asr w1, w2, #31",
	},
	"opBfm": {regs(opBfm.extracting(4, 3, 4), 2): "bfxil w1, w2, #3, #4", regs(opBfm.inserting(8, 33, 4), 2): "bfi x1, x2, #33, #4"},
	"opUbfm": {
		regs(opUbfm.extracting(4, 3, 4), 2): "ubfx w1, w2, #3, #4", regs(opUbfm.inserting(4, 3, 4), 2): "ubfiz w1, w2, #3, #4",
		regs(shiftBy(lsl, 8, 1), 2): "lsl x1, x2, #1", regs(shiftBy(lsr, 8, 63), 2): "lsr x1, x2, #63",
	},
	"opExtr": {regs(opExtr.bitField(8, 0, 40), 3): "extr x1, x2, x3, #40", regs(opExtr.bitField(4, 0, 9), 3): "extr w1, w2, w3, #9"},
	"opUdiv": {regs(opUdiv, 3): "udiv w1, w2, w3"},
	"opSdiv": {regs(opSdiv|wide, 3): "sdiv x1, x2, x3"},
	"opLslv": {regs(opLslv, 3): "lsl w1, w2, w3"},
	"opLsrv": {regs(opLsrv, 3): "lsr w1, w2, w3"},
	"opAsrv": {regs(opAsrv, 3): "asr w1, w2, w3"},
	"opRorv": {regs(opRorv|wide, 3): "ror x1, x2, x3"},
	"opRbit": {regs(opRbit|wide, 2): "rbit x1, x2"},
	"opRevW": {regs(opRevW, 2): "rev w1, w2"},
	"opRevX": {regs(opRevX, 2): "rev x1, x2"},
	"opClz":  {regs(opClz, 2): "clz w1, w2"},

	"opMadd":   {regs(opMadd, 4): "madd w1, w2, w3, w4", regs(opMadd|wide|negatesProduct, 4): "msub x1, x2, x3, x4"},
	"opSmaddl": {regs(opSmaddl, 4): "smaddl x1, w2, w3, x4", regs(opSmaddl|negatesProduct, 4): "smsubl x1, w2, w3, x4"},
	"opUmaddl": {regs(opUmaddl, 4): "umaddl x1, w2, w3, x4", regs(opUmaddl|negatesProduct, 4): "umsubl x1, w2, w3, x4"},
	"opSmulh":  {regs(opSmulh, 3): "smulh x1, x2, x3"},
	"opUmulh":  {regs(opUmulh, 3): "umulh x1, x2, x3"},
	"opCsel":   {regs(opCsel.when(ccLE), 3): "csel w1, w2, w3, le"},
	"opCsinc":  {regs(opCsinc.when(ccHI), 3): "csinc w1, w2, w3, hi"},
	"opCsinv":  {regs(opCsinv.when(ccMI)|wide, 3): "csinv x1, x2, x3, mi"},
	"opCsneg":  {regs(opCsneg.when(ccVC), 3): "csneg w1, w2, w3, vc"},
	"opCcmp": {
		(opCcmp.when(ccNE)|flagZ).with(x2, atN).with(x3, atM):                       "ccmp w2, w3, #0x4, ne",
		(opCcmp.when(ccGT) ^ subtracts | withSmall | 31<<atM | flagN).with(x2, atN): "ccmn w2, #0x1f, #0x8, gt",
	},
	"opNop":         {opNop: "nop"},
	"opReadCounter": {regs(opReadCounter, 1): "mrs x1, s3_3_c14_c0_2"},

	"opB":     {jumpBy(always, -branchReach): "b .+0xfffffffff8000000"},
	"opBl":    {opBl | 1: "bl .+0x4"},
	"opBr":    {opBr.with(x16, atN): "br x16"},
	"opBlr":   {opBlr.with(x16, atN): "blr x16"},
	"opBcond": {jumpBy(ccGE, 8): "b.ge .+0x8"},
	"opCbz":   {jumpBy(of(isZero(4), x7), 8): "cbz w7, .+0x8", jumpBy(of(isZero(8), 24).Negated(), 8): "cbnz x24, .+0x8"},
	"opTbz":   {jumpBy(of(bitIsZero(31), x7), 8): "tbz w7, #31, .+0x8", jumpBy(of(bitIsZero(63), 24).Negated(), 8): "tbnz x24, #63, .+0x8"},

	"opFmul":     {regs(opFmul, 3): "fmul s1, s2, s3"},
	"opFdiv":     {regs(opFdiv|double, 3): "fdiv d1, d2, d3"},
	"opFadd":     {regs(opFadd, 3): "fadd s1, s2, s3"},
	"opFsub":     {regs(opFsub, 3): "fsub s1, s2, s3"},
	"opFmax":     {regs(opFmax, 3): "fmax s1, s2, s3"},
	"opFmin":     {regs(opFmin, 3): "fmin s1, s2, s3"},
	"opFmov":     {regs(opFmov|double, 2): "fmov d1, d2"},
	"opFabs":     {regs(opFabs, 2): "fabs s1, s2"},
	"opFneg":     {regs(opFneg, 2): "fneg s1, s2"},
	"opFsqrt":    {regs(opFsqrt, 2): "fsqrt s1, s2"},
	"opFrintn":   {regs(opFrintn, 2): "frintn s1, s2"},
	"opFrintp":   {regs(opFrintp, 2): "frintp s1, s2"},
	"opFrintm":   {regs(opFrintm, 2): "frintm s1, s2"},
	"opFrintz":   {regs(opFrintz, 2): "frintz s1, s2"},
	"opFcsel":    {regs(opFcsel.when(ccLS), 3): "fcsel s1, s2, s3, ls"},
	"opFcmp":     {opFcmp.with(2, atN).with(3, atM): "fcmp s2, s3"},
	"opFcmpZero": {(opFcmpZero | double).with(2, atN): "fcmp d2, #0"},
	"opFccmp":    {(opFccmp.when(ccMI)|double|flagC).with(2, atN).with(3, atM): "fccmp d2, d3, #0x2, mi"},
	"opFmovImm":  {regs(opFmovImm|0x70<<13, 1): "fmov s1, #1.000000000000000000e+00"},
	"opToDouble": {regs(opToDouble, 2): "fcvt d1, s2"},
	"opToSingle": {regs(opToSingle, 2): "fcvt s1, d2"},
	"opScvtf":    {regs(opScvtf|wide, 2): "scvtf s1, x2", regs(opScvtf|double|isUnsigned, 2): "ucvtf d1, w2"},
	"opFcvtzs":   {regs(opFcvtzs|wide, 2): "fcvtzs x1, s2", regs(opFcvtzs|double|isUnsigned, 2): "fcvtzu w1, d2"},

	"opFmovToInt":   {regs(opFmovToInt, 2): "fmov w1, s2", regs(opFmovToInt|wide|double, 2): "fmov x1, d2"},
	"opFmovFromInt": {regs(opFmovFromInt, 2): "fmov s1, w2", regs(opFmovFromInt|wide|double, 2): "fmov d1, x2"},
	"opCopyVector":  {regs(opCopyVector, 3): "orr v1.16b, v2.16b, v3.16b"},
	"opInsertBits":  {regs(opInsertBits, 3): "bit v1.8b, v2.8b, v3.8b"},
	"opCountBits":   {regs(opCountBits, 2): "cnt v1.8b, v2.8b"},
	"opSumBytes":    {regs(opSumBytes, 2): "addv b1, v2.8b"},
	"opFillBytes":   {regs(opFillBytes, 2): "dup v1.16b, w2"},
}

func TestEveryOpcode(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "opcode.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	ast.Inspect(file, func(n ast.Node) bool {
		if spec, ok := n.(*ast.ValueSpec); ok && strings.HasPrefix(spec.Names[0].Name, "op") && opcodeTexts[spec.Names[0].Name] == nil {
			t.Errorf("%s is not tested", spec.Names[0])
		}
		return true
	})
	for name, variants := range opcodeTexts {
		for op, want := range variants {
			if got := textOf(t, func(b *buffer) { b.word(op) }); got != want {
				t.Errorf("%s: got %q, want %q", name, got, want)
			}
		}
	}
}

func TestFixedSequences(t *testing.T) {
	for code, want := range map[string]string{
		aarch64.FrameSetup + aarch64.PopFrame + aarch64.Return:           "stp x29, x30, [sp,#-16]!; mov x29, sp; ldp x29, x30, [sp],#16; ret",
		aarch64.SwitchEnter + aarch64.SwitchLeave + aarch64.SwitchPop:    "sub x29, sp, #0x0; sub sp, x29, #0x0; ldr x29, [sp],#16",
		aarch64.FiberMark + aarch64.PrologueMark + stubMachine.EntryMark: "mov xzr, xzr; mov wzr, wzr; nop",
	} {
		if got := text(t, []byte(code)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestEveryAccess(t *testing.T) {
	for _, c := range []struct {
		access
		name, r, pair string
	}{
		{loadOf(false, 1), "ldrb", "w", ""}, {loadOf(false, 2), "ldrh", "w", ""}, {loadOf(false, 4), "ldr", "w", "ldp"}, {loadOf(false, 8), "ldr", "x", "ldp"},
		{storeOf(false, 1), "strb", "w", ""}, {storeOf(false, 2), "strh", "w", ""}, {storeOf(false, 4), "str", "w", "stp"}, {storeOf(false, 8), "str", "x", "stp"},
		{loadOf(true, 1), "ldr", "b", ""}, {loadOf(true, 2), "ldr", "h", ""}, {loadOf(true, 4), "ldr", "s", "ldp"}, {loadOf(true, 8), "ldr", "d", "ldp"}, {loadOf(true, 16), "ldr", "q", "ldp"},
		{storeOf(true, 1), "str", "b", ""}, {storeOf(true, 2), "str", "h", ""}, {storeOf(true, 4), "str", "s", "stp"}, {storeOf(true, 8), "str", "d", "stp"}, {storeOf(true, 16), "str", "q", "stp"},
		{signedLoadOf(ir.I32, 1), "ldrsb", "w", ""}, {signedLoadOf(ir.I32, 2), "ldrsh", "w", ""}, {signedLoadOf(ir.I32, 4), "ldr", "w", "ldp"},
		{signedLoadOf(ir.I64, 1), "ldrsb", "x", ""}, {signedLoadOf(ir.I64, 2), "ldrsh", "x", ""}, {signedLoadOf(ir.I64, 4), "ldrsw", "x", ""},
	} {
		expect := func(write func(*buffer), format string, args ...any) {
			t.Helper()
			if got, want := textOf(t, write), fmt.Sprintf(format, args...); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		size, unscaledName := int64(c.size()), c.name[:2]+"u"+c.name[2:]
		expect(func(b *buffer) { b.access(c.access, x1, x2, 4095*size) }, "%s %s1, [x2,#%d]", c.name, c.r, 4095*size)
		expect(func(b *buffer) { b.access(c.access, x1, sp, -256) }, "%s %s1, [sp,#-256]", unscaledName, c.r)
		expect(func(b *buffer) { b.access(c.access, x1, x2, -257) }, "sub x16, x2, #0x101; %s %s1, [x16]", c.name, c.r)
		expect(func(b *buffer) { b.access(c.access, x1, x2, 0x30010) }, "add x16, x2, #0x30, lsl #12; %s %s1, [x16,#16]", c.name, c.r)
		expect(func(b *buffer) { b.access(c.access, x1, x2, 0x3000010) }, "mov w16, #0x3000000; add x16, x2, x16, uxtx; %s %s1, [x16,#16]", c.name, c.r)
		expect(func(b *buffer) { b.op3(c.indexed(uxtw), x1, x2, x3) }, "%s %s1, [x2,w3,uxtw]", c.name, c.r)
		expect(func(b *buffer) { b.op2(c.stepping(preIndexed, -16), x1, x2) }, "%s %s1, [x2,#-16]!", c.name, c.r)
		expect(func(b *buffer) { b.op2(c.stepping(postIndexed, 255), x1, x2) }, "%s %s1, [x2],#255", c.name, c.r)
		if pairs := c.pair != ""; c.pairs(63*size) != pairs || c.pairs(-64*size) != pairs || c.pairs(64*size) || c.pairs(-65*size) || c.pairs(size+1) {
			t.Errorf("%s %s: pairs at the wrong offsets", c.name, c.r)
		} else if pairs {
			expect(func(b *buffer) { b.pair(c.access, pairAtOffset, x1, x2, x3, 63*size) }, "%s %s1, %[2]s2, [x3,#%d]", c.pair, c.r, 63*size)
			expect(func(b *buffer) { b.pair(c.access, pairPreIndexed, x1, x2, x3, -64*size) }, "%s %s1, %[2]s2, [x3,#%d]!", c.pair, c.r, -64*size)
			expect(func(b *buffer) { b.pair(c.access, pairPostIndexed, x1, x2, x3, size) }, "%s %s1, %[2]s2, [x3],#%d", c.pair, c.r, size)
		}
	}
}

func TestJumpsAtTheEndsOfTheirReach(t *testing.T) {
	for _, c := range []struct {
		cc          condition
		reach       int
		short, long string
	}{
		{ccLT, 1 << 20, "b.lt", "b.ge"},
		{of(isZero(8), x3), 1 << 20, "cbz x3,", "cbnz x3,"},
		{of(bitIsZero(5), x3).Negated(), 1 << 15, "tbnz w3, #5,", "tbz w3, #5,"},
	} {
		// A jump that grows moves a label ahead of it, or else its own last instruction.
		for distance, want := range map[int]string{
			c.reach - 4:  fmt.Sprintf("%s .+%#x", c.short, c.reach-4),
			c.reach:      fmt.Sprintf("%s .+0x8; b .+%#x", c.long, c.reach),
			-c.reach:     fmt.Sprintf("%s .+%#x", c.short, uint64(-c.reach)),
			-c.reach - 4: fmt.Sprintf("%s .+0x8; b .+%#x", c.long, uint64(-c.reach-8)),
		} {
			var b buffer
			l, before, after := b.NewLabel(), max(-distance, 0), max(distance-instSize, 0)
			b.Bind(l)
			b.Code = make([]byte, before)
			b.Jump(c.cc, l)
			if distance > 0 {
				b.Code = make([]byte, after)
				b.Bind(l)
			}
			code := b.Finish(&encoding).Bytes
			if got := text(t, code[before:len(code)-after]); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestRelocations(t *testing.T) {
	const start, to = 0x7000_0f00 - image.CodeAddress, 0x1230 - image.CodeAddress
	for want, write := range map[string]func(*buffer){
		"adrp x9, .+0xffffffff90001000; add x9, x9, #0x230":  func(b *buffer) { b.loadAddress(x9, 0, 0) },
		"adrp x9, .+0xffffffff90803000; add x9, x9, #0x22f":  func(b *buffer) { b.loadAddress(x9, 0, 0x801fff) },
		"adrp x16, .+0xffffffff90001000; ldr x1, [x16,#560]": func(b *buffer) { b.loadPooled(x1, link.Constant{Size: 8}) },
		"adrp x16, .+0xffffffff90001000; ldr q1, [x16,#560]": func(b *buffer) { b.loadPooled(v0+1, link.Constant{Size: 16}) },
	} {
		var b buffer
		write(&b)
		code := b.Finish(&encoding)
		if err := Format.Patch(code.Relocs[0], code.Bytes, start, to); err != nil {
			t.Fatal(err)
		}
		if got := text(t, code.Bytes); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
