package wasi

import (
	"errors"
	"io"
	"math"

	"github.com/pithwasm/pith/wasi/internal/host"
)

// This file has the functions that move bytes through a descriptor, or move its position.

type transferParams struct {
	fd     fd
	iovecs pointer
	count  uint32
	result pointer
}

type transferAtParams struct {
	fd     fd
	iovecs pointer
	count  uint32
	offset uint64
	result pointer
}

// transfer returns the buffers of a read or write, and the place for its count of bytes.
func (c call) transfer(iovecs pointer, count uint32, result pointer) (host.Buffers, []byte, errno) {
	list, e := c.memory.iovecs(c.buffers, iovecs, count)
	c.buffers = list
	place := c.memory.at(result, 4)
	if place == nil {
		e = host.ErrFault
	}
	return list, place, e
}

// transferred ends a read or write of n bytes. As in POSIX, one that moved some has succeeded.
func transferred(result []byte, n int, err error) errno {
	if err != nil && (n == 0 || errors.Is(err, host.ErrIntr)) {
		return host.ErrnoOf(err)
	}
	le.PutUint32(result, uint32(n))
	return success
}

func (c call) fdRead(p *transferParams) errno {
	d, e := c.table.get(p.fd, rightRead)
	if e != success {
		if d != nil && d.kind == typeDirectory {
			return host.ErrIsdir
		}
		return e
	}
	list, result, e := c.transfer(p.iovecs, p.count, p.result)
	if e != success {
		return e
	}
	switch r := d.Resource.(type) {
	case *host.File:
		n, err := r.Read(c.op, list)
		return transferred(result, n, err)
	case *host.Stream:
		n, err := r.Read(c.op, list, host.ReadMode{Blocking: d.blocking()})
		return transferred(result, n, err)
	}
	return host.ErrNotconn
}

func (c call) fdWrite(p *transferParams) errno {
	d, e := c.table.get(p.fd, rightWrite)
	if e != success {
		return e
	}
	list, result, e := c.transfer(p.iovecs, p.count, p.result)
	if e != success {
		return e
	}
	switch r := d.Resource.(type) {
	case *host.File:
		n, err := r.Write(c.op, list)
		return transferred(result, n, err)
	case *host.Stream:
		n, err := r.Write(c.op, list, d.blocking())
		return transferred(result, n, err)
	}
	return host.ErrBadf
}

// positioned returns descriptor n's file, for a function that makes no sense without a position.
func (c call) positioned(n fd, need rights) (*host.File, errno) {
	d, e := c.table.get(n, 0)
	if e != success {
		return nil, e
	}
	s, isStream := d.Resource.(*host.Stream)
	if f := d.file(); f != nil && (!isStream || !s.IsTerminal()) {
		return f, d.allows(need)
	}
	if d.kind == typeDirectory {
		return nil, host.ErrIsdir
	}
	return nil, host.ErrSpipe
}

func (c call) fdPread(p *transferAtParams) errno {
	return c.transferAt(p, rightRead, (*host.File).ReadAt)
}

func (c call) fdPwrite(p *transferAtParams) errno {
	return c.transferAt(p, rightWrite, (*host.File).WriteAt)
}

func (c call) transferAt(p *transferAtParams, need rights, move func(*host.File, host.Op, host.Buffers, int64) (int, error)) errno {
	f, e := c.positioned(p.fd, need|rightSeek)
	if e != success {
		return e
	}
	list, result, e := c.transfer(p.iovecs, p.count, p.result)
	switch {
	case e != success:
		return e
	case p.offset > math.MaxInt64-uint64(list.Size()):
		return host.ErrInval
	}
	n, err := move(f, c.op, list, int64(p.offset))
	return transferred(result, n, err)
}

type seekParams struct {
	fd     fd
	offset int64
	whence uint32 // numbered as in package io
	result pointer
}

func (c call) fdSeek(p *seekParams) errno {
	need := rightSeek
	if p.offset == 0 && p.whence == io.SeekCurrent {
		need = rightTell
	}
	f, e := c.positioned(p.fd, need)
	result := c.memory.at(p.result, 8)
	switch {
	case e != success:
		return e
	case result == nil:
		return host.ErrFault
	case p.whence > io.SeekEnd:
		return host.ErrInval
	}
	position, err := f.Seek(p.offset, int(p.whence))
	if err == nil {
		le.PutUint64(result, uint64(position))
	}
	return host.ErrnoOf(err)
}

func (c call) fdTell(p *queryParams) errno {
	return c.fdSeek(&seekParams{fd: p.fd, whence: io.SeekCurrent, result: p.result})
}
