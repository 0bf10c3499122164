package amd64

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/compiler/ir"
	"github.com/pithwasm/pith/internal/compiler/layout"
	"github.com/pithwasm/pith/internal/compiler/link"
	"github.com/pithwasm/pith/internal/compiler/lower"
	"github.com/pithwasm/pith/internal/compiler/regalloc"
	"github.com/pithwasm/pith/internal/frametable"
)

// builder makes a function of one i32, which returns nothing.
type builder struct {
	ir.Func
	x ir.Value
}

func newBuilder() *builder {
	b := new(builder)
	b.Reset(0, 1)
	b.x = b.AddParam(ir.Entry, ir.I32)
	return b
}

func (b *builder) add(block ir.Block, in ir.Inst) ir.Value {
	in.Origin = frametable.Origin{Offset: 1}
	return b.Append(block, in)
}

func (b *builder) store(block ir.Block, offset int, v ir.Value) {
	b.add(block, ir.Inst{Op: ir.OpStore, Aux: b.Insts[v].Type.Size(), Imm: int64(offset), Args: [3]ir.Value{b.x, v}})
}

func (b *builder) compile(t *testing.T) link.Code {
	t.Helper()
	if err := ir.Verify(&b.Func); err != nil {
		t.Fatal(err)
	}
	var l layout.Layout
	l.Compute(&b.Func)
	backend := New(&convention)
	var f lower.Func
	backend.Select(&b.Func, &l, &f)
	regalloc.New(&convention.Machine).Allocate(&f.Func, math.MaxInt)
	if err := regalloc.Check(&convention.Machine, &f.Func); err != nil {
		t.Fatal(err)
	}
	return backend.Emit(&f, nil).Code
}

// manyCases makes a switch. Its i'th case stores firstMark+i, so many times.
func manyCases(cases []int32, stores int) *builder {
	b := newBuilder()
	b.add(ir.Entry, ir.Inst{Op: ir.OpSwitch, Imm: b.NewCases(cases), Args: [3]ir.Value{b.x}})
	for i := range slices.Max(cases) + 1 {
		arm := b.NewBlock()
		b.Layout = append(b.Layout, arm)
		b.Connect(ir.Entry, arm)
		for range stores {
			b.store(arm, 0, b.Const(ir.I32, int64(firstMark+i)))
		}
		b.add(arm, ir.Inst{Op: ir.OpReturn})
	}
	return b
}

const firstMark = 1000

func TestJumpTablesHaveTheNarrowestEntriesThatReach(t *testing.T) {
	cases := []int32{3, 0, 4, 4, 1, 2, 5}
	for size, stores := range map[int]int{1: 1, 2: 100, 4: 9000} {
		code := manyCases(cases, stores).compile(t)
		if want := size * (len(cases) - 1); len(code.Data) != want {
			t.Fatalf("the table has %d bytes, want %d", len(code.Data), want)
		}
		toTable := slices.IndexFunc(code.Relocs, func(r link.Reloc) bool { return r.To.Kind() == link.OwnData })
		patch(t, code, toTable, 0, uint32(len(code.Bytes)))
		image := slices.Concat(code.Bytes, code.Data, make([]byte, 4))

		// Follow "lea base, [rip+first]; load entry, [base+index*size+table]" as the processor would.
		at, lea := 0, x86asm.Inst{}
		for lea.Op != x86asm.LEA {
			lea = decode(t, image[at:])
			at += lea.Len
		}
		base, load := int64(at)+int64(int32(lea.Args[1].(x86asm.Mem).Disp)), decode(t, image[at:])
		table := load.Args[1].(x86asm.Mem)
		if load.MemBytes != size || int(table.Scale) != size || table.Base != lea.Args[0] || load.Op != x86asm.MOVZX && size < 4 {
			t.Fatalf("%v does not read entries of %d bytes", load, size)
		}
		for i, want := range cases[:len(cases)-1] {
			entry := binary.LittleEndian.Uint32(image[base+table.Disp+int64(i*size):]) & (1<<(8*size) - 1)
			if arm := decode(t, image[base+int64(entry):]); arm.Args[1] != x86asm.Imm(firstMark+want) {
				t.Errorf("entry %d of %d bytes leads to %v, want case %d", i, size, arm, want)
			}
		}
	}
}

func TestWideningALoadKeepsItsRegistersAndLength(t *testing.T) {
	for _, r := range []reg{rcx, r13} {
		for _, size := range []int{1, 2, 4} {
			var b buffer
			b.op(opMovzxB, r, indexed(r, r, 0, 1000))
			widenLoad(b.Code, size)
			load := decode(t, b.Code)
			mem := load.Args[1].(x86asm.Mem)
			mem.Segment = 0
			want := x86asm.Mem{Base: named(r, 8), Index: named(r, 8), Scale: uint8(size), Disp: 1000}
			if load.MemBytes != size || load.Len != len(b.Code) || load.Args[0] != named(r, 4) || mem != want {
				t.Errorf("entries of %d bytes are read by %v", size, load)
			}
		}
	}
}

func TestALargeFrameIsTouchedAtEveryProbeStep(t *testing.T) {
	const frameSize = 3*abi.StackProbeStep + 800
	b := newBuilder()
	values := make([]ir.Value, frameSize/8)
	for i := range values {
		values[i] = b.add(ir.Entry, ir.Inst{Op: ir.OpLoad, Type: ir.I64, Aux: 8, Imm: int64(8 * i), Args: [3]ir.Value{b.x}})
	}
	b.add(ir.Entry, ir.Inst{Op: ir.OpCall})
	for i, v := range values {
		b.store(ir.Entry, 8*i, v)
	}
	b.add(ir.Entry, ir.Inst{Op: ir.OpReturn})

	var depth, touched, deepestSlot int64
	for code := b.compile(t).Bytes[len(x86.FrameSetup):]; len(code) > 0; {
		inst := decode(t, code)
		code = code[inst.Len:]
		imm, _ := inst.Args[1].(x86asm.Imm)
		switch mem, _ := inst.Args[0].(x86asm.Mem); {
		case inst.Op == x86asm.SUB && inst.Args[0] == x86asm.RSP:
			depth += int64(imm)
		case inst.Op == x86asm.ADD && inst.Args[0] == x86asm.RSP:
			depth -= int64(imm)
		case inst.Op == x86asm.PUSH:
			depth += wordSize
			touched = depth
		case mem.Base == x86asm.RSP:
			touched = depth
		case mem.Base == x86asm.RBP:
			deepestSlot = max(deepestSlot, -int64(int32(mem.Disp)))
		}
		if depth-touched > abi.StackProbeStep {
			t.Fatalf("after %v, the stack is %d bytes deep and touched to %d", inst, depth, touched)
		}
	}
	if deepestSlot < 3*abi.StackProbeStep || deepestSlot > depth {
		t.Errorf("slots reach %d bytes into a frame of %d, want about %d", deepestSlot, depth, frameSize)
	}
}
