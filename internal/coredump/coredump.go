// Package coredump writes the core dump of WebAssembly/tool-conventions, Coredump.md: a module that is not
// meant to be instantiated, with these sections.
//
//	custom "core"           0x00 name
//	memory                  the type of each, with its present size as the minimum
//	global                  each as a constant
//	data                    what is not zero in each memory
//	custom "coremodules"    vec(0x00 name)
//	custom "coreinstances"  vec(0x00 module vec(memory) vec(global))
//	custom "corestack"      0x00 "main" vec(0x00 instance function offset vec(local) vec(operand))
//	custom "pith.trace"     the text of the trace, which is Pith's own addition
package coredump

import (
	"bufio"
	"encoding/binary"
	"io"
	"iter"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Dump is the state of a store.
type Dump struct {
	Name      string
	Modules   []string
	Instances []Instance
	Memories  []Memory
	Globals   []Value
	// Frames yields the stack, innermost first, the same each time.
	Frames iter.Seq[Frame]
	Trace  string
}

// Instance has indexes in the lists of a Dump.
type Instance struct {
	Module            uint32
	Memories, Globals []uint32
}

// Frame is a call of a wasm function.
type Frame struct {
	Instance uint32
	Func     wasm.FuncIndex
	// Offset counts from the start of the function's body, and is 0 if it is not known.
	Offset uint32
	// Locals are the first of them, starting with the arguments.
	Locals []Value
}

// Value has its bytes in little-endian order. The format has no place for the target of a reference.
type Value struct {
	Kind  wasm.Kind
	Bytes [16]byte
}

// These are from the binary format.
const (
	header = "\x00asm\x01\x00\x00\x00"

	customSection, memorySection, globalSection, dataSection = 0, 5, 6, 11

	typeI32, typeI64, typeF32, typeF64, typeV128, typeExternRef = 0x7f, 0x7e, 0x7d, 0x7c, 0x7b, 0x6f

	opEnd, opI32Const, opI64Const, opF32Const, opF64Const, opRefNull = 0x0b, 0x41, 0x42, 0x43, 0x44, 0xd0
	opV128Const                                                      = "\xfd\x0c"

	immutable = 0
	// missing stands in a frame for a value that is not known.
	missing = 0x01
)

// Write writes the dump, without a copy of its memories.
func (d *Dump) Write(w io.Writer) error {
	data, err := findData(d.Memories)
	if err != nil {
		return err
	}
	b := appendCustom([]byte(header), "core", wire.AppendBytes([]byte{0}, d.Name))
	b = appendSection(b, memorySection, wire.AppendList(nil, d.Memories, appendMemoryType))
	b = appendSection(b, globalSection, wire.AppendList(nil, d.Globals, appendGlobal))
	out := bufio.NewWriter(w) // It keeps the first error for Flush.
	_, _ = out.Write(b)
	data.write(out)
	b = appendCustom(b[:0], "coremodules", wire.AppendList(nil, d.Modules, func(b []byte, name string) []byte {
		return wire.AppendBytes(append(b, 0), name)
	}))
	b = appendCustom(b, "coreinstances", wire.AppendList(nil, d.Instances, func(b []byte, inst Instance) []byte {
		b = wire.Append(append(b, 0), inst.Module)
		return wire.AppendList(wire.AppendList(b, inst.Memories, wire.Append), inst.Globals, wire.Append)
	}))
	_, _ = out.Write(b)
	writeStack(out, d.Frames)
	_, _ = out.Write(appendCustom(b[:0], "pith.trace", []byte(d.Trace)))
	return out.Flush()
}

func appendSection(b []byte, id byte, contents []byte) []byte {
	return wire.AppendBytes(append(b, id), contents)
}

func appendCustom(b []byte, name string, contents []byte) []byte {
	return appendSection(b, customSection, append(wire.AppendBytes(nil, name), contents...))
}

// writeStack goes over the frames twice, since a section's size comes before it.
func writeStack(out *bufio.Writer, frames iter.Seq[Frame]) {
	var count, size int
	for f := range frames {
		count, size = count+1, size+len(f.append(out.AvailableBuffer()))
	}
	head := wire.AppendCount(wire.AppendBytes(append(wire.AppendBytes(nil, "corestack"), 0), "main"), count)
	_, _ = out.Write(append(wire.AppendCount([]byte{customSection}, len(head)+size), head...))
	for f := range frames {
		_, _ = out.Write(f.append(out.AvailableBuffer()))
	}
}

func (f *Frame) append(b []byte) []byte {
	b = wire.Append(wire.Append(wire.Append(append(b, 0), f.Instance), f.Func), f.Offset)
	return append(wire.AppendList(b, f.Locals, appendLocal), 0) // No frame keeps its operands.
}

func appendLocal(b []byte, v Value) []byte {
	if v.Kind == wasm.KindV128 || v.Kind == wasm.KindRef {
		return append(b, missing)
	}
	typ, _ := v.encoding()
	return v.appendImmediate(append(b, typ))
}

func appendGlobal(b []byte, v Value) []byte {
	typ, _ := v.encoding()
	return v.appendConstant(append(b, typ, immutable))
}

// encoding returns the value's type, and the opcode that makes it.
func (v *Value) encoding() (typ byte, op []byte) {
	switch v.Kind {
	case wasm.KindI32:
		return typeI32, []byte{opI32Const}
	case wasm.KindI64:
		return typeI64, []byte{opI64Const}
	case wasm.KindF32:
		return typeF32, []byte{opF32Const}
	case wasm.KindF64:
		return typeF64, []byte{opF64Const}
	case wasm.KindV128:
		return typeV128, []byte(opV128Const)
	}
	return typeExternRef, []byte{opRefNull}
}

func (v *Value) appendConstant(b []byte) []byte {
	_, op := v.encoding()
	return append(v.appendImmediate(append(b, op...)), opEnd)
}

func (v *Value) appendImmediate(b []byte) []byte {
	low := binary.LittleEndian.Uint64(v.Bytes[:])
	switch v.Kind {
	case wasm.KindI32:
		return appendSigned(b, int64(int32(low)))
	case wasm.KindI64:
		return appendSigned(b, int64(low))
	case wasm.KindF32:
		return append(b, v.Bytes[:4]...)
	case wasm.KindF64:
		return append(b, v.Bytes[:8]...)
	case wasm.KindV128:
		return append(b, v.Bytes[:]...)
	}
	return append(b, typeExternRef)
}

// appendSigned appends signed LEB128.
func appendSigned(b []byte, n int64) []byte {
	for ; n < -0x40 || n >= 0x40; n >>= 7 {
		b = append(b, byte(n)|0x80)
	}
	return append(b, byte(n)&0x7f)
}
