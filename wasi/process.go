package wasi

import (
	"runtime"
	"time"

	"github.com/pithwasm/pith/wasi/internal/host"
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

func (l *stringList) putSizes(m memory, p *sizesParams) errno {
	count, size := m.at(p.count, 4), m.at(p.size, 4)
	if count == nil || size == nil {
		return host.ErrFault
	}
	le.PutUint32(count, uint32(len(l.offsets)))
	le.PutUint32(size, uint32(len(l.data)))
	return success
}

func (l *stringList) put(m memory, p *stringsParams) errno {
	if len(l.offsets) == 0 {
		return success // Rust passes dangling pointers for empty arrays
	}
	pointers, buffer := m.array(p.pointers, uint32(len(l.offsets)), 4), m.at(p.buffer, uint32(len(l.data)))
	if pointers == nil || buffer == nil {
		return host.ErrFault
	}
	for i, offset := range l.offsets {
		le.PutUint32(pointers[4*i:], uint32(p.buffer)+offset)
	}
	copy(buffer, l.data)
	return success
}

func (c call) argsSizesGet(p *sizesParams) errno    { return c.args.putSizes(c.memory, p) }
func (c call) argsGet(p *stringsParams) errno       { return c.args.put(c.memory, p) }
func (c call) environSizesGet(p *sizesParams) errno { return c.env.putSizes(c.memory, p) }
func (c call) environGet(p *stringsParams) errno    { return c.env.put(c.memory, p) }

type clockID uint32

const (
	clockRealtime clockID = iota
	clockMonotonic
	clockProcessTime
	clockThreadTime
)

// readClock gives the time since New on all but the real-time clock. The host's own CPU clocks
// would count other guests' work.
func (c call) readClock(id clockID) (timestamp, errno) {
	switch id {
	case clockRealtime:
		return timestampOf(c.clock.Now()), success
	case clockMonotonic, clockProcessTime, clockThreadTime:
		return c.monotonic(), success
	}
	return 0, host.ErrInval
}

func (s *System) monotonic() timestamp { return timestamp(s.clock.Monotonic()) + s.clockAhead }

func (c call) clockTimeGet(p *struct {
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

func (c call) clockResGet(p *struct {
	clock  clockID
	result pointer
}) errno {
	if p.clock > clockThreadTime {
		return host.ErrInval
	}
	return c.putTimestamp(p.result, timestamp(time.Nanosecond))
}

func (c call) putTimestamp(p pointer, t timestamp) errno {
	result := c.memory.at(p, 8)
	if result == nil {
		return host.ErrFault
	}
	le.PutUint64(result, uint64(t))
	return success
}

func (c call) randomGet(p *struct {
	buffer pointer
	size   uint32
}) errno {
	buffer := c.memory.at(p.buffer, p.size)
	if buffer == nil {
		return host.ErrFault
	}
	return host.ErrnoOf(host.Random(c.op, c.random, buffer))
}

func (c call) schedYield(*struct{}) errno {
	c.op.Aside(runtime.Gosched)
	return success
}

// procRaise refuses, since WASI gives a guest no way to handle a signal.
func (call) procRaise(*struct{ signal uint32 }) errno { return host.ErrNotsup }
