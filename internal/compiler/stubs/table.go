package stubs

import (
	"encoding/binary"
	"math"

	"github.com/pithwasm/pith/internal/wasm"
)

// tableFormat is how a constant table is laid out in the image. For each index from first to its
// last element, it has the function's offset in the code, in four bytes, and then a tag for its type,
// which is zero for null.
type tableFormat struct {
	first, count uint32
	tags         map[wasm.TypeIndex]uint32
	tagSize      uint8
}

const entryOffsetSize = 4

func (m *Maker) tableFormat(index wasm.TableIndex) *tableFormat {
	if format := m.tables[index]; format != nil {
		return format
	}
	format := &tableFormat{tags: make(map[wasm.TypeIndex]uint32), tagSize: 1}
	if elements := m.plan.Tables[index].Elements; len(elements) > 0 {
		// Most tables start at one, and then a null entry is shorter than subtracting it.
		if elements[0].Index > 1 {
			format.first = elements[0].Index
		}
		format.count = elements[len(elements)-1].Index + 1 - format.first
		for _, e := range elements {
			if t := m.plan.TypeOf(e.Func); format.tags[t] == 0 {
				format.tags[t] = uint32(len(format.tags) + 1)
			}
		}
	}
	if len(format.tags) >= math.MaxUint8 {
		format.tagSize = 4
	}
	m.tables[index] = format
	return format
}

// TableSize implements link.Stubs.
func (m *Maker) TableSize(index wasm.TableIndex) uint32 {
	format := m.tableFormat(index)
	return format.count * (entryOffsetSize + uint32(format.tagSize))
}

// WriteTable implements link.Stubs.
func (m *Maker) WriteTable(out []byte, index wasm.TableIndex, offsetOf func(wasm.FuncIndex) uint32) {
	format := m.tableFormat(index)
	size := entryOffsetSize + uint32(format.tagSize)
	clear(out[:m.TableSize(index)])
	for _, e := range m.plan.Tables[index].Elements {
		var entry [8]byte
		binary.LittleEndian.PutUint64(entry[:], uint64(format.tags[m.plan.TypeOf(e.Func)])<<32|uint64(offsetOf(e.Func)))
		copy(out[(e.Index-format.first)*size:], entry[:size])
	}
}
