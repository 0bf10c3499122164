package wazerotest

import (
	"math"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/access"
	"github.com/tetratelabs/wazero/internal/definition"
	"github.com/tetratelabs/wazero/internal/sealed"
)

// PageSize is in bytes.
const PageSize = 65536

const (
	memoryName = "memory"
	maxPages   = 65536
)

// A Memory is an [api.Memory].
type Memory struct {
	sealed.WazeroOnlyType
	// Bytes must be whole pages.
	Bytes []byte
	// Min and Max are in pages. A Max of zero sets no limit.
	Min, Max uint32

	module *Module
}

// NewMemory returns one with enough pages for size bytes.
func NewMemory(size int) *Memory {
	pages := (size + PageSize - 1) / PageSize
	return &Memory{Bytes: make([]byte, pages*PageSize), Min: uint32(pages)}
}

// NewFixedMemory is like NewMemory, for one that cannot grow.
func NewFixedMemory(size int) *Memory {
	m := NewMemory(size)
	m.Max = m.Min
	return m
}

// Pages returns its present size.
func (m *Memory) Pages() uint32 { return uint32(len(m.Bytes) / PageSize) }

//revive:disable:exported api.Memory explains these methods.

func (m *Memory) Size() uint32 { return uint32(len(m.Bytes)) }

func (m *Memory) Definition() api.MemoryDefinition {
	def := &definition.Memory{Least: m.Min, Most: m.Max, HasMost: m.Max != 0}
	if m.module != nil {
		def.Module, def.As = m.module.ModuleName, []string{memoryName}
	}
	return def
}

func (m *Memory) Grow(deltaPages uint32) (previousPages uint32, ok bool) {
	previousPages = m.Pages()
	if pages := uint64(previousPages) + uint64(deltaPages); pages > maxPages || m.Max != 0 && pages > uint64(m.Max) {
		return previousPages, false
	}
	m.Bytes = append(m.Bytes, make([]byte, int(deltaPages)*PageSize)...)
	return previousPages, true
}

func (m *Memory) Read(offset, length uint32) ([]byte, bool) {
	return access.View(m.Bytes, offset, uint64(length))
}

func (m *Memory) ReadByte(offset uint32) (byte, bool)         { return access.Byte(m.Bytes, offset) }
func (m *Memory) ReadUint16Le(offset uint32) (uint16, bool)   { return access.Uint16(m.Bytes, offset) }
func (m *Memory) ReadUint32Le(offset uint32) (uint32, bool)   { return access.Uint32(m.Bytes, offset) }
func (m *Memory) ReadUint64Le(offset uint32) (uint64, bool)   { return access.Uint64(m.Bytes, offset) }
func (m *Memory) ReadFloat32Le(offset uint32) (float32, bool) { return access.Float32(m.Bytes, offset) }
func (m *Memory) ReadFloat64Le(offset uint32) (float64, bool) { return access.Float64(m.Bytes, offset) }

func (m *Memory) Write(offset uint32, v []byte) bool       { return access.Put(m.Bytes, offset, v) }
func (m *Memory) WriteString(offset uint32, v string) bool { return access.Put(m.Bytes, offset, v) }
func (m *Memory) WriteByte(offset uint32, v byte) bool     { return access.PutByte(m.Bytes, offset, v) }
func (m *Memory) WriteUint16Le(offset uint32, v uint16) bool {
	return access.PutUint16(m.Bytes, offset, v)
}
func (m *Memory) WriteUint32Le(offset, v uint32) bool { return access.PutUint32(m.Bytes, offset, v) }
func (m *Memory) WriteUint64Le(offset uint32, v uint64) bool {
	return access.PutUint64(m.Bytes, offset, v)
}

func (m *Memory) WriteFloat32Le(offset uint32, v float32) bool {
	return m.WriteUint32Le(offset, math.Float32bits(v))
}

func (m *Memory) WriteFloat64Le(offset uint32, v float64) bool {
	return m.WriteUint64Le(offset, math.Float64bits(v))
}
