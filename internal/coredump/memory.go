package coredump

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// Memory is a linear memory. The minimum of its Limits is not used.
type Memory struct {
	Limits wasm.Limits
	Bytes  []byte
}

func appendMemoryType(b []byte, m Memory) []byte {
	const hasMax, is64, hasPageSize = 1, 4, 8
	var flags byte
	if m.Limits.HasMax {
		flags |= hasMax
	}
	if m.Limits.Is64 {
		flags |= is64
	}
	if m.Limits.BytePages {
		flags |= hasPageSize
	}
	b = wire.Append(append(b, flags), uint64(len(m.Bytes))/m.Limits.PageSize())
	if m.Limits.HasMax {
		b = wire.Append(b, m.Limits.Max)
	}
	if m.Limits.BytePages {
		b = append(b, 0) // the size's logarithm
	}
	return b
}

const (
	// minBlock is the shortest run of zeros that is left out.
	minBlock = 4096
	// maxSegments is the most that engines accept in a module.
	maxSegments = 100_000
)

// data is the data section.
type data struct {
	segments []segment
	size     uint64
}

type segment struct {
	// head is all of the segment that comes before its bytes.
	head, bytes []byte
}

// findData divides memories into blocks, and makes a segment of each run of blocks that are not all zeros.
func findData(memories []Memory) (d data, err error) {
	var total uint64
	for _, m := range memories {
		total += uint64(len(m.Bytes))
	}
	zeros := make([]byte, max(minBlock, total/maxSegments+1))
	for i, m := range memories {
		for start, end := 0, 0; start < len(m.Bytes); start = end + len(zeros) {
			for end = start; end < len(m.Bytes) && !bytes.HasPrefix(zeros, m.Bytes[end:min(end+len(zeros), len(m.Bytes))]); {
				end = min(end+len(zeros), len(m.Bytes))
			}
			if end > start {
				d.add(i, &m, start, end)
			}
		}
	}
	d.size += uint64(len(wire.AppendCount(nil, len(d.segments))))
	if d.size > math.MaxUint32 {
		return data{}, fmt.Errorf("the memories hold %d bytes of data, and a core dump has room for 4 GiB", d.size)
	}
	return d, nil
}

func (d *data) add(index int, m *Memory, start, end int) {
	const activeInFirst, activeInAny = 0, 2
	head := []byte{activeInFirst}
	if index != 0 {
		head = wire.AppendCount([]byte{activeInAny}, index)
	}
	contents := bytes.TrimLeft(m.Bytes[start:end], "\x00")
	address := Value{Kind: wasm.KindI32}
	if m.Limits.Is64 {
		address.Kind = wasm.KindI64
	}
	binary.LittleEndian.PutUint64(address.Bytes[:], uint64(end-len(contents)))
	contents = bytes.TrimRight(contents, "\x00")
	head = wire.AppendCount(address.appendConstant(head), len(contents))
	d.segments, d.size = append(d.segments, segment{head, contents}), d.size+uint64(len(head)+len(contents))
}

func (d *data) write(out *bufio.Writer) {
	_, _ = out.Write(wire.AppendCount(wire.Append([]byte{dataSection}, d.size), len(d.segments)))
	for _, s := range d.segments {
		_, _ = out.Write(s.head)
		_, _ = out.Write(s.bytes)
	}
}
