package wasi

import (
	"io"
	"runtime"
	"slices"
	"time"
)

// This file has the functions for arguments, the environment, clocks, randomness and the process.

// stringList is the arguments or the environment, each string followed by a NUL.
type stringList struct {
	data    []byte
	offsets []uint32
}

func newStringList(list []string) stringList {
	var l stringList
	for _, s := range list {
		l.offsets = append(l.offsets, uint32(len(l.data)))
		l.data = append(append(l.data, s...), 0)
	}
	return l
}

type sizesParams struct{ count, size pointer }

type stringsParams struct{ pointers, buffer pointer }

func (l *stringList) putSizes(m memory, p sizesParams) errno {
	count, size := m.at(p.count, 4), m.at(p.size, 4)
	if count == nil || size == nil {
		return errFault
	}
	le.PutUint32(count, uint32(len(l.offsets)))
	le.PutUint32(size, uint32(len(l.data)))
	return success
}

func (l *stringList) put(m memory, p stringsParams) errno {
	if len(l.offsets) == 0 {
		return success // Rust passes dangling pointers for empty arrays
	}
	pointers, buffer := m.array(p.pointers, uint32(len(l.offsets)), 4), m.at(p.buffer, uint32(len(l.data)))
	if pointers == nil || buffer == nil {
		return errFault
	}
	for i, offset := range l.offsets {
		le.PutUint32(pointers[4*i:], uint32(p.buffer)+offset)
	}
	copy(buffer, l.data)
	return success
}

func (c call) argsSizesGet(p sizesParams) errno    { return c.args.putSizes(c.memory, p) }
func (c call) argsGet(p stringsParams) errno       { return c.args.put(c.memory, p) }
func (c call) environSizesGet(p sizesParams) errno { return c.env.putSizes(c.memory, p) }
func (c call) environGet(p stringsParams) errno    { return c.env.put(c.memory, p) }

type clockID uint32

const (
	clockRealtime clockID = iota
	clockMonotonic
	clockProcessTime
	clockThreadTime
)

// readClock gives the time since New on all but the real-time clock. The host's own CPU clocks
// would count other guests' work. It is never zero, which Go's runtime takes for a broken clock.
func (c call) readClock(id clockID) (timestamp, errno) {
	switch id {
	case clockRealtime:
		return timestampOf(c.now()), success
	case clockMonotonic, clockProcessTime, clockThreadTime:
		return timestamp(time.Since(c.started)) + 1, success
	}
	return 0, errInval
}

func (c call) clockTimeGet(p struct {
	clock     clockID
	precision timestamp
	result    pointer
}) errno {
	now, e := c.readClock(p.clock)
	if e != success {
		return e
	}
	return c.putTimestamp(p.result, now)
}

func (c call) clockResGet(p struct {
	clock  clockID
	result pointer
}) errno {
	if p.clock > clockThreadTime {
		return errInval
	}
	return c.putTimestamp(p.result, timestamp(time.Nanosecond))
}

func (c call) putTimestamp(p pointer, t timestamp) errno {
	result := c.memory.at(p, 8)
	if result == nil {
		return errFault
	}
	le.PutUint64(result, uint64(t))
	return success
}

func (c call) randomGet(p struct {
	buffer pointer
	size   uint32
}) errno {
	buffer := c.memory.at(p.buffer, p.size)
	if buffer == nil {
		return errFault
	}
	for chunk := range slices.Chunk(buffer, chunkSize) {
		if c.interruption() != nil {
			return errIntr
		}
		if _, err := io.ReadFull(c.random, chunk); err != nil {
			return toErrno(err)
		}
	}
	return success
}

func (call) schedYield(struct{}) errno {
	runtime.Gosched()
	return success
}

// procRaise refuses, since WASI gives a guest no way to handle a signal.
func (call) procRaise(struct{ signal uint32 }) errno { return errNotsup }
