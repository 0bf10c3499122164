package image

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// sparse is a run of bytes with its zeros left out.
type sparse struct {
	// Size is the offset just past the last byte.
	Size uint64
	// runs holds pairs of numbers: how many zeros to skip, then how many of stored to copy.
	runs, stored []byte
	// groups is set only in what has been read.
	groups []group
}

// Preload is the first contents of one of the module's own memories. Size is within the memory's
// minimum.
type Preload struct {
	Memory wasm.MemoryIndex
	sparse
}

const (
	// preloadZeros is the shortest run of zeros that a Preload leaves out. A break costs two or
	// three bytes of the file and some 15 ns at instantiation, so shorter runs gain little.
	preloadZeros = 8
	// segmentZeros is the same for other segments, which opening then has to copy.
	segmentZeros = 4096
	// maxSegmentSkip bounds one skip in such a segment, and so the memory that a file can ask for.
	maxSegmentSkip = 4096
)

// copyTo writes the contents to mem, which must be zeroed and at least Size bytes long.
func (s *sparse) copyTo(mem []byte) {
	for at, run := range s.Runs() {
		copy(mem[at:], run)
	}
}

// store adds b at offset at, which is not below Size.
func (s *sparse) store(at uint64, b []byte, maxSkip uint64) {
	for ; at-s.Size > maxSkip; s.Size += maxSkip {
		s.runs = append(wire.Append(s.runs, maxSkip), 0)
	}
	s.runs = wire.AppendCount(wire.Append(s.runs, at-s.Size), len(b))
	s.stored = append(s.stored, b...)
	s.Size = at + uint64(len(b))
}

// storeNonzero is like store, but leaves out zeros at either end and every run as long as zeros.
func (s *sparse) storeNonzero(at uint64, b, zeros []byte, maxSkip uint64) {
	end := at + uint64(len(b))
	for b = bytes.TrimLeft(b, "\x00"); len(b) > 0; b = bytes.TrimLeft(b, "\x00") {
		run, _, _ := bytes.Cut(b, zeros)
		s.store(end-uint64(len(b)), bytes.TrimRight(run, "\x00"), maxSkip)
		b = b[len(run):]
	}
}

func appendSparse(b []byte, s *sparse) []byte {
	return wire.AppendBytes(wire.AppendBytes(b, s.runs), s.stored)
}

// sparse measures the runs, unless it is given their groups.
func (d *decoder) sparse(maxSkip uint64, groups []group) sparse {
	s := sparse{runs: d.Bytes(), stored: d.Bytes()}
	if !s.useGroups(groups) && !s.measure(maxSkip) {
		d.Fail()
		return sparse{}
	}
	return s
}

// placedData is an active data segment with a known address.
type placedData struct {
	memory wasm.MemoryIndex
	at     uint64
	bytes  []byte
}

// placeDatas returns the active segments by address, if the order in which they are copied cannot
// be observed: none overlap, none can trap, and all go to memories that start out zeroed.
func placeDatas(p *Program) ([]placedData, bool) {
	var imported wasm.MemoryIndex
	for _, im := range p.Imports {
		if im.Kind == wasm.ExternMemory {
			imported++
		}
	}
	placed := make([]placedData, 0, len(p.Datas))
	for _, d := range p.Datas {
		if d.Mode != wasm.Active {
			continue
		}
		at, ok := constantAddress(d.Offset)
		if !ok || d.Memory < imported || !fits(at+uint64(len(d.Bytes)), p.Memories[d.Memory]) {
			return nil, false
		}
		if len(d.Bytes) > 0 {
			placed = append(placed, placedData{d.Memory, at, d.Bytes})
		}
	}
	slices.SortFunc(placed, func(a, b placedData) int { return cmp.Or(cmp.Compare(a.memory, b.memory), cmp.Compare(a.at, b.at)) })
	for i := 1; i < len(placed); i++ {
		if last := placed[i-1]; last.memory == placed[i].memory && last.at+uint64(len(last.bytes)) > placed[i].at {
			return nil, false
		}
	}
	return placed, true
}

// bytesFor returns the size of the segments at the start of placed that go to one memory.
func bytesFor(memory wasm.MemoryIndex, placed []placedData) (n int) {
	for i := 0; i < len(placed) && placed[i].memory == memory; i++ {
		n += len(placed[i].bytes)
	}
	return n
}

func fits(end uint64, m Memory) bool {
	return end <= m.Bytes(m.Min)
}

// constantAddress returns the value of an expression that is one i32.const and not negative.
func constantAddress(e wasm.ConstExpr) (uint64, bool) {
	const i32Const, signBit = 0x41, 0x40
	if len(e) < 3 || e[0] != i32Const {
		return 0, false
	}
	v, n := binary.Uvarint(e[1:])
	return v, n == len(e)-2 && e[n]&signBit == 0
}

// segmentServices are the services that take the index of a data segment.
var segmentServices = []abi.Service{abi.ServiceMemoryInit, abi.ServiceDataDrop, abi.ServiceArrayNewData, abi.ServiceArrayInitData}

// withPreloads returns p with its active data segments moved to Preloads, if they can be.
func withPreloads(p *Program) *Program {
	placed, ok := placeDatas(p)
	if !ok {
		return p
	}
	q := *p
	q.Preloads, q.Datas = slices.Clone(p.Preloads), nil
	zeros := make([]byte, preloadZeros)
	for i, d := range placed {
		if i == 0 || placed[i-1].memory != d.memory {
			q.Preloads = append(q.Preloads, Preload{d.memory, sparse{stored: make([]byte, 0, bytesFor(d.memory, placed[i:]))}})
		}
		q.Preloads[len(q.Preloads)-1].storeNonzero(d.at, d.bytes, zeros, math.MaxUint32)
	}
	if p.SegmentsSlot != NoSlot || p.calls(segmentServices...) {
		q.Datas = slices.Clone(p.Datas)
		for i, d := range q.Datas {
			if d.Mode == wasm.Active {
				q.Datas[i] = wasm.Data{Mode: wasm.Passive}
			}
		}
	}
	return &q
}

func appendPreloads(b []byte, p *Program) []byte {
	return wire.AppendList(b, p.Preloads, func(b []byte, l Preload) []byte {
		return appendSparse(wire.Append(b, l.Memory), &l.sparse)
	})
}

func (d *decoder) preloads() {
	d.p.Preloads = wire.ReadList(&d.Reader, func() Preload {
		l := Preload{wasm.MemoryIndex(d.externIndex(wasm.ExternMemory)), d.sparse(math.MaxUint32, d.nextGroups())}
		if d.Failed() || !fits(l.Size, d.p.Memories[l.Memory]) {
			d.Fail()
		}
		return l
	})
}

// A data segment begins with these flags.
const (
	dataActive = 1 << iota
	dataSparse
	dataFlagsEnd
)

// FeatureSegments says that the code reads data segments by itself. Their record then starts with the slot.
const FeatureSegments Feature = "data-segments"

func appendDatas(b []byte, p *Program) []byte {
	if p.SegmentsSlot != NoSlot {
		b = appendSlot(b, p.SegmentsSlot)
	}
	zeros := make([]byte, segmentZeros)
	return wire.AppendList(b, p.Datas, func(b []byte, d wasm.Data) []byte {
		isSparse := bytes.Contains(d.Bytes, zeros)
		b = wire.Append(b, flag(d.Mode == wasm.Active, dataActive)|flag(isSparse, dataSparse))
		if d.Mode == wasm.Active {
			b = wire.AppendBytes(wire.Append(b, d.Memory), d.Offset)
		}
		if !isSparse {
			return wire.AppendBytes(b, d.Bytes)
		}
		var s sparse
		s.storeNonzero(0, d.Bytes, zeros, maxSegmentSkip)
		s.store(uint64(len(d.Bytes)), nil, maxSegmentSkip)
		return appendSparse(b, &s)
	})
}

func (d *decoder) datas() {
	if d.p.Has(FeatureSegments) {
		d.p.SegmentsSlot = d.slot()
	}
	d.p.Datas = wire.ReadList(&d.Reader, func() wasm.Data {
		head := d.Below(dataFlagsEnd)
		data := wasm.Data{Mode: wasm.Passive}
		if head&dataActive != 0 {
			data = wasm.Data{Mode: wasm.Active, Memory: wasm.MemoryIndex(d.externIndex(wasm.ExternMemory)), Offset: d.Bytes()}
		}
		if head&dataSparse == 0 {
			data.Bytes = d.Bytes()
			return data
		}
		s := d.sparse(maxSegmentSkip, nil)
		data.Bytes = make([]byte, s.Size)
		s.copyTo(data.Bytes)
		return data
	})
}
