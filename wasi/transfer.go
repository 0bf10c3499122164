package wasi

import (
	"errors"
	"io"
	"math"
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
func (c call) transfer(iovecs pointer, count uint32, result pointer) (buffers, []byte, errno) {
	list, e := c.memory.iovecs(c.buffers[:0], iovecs, count)
	c.buffers = list
	place := c.memory.at(result, 4)
	if place == nil {
		e = errFault
	}
	return list, place, e
}

// transferred ends a read or write of n bytes. As in POSIX, one that moved some has succeeded.
func transferred(result []byte, n int, err error) errno {
	if err != nil && (n == 0 || errors.Is(err, errIntr)) {
		return toErrno(err)
	}
	le.PutUint32(result, uint32(n))
	return success
}

func (c call) fdRead(p transferParams) errno {
	d, e := c.table.get(p.fd, rightRead)
	if e != success {
		if d != nil && d.kind == typeDirectory {
			return errIsdir
		}
		return e
	}
	list, result, e := c.transfer(p.iovecs, p.count, p.result)
	if e != success {
		return e
	}
	switch r := d.resource.(type) {
	case *file:
		n, err := r.read(list)
		return transferred(result, n, err)
	case *stream:
		n, err := r.in.read(c, list, readMode{blocking: d.blocking()})
		return transferred(result, n, err)
	}
	return errNotconn
}

func (c call) fdWrite(p transferParams) errno {
	d, e := c.table.get(p.fd, rightWrite)
	if e != success {
		return e
	}
	list, result, e := c.transfer(p.iovecs, p.count, p.result)
	if e != success {
		return e
	}
	switch r := d.resource.(type) {
	case *file:
		n, err := c.writeTo(r.host, list)
		return transferred(result, n, err)
	case *stream:
		n, err := r.write(c, list, d.blocking())
		return transferred(result, n, err)
	}
	return errBadf
}

// positioned returns descriptor n's file, for a function that makes no sense without a position.
func (c call) positioned(n fd, need rights) (*file, errno) {
	d, e := c.table.get(n, 0)
	if e != success {
		return nil, e
	}
	if f, ok := d.resource.(*file); ok {
		return f, d.allows(need)
	}
	if d.kind == typeDirectory {
		return nil, errIsdir
	}
	return nil, errSpipe
}

func (c call) fdPread(p transferAtParams) errno {
	return c.transferAt(p, rightRead, (*file).readAt)
}

func (c call) fdPwrite(p transferAtParams) errno {
	return c.transferAt(p, rightWrite, (*file).writeAt)
}

func (c call) transferAt(p transferAtParams, need rights, move func(*file, buffers, int64) (int, error)) errno {
	f, e := c.positioned(p.fd, need|rightSeek)
	if e != success {
		return e
	}
	list, result, e := c.transfer(p.iovecs, p.count, p.result)
	switch {
	case e != success:
		return e
	case p.offset > math.MaxInt64-uint64(list.size()):
		return errInval
	}
	n, err := move(f, list, int64(p.offset))
	return transferred(result, n, err)
}

type seekParams struct {
	fd     fd
	offset int64
	whence uint32 // numbered as in package io
	result pointer
}

func (c call) fdSeek(p seekParams) errno {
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
		return errFault
	case p.whence > io.SeekEnd:
		return errInval
	}
	position, err := f.seek(p.offset, int(p.whence))
	if err == nil {
		le.PutUint64(result, uint64(position))
	}
	return toErrno(err)
}

func (c call) fdTell(p queryParams) errno {
	return c.fdSeek(seekParams{fd: p.fd, whence: io.SeekCurrent, result: p.result})
}
