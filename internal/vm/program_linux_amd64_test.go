package vm

import (
	"context"
	"encoding/binary"
	"testing"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// The tests of this package run machine code that no compiler would produce. Those that use real
// modules are in test/runtime.

// code is machine code under construction.
type code []byte

func (c *code) emit(b ...byte) { *c = append(*c, b...) }

// Register numbers, as instructions encode them.
const (
	rax, rcx, rsp, r14, r15 = 0, 1, 4, 14, 15
)

const (
	opStore = 0x89
	opLoad  = 0x8b
)

// move emits a 64-bit load or store of reg at [base+offset].
func (c *code) move(op, reg, base byte, offset int) {
	c.emit(0x48|reg>>3<<2|base>>3, op)
	c.address(reg, base, offset)
}

// moveVector emits vmovdqu between a ymm register and [r14+offset].
func (c *code) moveVector(op, reg byte, offset int) {
	c.emit(0xc4, 0x41|(^reg>>3&1)<<7, 0x7e, map[byte]byte{opLoad: 0x6f, opStore: 0x7f}[op])
	c.address(reg, r14, offset)
}

func (c *code) address(reg, base byte, offset int) {
	c.emit(0x80|reg&7<<3|4, 0x20|base&7)
	*c = binary.LittleEndian.AppendUint32(*c, uint32(offset))
}

// instantiate makes a store whose one function has the given body, between the usual set-up and
// tear-down of a frame. The body starts with the value area's address in r14.
func instantiate(t *testing.T, body code) (*Store, *Func) {
	t.Helper()
	c := code(x86.FrameSetup)
	c.move(opLoad, r14, r15, int(abi.ContextStore))
	c.emit(body...)
	c.emit(0xc9, 0xc3) // leave; ret
	img, err := image.New(image.Header{}, &image.Program{
		Code:           c,
		ConstantsStart: uint32(len(c)),
		ContextSize:    uint32(abi.ContextHeaderSize),
		Types:          []wasm.SubType{{Final: true, GroupLen: 1}},
		Funcs:          []image.Func{{}},
		Exports:        []wasm.Export{{Name: "f"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	m, s := NewModule(img), NewStore(Limits{})
	defer m.Close()
	t.Cleanup(s.Close)
	inst, err := s.Instantiate(t.Context(), m, InstanceConfig{})
	if err != nil {
		t.Fatal(err)
	}
	return s, inst.Export("f").(*Func)
}

func run(ctx context.Context, s *Store, f *Func) error {
	if err := s.thread.Begin(ctx); err != nil {
		return err
	}
	defer s.thread.End()
	return s.Run(f)
}
