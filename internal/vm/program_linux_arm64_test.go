package vm

import (
	"encoding/binary"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/aarch64"
)

func (c *code) emit(instructions ...uint32) {
	for _, i := range instructions {
		*c = binary.LittleEndian.AppendUint32(*c, i)
	}
}

func assemble(instructions ...uint32) (c code) {
	c.emit(instructions...)
	return c
}

// Register numbers. A function has the value area's address in values.
const values, sp = 1, 31

// Each of these is at a base register plus an offset in bytes.

func load(r, base, offset int) uint32  { return 0xf9400000 | uint32(offset/8<<10|base<<5|r) }
func store(r, base, offset int) uint32 { return 0xf9000000 | uint32(offset/8<<10|base<<5|r) }

func loadVector(r, base, offset int) uint32  { return 0x3dc00000 | uint32(offset/16<<10|base<<5|r) }
func storeVector(r, base, offset int) uint32 { return 0x3d800000 | uint32(offset/16<<10|base<<5|r) }

// subtract sets r to from less n.
func subtract(r, from, n int) uint32 { return 0xd1000000 | uint32(n<<10|from<<5|r) }

// function puts a body between the usual set-up and tear-down of a frame.
func function(body code) code {
	c := code(aarch64.FrameSetup)
	c.emit(load(values, aarch64.Context, int(abi.ContextStore)))
	return append(append(c, body...), aarch64.PopFrame+aarch64.Return...)
}

// copyReturnAddresses follows n frame pointers, and writes each record's return address to a slot.
func copyReturnAddresses(n int) code {
	c := assemble(0xaa1d03e0) // mov x0, x29
	for i := range n {
		c.emit(load(2, 0, 8), store(2, values, 8*i), load(0, 0, 0))
	}
	return c
}
