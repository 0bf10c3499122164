package engine

import (
	"math"

	"github.com/pithwasm/pith"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/access"
	"github.com/tetratelabs/wazero/internal/definition"
	"github.com/tetratelabs/wazero/internal/sealed"
)

// A memory is an [api.Memory]. Modules that import it share the value of the one that defines it.
type memory struct {
	sealed.WazeroOnlyType
	module *Module
	def    *definition.Memory
	native *pith.Memory
	// buffer is nil with guard pages.
	buffer *buffer
}

// bytes must stay small enough to be inlined, since hosts read strings a byte at a time.
func (m *memory) bytes() []byte {
	if m.buffer != nil {
		return *m.buffer.contents.Load()
	}
	return m.guardedBytes()
}

func (m *memory) guardedBytes() []byte {
	view, _ := m.native.View(0, m.native.Size())
	return view
}

func (m *memory) Definition() api.MemoryDefinition { return m.def }

func (m *memory) Size() uint32 { return uint32(len(m.bytes())) }

func (m *memory) Grow(deltaPages uint32) (previousPages uint32, ok bool) {
	previous := uint64(len(m.bytes())) / pith.PageSize
	if deltaPages != 0 && m.module.whenIdle(func() (err error) {
		previous, err = m.native.Grow(uint64(deltaPages))
		return err
	}) != nil {
		return 0, false
	}
	return uint32(previous), true
}

func (m *memory) Read(offset, byteCount uint32) ([]byte, bool) {
	return access.View(m.bytes(), offset, uint64(byteCount))
}

func (m *memory) ReadByte(offset uint32) (byte, bool)       { return access.Byte(m.bytes(), offset) }
func (m *memory) ReadUint16Le(offset uint32) (uint16, bool) { return access.Uint16(m.bytes(), offset) }
func (m *memory) ReadUint32Le(offset uint32) (uint32, bool) { return access.Uint32(m.bytes(), offset) }
func (m *memory) ReadUint64Le(offset uint32) (uint64, bool) { return access.Uint64(m.bytes(), offset) }
func (m *memory) ReadFloat32Le(offset uint32) (float32, bool) {
	return access.Float32(m.bytes(), offset)
}
func (m *memory) ReadFloat64Le(offset uint32) (float64, bool) {
	return access.Float64(m.bytes(), offset)
}

func (m *memory) Write(offset uint32, v []byte) bool       { return access.Put(m.bytes(), offset, v) }
func (m *memory) WriteString(offset uint32, v string) bool { return access.Put(m.bytes(), offset, v) }
func (m *memory) WriteByte(offset uint32, v byte) bool     { return access.PutByte(m.bytes(), offset, v) }
func (m *memory) WriteUint16Le(offset uint32, v uint16) bool {
	return access.PutUint16(m.bytes(), offset, v)
}
func (m *memory) WriteUint32Le(offset, v uint32) bool { return access.PutUint32(m.bytes(), offset, v) }
func (m *memory) WriteUint64Le(offset uint32, v uint64) bool {
	return access.PutUint64(m.bytes(), offset, v)
}

func (m *memory) WriteFloat32Le(offset uint32, v float32) bool {
	return m.WriteUint32Le(offset, math.Float32bits(v))
}

func (m *memory) WriteFloat64Le(offset uint32, v float64) bool {
	return m.WriteUint64Le(offset, math.Float64bits(v))
}
