// Package callstack walks the stacks of guests, for traces, for the collector's roots and for exceptions.
//
// It trusts code to follow package abi, and knows a target only through package native. A walk yields
// only offsets in images. What they mean is asked of a Symbolizer, later and only if someone wants to know.
package callstack

import (
	"bytes"
	"sync/atomic"
	"unsafe"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/abi/native"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/sys"
)

// Code is an image as its frames know it. They keep it after the image is closed, when it can still describe them.
type Code struct {
	Image *image.Image
	// Bytes and Address are set by Place.
	Bytes   []byte
	Address uint64

	recording  recording
	symbolizer atomic.Pointer[Symbolizer]
}

// NewCode returns code that has no place yet, and whose frames are described as they are.
func NewCode(img *image.Image) *Code {
	return &Code{Image: img, recording: recordingOf(img.Program)}
}

// Place says where the code runs.
func (c *Code) Place(code []byte) {
	c.Bytes, c.Address = code, sys.AddressOf(unsafe.SliceData(code))
}

// At returns a cursor at an offset.
func (c *Code) At(offset uint32) abi.Cursor { return abi.Cursor{Code: c.Bytes, Offset: offset} }

func (c *Code) kind(offset uint32) abi.CodeKind {
	switch p := c.Image.Program; {
	case offset < p.StubsStart:
		return abi.Fragment
	case offset < p.AdaptersStart:
		return abi.LeafStub
	case offset < p.FunctionsStart:
		return abi.Adapter
	}
	return abi.Function
}

// hasMark reports whether a mark follows the call that ends at offset. The last function may end in a call
// that never returns, and the constants that follow are no mark.
func (c *Code) hasMark(offset uint32, mark string) bool {
	return bytes.HasPrefix(c.Bytes[offset+1:c.Image.Program.ConstantsStart], []byte(mark))
}

// endsFiber reports whether the return address that follows offset is the one in a fiber's base.
func (c *Code) endsFiber(offset uint32) bool {
	return c.kind(offset) == abi.Adapter && c.hasMark(offset, native.Marks.FiberBase)
}

// lacksRecord reports whether the call that ends at offset is made before its function has a record.
func (c *Code) lacksRecord(offset uint32) bool {
	return c.recording.on && c.hasMark(offset, native.Marks.Prologue)
}
