package wasi

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/vm"
	"github.com/pithwasm/pith/wasi/internal/host"
)

// le is the byte order of all that a guest reads or writes.
var le = binary.LittleEndian

// memory is the calling instance's linear memory. It is valid until the call returns.
type memory []byte

// view returns the memory that the instance exports as "memory", or if there is none, its first.
func (a *attachment) view(inst *pith.Instance) memory {
	if a.memory == nil {
		exported, _ := inst.Export("memory").(*pith.Memory)
		a.memory = cmp.Or(exported, inst.Memory())
	}
	return (*vm.Memory)(a.memory).Lend()
}

// pointer is an address in a memory.
type pointer uint32

const (
	maxIovecs = 1024 // IOV_MAX of wasi-libc and of Linux
	iovecSize = 8
)

// at returns the n bytes at p, or nil if they are not all inside the memory. Functions fetch the
// places for their results first, so that a bad pointer has no other effect.
func (m memory) at(p pointer, n uint32) []byte {
	return m.array(p, n, 1)
}

// array is like at, for n elements of the given size.
func (m memory) array(p pointer, n, size uint32) []byte {
	end := uint64(p) + uint64(n)*uint64(size)
	if end > uint64(len(m)) {
		return nil
	}
	return m[p:end:end]
}

// path returns a copy of the path at p. Paths are bytes, as on the host, and need not be UTF-8.
func (m memory) path(p pointer, n uint32) (string, errno) {
	b := m.at(p, n)
	switch {
	case b == nil:
		return "", host.ErrFault
	case n >= host.MaxPathLen:
		return "", host.ErrNametoolong
	}
	path := string(b)
	return path, host.CheckPath(path)
}

// iovecs appends to list the buffers that the n iovecs at p name.
func (m memory) iovecs(list host.Buffers, p pointer, n uint32) (host.Buffers, errno) {
	array := m.array(p, n, iovecSize)
	switch {
	case array == nil:
		return list, host.ErrFault
	case n > maxIovecs:
		return list, host.ErrInval
	}
	var total uint64
	for ; len(array) > 0; array = array[iovecSize:] {
		size := le.Uint32(array[4:])
		if size == 0 {
			continue
		}
		b := m.at(pointer(le.Uint32(array)), size)
		if b == nil {
			return list, host.ErrFault
		}
		total += uint64(size)
		if total > math.MaxUint32 {
			return list, host.ErrInval
		}
		list = append(list, b)
	}
	return list, success
}
