package wasi

import (
	"math"

	"github.com/pithwasm/pith/wasi/internal/host"
)

// This file has the fd_ functions other than those of transfer.go.

type fdParams struct{ fd fd }

// queryParams are those of a function that stores one fact about a descriptor.
type queryParams struct {
	fd     fd
	result pointer
}

const (
	fdstatSize  = 24
	prestatSize = 8
	lastAdvice  = 5
)

func (c call) fdClose(p *fdParams) errno {
	d, e := c.table.get(p.fd, 0)
	if e != success {
		return e
	}
	c.table.remove(p.fd)
	return host.ErrnoOf(c.close(d))
}

func (c call) fdRenumber(p *struct{ from, to fd }) errno {
	d, e := c.table.get(p.from, 0)
	if e != success {
		return e
	}
	replaced, e := c.table.get(p.to, 0)
	if e != success || p.from == p.to {
		return e
	}
	c.table.remove(p.from)
	c.table.slots[p.to] = d
	_ = c.close(replaced) // as with dup2, this error is lost
	return success
}

// query returns the descriptor that is asked about, and the place for an answer of that size.
func (c call) query(p *queryParams, need rights, size uint32) (*descriptor, []byte, errno) {
	d, e := c.table.get(p.fd, need)
	result := c.memory.at(p.result, size)
	if e == success && result == nil {
		e = host.ErrFault
	}
	return d, result, e
}

func (c call) fdFdstatGet(p *queryParams) errno {
	d, result, e := c.query(p, 0, fdstatSize)
	if e != success {
		return e
	}
	le.PutUint64(result[0:], uint64(d.kind))
	le.PutUint16(result[2:], uint16(d.flags))
	le.PutUint64(result[8:], uint64(d.rights))
	le.PutUint64(result[16:], uint64(d.inheriting))
	return success
}

// fdFdstatSetFlags leaves the flags for synchronous writes as they were opened, as Linux does.
func (c call) fdFdstatSetFlags(p *struct {
	fd    fd
	flags fdflags
}) errno {
	d, e := c.table.get(p.fd, rightSetFlags)
	switch {
	case e != success:
		return e
	case p.flags&^allFlags != 0:
		return host.ErrInval
	}
	if f, ok := d.Resource.(*host.File); ok && (d.flags^p.flags)&flagAppend != 0 {
		if err := f.SetAppend(p.flags&flagAppend != 0); err != nil {
			return host.ErrnoOf(err)
		}
	}
	d.flags = d.flags&syncFlags | p.flags&^syncFlags
	return success
}

func (c call) fdFdstatSetRights(p *struct {
	fd                 fd
	rights, inheriting rights
}) errno {
	d, e := c.table.get(p.fd, 0)
	switch {
	case e != success:
		return e
	case p.rights&^d.rights != 0 || p.inheriting&^d.inheriting != 0:
		return host.ErrNotcapable
	}
	d.rights, d.inheriting = p.rights, p.inheriting
	return success
}

func (c call) fdFilestatGet(p *queryParams) errno {
	d, result, e := c.query(p, rightStat, filestatSize)
	if e != success {
		return e
	}
	stat, err := d.Stat()
	if err == nil {
		putFilestat(result, stat)
	}
	return host.ErrnoOf(err)
}

func (c call) fdFilestatSetSize(p *struct {
	fd   fd
	size uint64
}) errno {
	_, f, e := lookup[*host.File](&c.table, p.fd, rightSetSize, host.ErrInval)
	switch {
	case e != success:
		return e
	case p.size > math.MaxInt64:
		return host.ErrInval
	}
	return host.ErrnoOf(f.Truncate(int64(p.size)))
}

func (c call) fdFilestatSetTimes(p *struct {
	fd                 fd
	accessed, modified timestamp
	flags              fstflags
}) errno {
	times, e := p.flags.times(p.accessed, p.modified, c.clock.Now())
	if e != success {
		return e
	}
	node, e := c.node(p.fd, rightSetTimes)
	if e != success {
		return e
	}
	return host.ErrnoOf(node.SetTimes(times))
}

// node returns the file or directory of descriptor n.
func (c call) node(n fd, need rights) (host.Node, errno) {
	if d, e := c.table.get(n, need); d != nil && d.file() != nil {
		return d.file(), e
	}
	_, dir, e := lookup[host.Directory](&c.table, n, need, host.ErrInval)
	return dir, e
}

func (c call) fdSync(p *fdParams) errno     { return c.sync(p.fd, rightSync) }
func (c call) fdDatasync(p *fdParams) errno { return c.sync(p.fd, rightDatasync) }

func (c call) sync(n fd, need rights) errno {
	node, e := c.node(n, need)
	if e != success {
		return e
	}
	return host.ErrnoOf(node.Sync(c.op))
}

// fdAdvise checks the advice, which it is free not to take.
func (c call) fdAdvise(p *struct {
	fd             fd
	offset, length uint64
	advice         uint32
}) errno {
	_, e := c.positioned(p.fd, rightAdvise)
	if e == success && p.advice > lastAdvice {
		return host.ErrInval
	}
	return e
}

func (c call) fdAllocate(p *struct {
	fd             fd
	offset, length uint64
}) errno {
	f, e := c.positioned(p.fd, rightAllocate)
	switch {
	case e != success:
		return e
	case p.offset > math.MaxInt64 || p.length > math.MaxInt64-p.offset:
		return host.ErrFbig
	}
	return host.ErrnoOf(f.Allocate(c.op, int64(p.offset), int64(p.length)))
}

// mountPath returns the guest's name for a preopened directory. Guests find those by asking for
// one descriptor after another until the answer is host.ErrBadf.
func (c call) mountPath(n fd) (string, errno) {
	c.askedForMounts = true
	if d, e := c.table.get(n, 0); e == success && d.mountPath != "" {
		return d.mountPath, success
	}
	return "", host.ErrBadf
}

func (c call) fdPrestatGet(p *queryParams) errno {
	path, e := c.mountPath(p.fd)
	result := c.memory.at(p.result, prestatSize)
	switch {
	case e != success:
		return e
	case result == nil:
		return host.ErrFault
	}
	le.PutUint32(result, 0) // a directory, the only kind there is
	le.PutUint32(result[4:], uint32(len(path)))
	return success
}

func (c call) fdPrestatDirName(p *struct {
	fd     fd
	buffer pointer
	size   uint32
}) errno {
	path, e := c.mountPath(p.fd)
	buffer := c.memory.at(p.buffer, p.size)
	switch {
	case e != success:
		return e
	case buffer == nil:
		return host.ErrFault
	case len(buffer) < len(path):
		return host.ErrNametoolong
	}
	copy(buffer, path)
	return success
}
