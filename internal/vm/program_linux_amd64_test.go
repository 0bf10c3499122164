package vm

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/x86"
)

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

// moveVector emits a move of 16 or 32 bytes between a vector register and [r14+offset].
func (c *code) moveVector(op, reg byte, size, offset int) {
	if size == 32 {
		c.emit(0xc4, 0x41|(^reg>>3&1)<<7, 0x7e) // vmovdqu
	} else {
		c.emit(0xf3, 0x41|reg>>3<<2, 0x0f) // movdqu
	}
	c.emit(map[byte]byte{opLoad: 0x6f, opStore: 0x7f}[op])
	c.address(reg, r14, offset)
}

func (c *code) address(reg, base byte, offset int) {
	c.emit(0x80|reg&7<<3|4, 0x20|base&7)
	*c = binary.LittleEndian.AppendUint32(*c, uint32(offset))
}

// function puts a body between the usual set-up and tear-down of a frame. The body starts with the value
// area's address in r14.
func function(body code) code {
	c := code(x86.FrameSetup)
	c.move(opLoad, r14, r15, int(abi.ContextStore))
	c.emit(body...)
	c.emit(0xc9, 0xc3) // leave; ret
	return c
}

// copyReturnAddresses follows n frame pointers, and writes each record's return address to a slot.
func copyReturnAddresses(n int) code {
	c := code{0x48, 0x89, 0xe8} // mov rax, rbp
	for i := range n {
		c.move(opLoad, rcx, rax, 8)
		c.move(opStore, rcx, r14, 8*i)
		c.move(opLoad, rax, rax, 0)
	}
	return c
}
