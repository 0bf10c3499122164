package wasi

import (
	"encoding/binary"
	"math"
	"strings"
)

// le is the byte order of all that a guest reads or writes.
var le = binary.LittleEndian

// memory is the calling instance's linear memory. It is valid until the call returns.
type memory []byte

// pointer is an address in a memory.
type pointer uint32

const (
	maxIovecs  = 1024 // IOV_MAX of wasi-libc and of Linux
	maxPathLen = 4096 // PATH_MAX of the same
	iovecSize  = 8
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
		return "", errFault
	case n == 0:
		return "", errNoent
	case n >= maxPathLen:
		return "", errNametoolong
	}
	path := string(b)
	switch {
	case strings.Contains(path, "\x00"):
		return "", errInval
	case path[0] == '/':
		return "", errPerm
	}
	return path, success
}

// buffers are the parts of memory that an array of iovecs names, without the empty ones.
type buffers [][]byte

// iovecs appends to list the buffers that the n iovecs at p name.
func (m memory) iovecs(list buffers, p pointer, n uint32) (buffers, errno) {
	array := m.array(p, n, iovecSize)
	switch {
	case array == nil:
		return list, errFault
	case n > maxIovecs:
		return list, errInval
	}
	var total uint64
	for ; len(array) > 0; array = array[iovecSize:] {
		size := le.Uint32(array[4:])
		if size == 0 {
			continue
		}
		b := m.at(pointer(le.Uint32(array)), size)
		if b == nil {
			return list, errFault
		}
		if total += uint64(size); total > math.MaxUint32 {
			return list, errInval
		}
		list = append(list, b)
	}
	return list, success
}

func (list buffers) size() int {
	n := 0
	for _, b := range list {
		n += len(b)
	}
	return n
}

// scatter copies from data into the buffers, and returns how much they took.
func (list buffers) scatter(data []byte) int {
	n := 0
	for _, b := range list {
		n += copy(b, data[n:])
	}
	return n
}

// gather appends up to limit bytes from the buffers to data.
func (list buffers) gather(data []byte, limit int) []byte {
	for _, b := range list {
		b = b[:min(len(b), limit)]
		data = append(data, b...)
		limit -= len(b)
	}
	return data
}

// skip drops the first n bytes. It changes the list in place.
func (list buffers) skip(n int) buffers {
	for len(list) > 0 && n >= len(list[0]) {
		n -= len(list[0])
		list = list[1:]
	}
	if len(list) > 0 {
		list[0] = list[0][n:]
	}
	return list
}
