package wasi

import (
	"math"
	"os"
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

func (c call) fdClose(p fdParams) errno {
	d, e := c.table.get(p.fd, 0)
	if e != success {
		return e
	}
	c.table.remove(p.fd)
	return toErrno(d.close())
}

func (c call) fdRenumber(p struct{ from, to fd }) errno {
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
	_ = replaced.close() // as with dup2, this error is lost
	return success
}

// query returns the descriptor that is asked about, and the place for an answer of that size.
func (c call) query(p queryParams, need rights, size uint32) (*descriptor, []byte, errno) {
	d, e := c.table.get(p.fd, need)
	result := c.memory.at(p.result, size)
	if e == success && result == nil {
		e = errFault
	}
	return d, result, e
}

func (c call) fdFdstatGet(p queryParams) errno {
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
func (c call) fdFdstatSetFlags(p struct {
	fd    fd
	flags fdflags
}) errno {
	d, e := c.table.get(p.fd, rightSetFlags)
	switch {
	case e != success:
		return e
	case p.flags&^allFlags != 0:
		return errInval
	}
	if f, ok := d.resource.(*file); ok && f.host != nil && (d.flags^p.flags)&flagAppend != 0 {
		if err := setAppend(f.host, p.flags&flagAppend != 0); err != nil {
			return toErrno(err)
		}
	}
	d.flags = d.flags&syncFlags | p.flags&^syncFlags
	return success
}

func (c call) fdFdstatSetRights(p struct {
	fd                 fd
	rights, inheriting rights
}) errno {
	d, e := c.table.get(p.fd, 0)
	switch {
	case e != success:
		return e
	case p.rights&^d.rights != 0 || p.inheriting&^d.inheriting != 0:
		return errNotcapable
	}
	d.rights, d.inheriting = p.rights, p.inheriting
	return success
}

func (c call) fdFilestatGet(p queryParams) errno {
	d, result, e := c.query(p, rightStat, filestatSize)
	if e != success {
		return e
	}
	stat, err := d.stat()
	if err == nil {
		stat.put(result)
	}
	return toErrno(err)
}

func (c call) fdFilestatSetSize(p struct {
	fd   fd
	size uint64
}) errno {
	_, f, e := lookup[*file](&c.table, p.fd, rightSetSize, errInval)
	switch {
	case e != success:
		return e
	case p.size > math.MaxInt64:
		return errInval
	}
	return toErrno(f.host.Truncate(int64(p.size)))
}

func (c call) fdFilestatSetTimes(p struct {
	fd                 fd
	accessed, modified timestamp
	flags              fstflags
}) errno {
	times, e := p.flags.times(p.accessed, p.modified, c.now())
	if e != success {
		return e
	}
	return c.withHostFile(p.fd, rightSetTimes, func(f *os.File) error { return setFileTimes(f, times) })
}

// withHostFile calls use with the file or directory of descriptor n. It has nothing to do for
// one of an fs.FS, which can only get here to be synchronised.
func (c call) withHostFile(n fd, need rights, use func(*os.File) error) errno {
	d, e := c.table.get(n, 0)
	if e != success {
		return e
	}
	switch d.resource.(type) {
	case *stream, *listener:
		return errInval
	}
	if e := d.allows(need); e != success {
		return e
	}
	if dir, ok := d.resource.(*hostDirectory); ok {
		return toErrno(dir.withFile(use))
	}
	if f, ok := d.resource.(*file); ok && f.host != nil {
		return toErrno(use(f.host))
	}
	return success
}

func (c call) fdSync(p fdParams) errno {
	return c.withHostFile(p.fd, rightSync, (*os.File).Sync)
}

func (c call) fdDatasync(p fdParams) errno {
	return c.withHostFile(p.fd, rightDatasync, (*os.File).Sync)
}

// fdAdvise checks the advice, which it is free not to take.
func (c call) fdAdvise(p struct {
	fd             fd
	offset, length uint64
	advice         uint32
}) errno {
	_, e := c.positioned(p.fd, rightAdvise)
	if e == success && p.advice > lastAdvice {
		return errInval
	}
	return e
}

func (c call) fdAllocate(p struct {
	fd             fd
	offset, length uint64
}) errno {
	f, e := c.positioned(p.fd, rightAllocate)
	switch {
	case e != success:
		return e
	case p.offset > math.MaxInt64 || p.length > math.MaxInt64-p.offset:
		return errFbig
	}
	return toErrno(allocate(f.host, int64(p.offset), int64(p.length)))
}

// mountPath returns the guest's name for a preopened directory. Guests find those by asking for
// one descriptor after another until the answer is errBadf.
func (c call) mountPath(n fd) (string, errno) {
	if d, e := c.table.get(n, 0); e == success && d.mountPath != "" {
		return d.mountPath, success
	}
	return "", errBadf
}

func (c call) fdPrestatGet(p queryParams) errno {
	path, e := c.mountPath(p.fd)
	result := c.memory.at(p.result, prestatSize)
	switch {
	case e != success:
		return e
	case result == nil:
		return errFault
	}
	le.PutUint32(result, 0) // a directory, the only kind there is
	le.PutUint32(result[4:], uint32(len(path)))
	return success
}

func (c call) fdPrestatDirName(p struct {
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
		return errFault
	case len(buffer) < len(path):
		return errNametoolong
	}
	copy(buffer, path)
	return success
}

// fdReaddir lists the directory when the cookie is zero. Other cookies are indexes into that
// listing, so a guest that removes entries as it goes misses none.
func (c call) fdReaddir(p struct {
	fd     fd
	buffer pointer
	size   uint32
	cookie uint64
	result pointer
}) errno {
	d, dir, e := lookup[directory](&c.table, p.fd, rightReaddir, errNotdir)
	buffer, result := c.memory.at(p.buffer, p.size), c.memory.at(p.result, 4)
	switch {
	case e != success:
		return e
	case buffer == nil || result == nil:
		return errFault
	}
	if p.cookie == 0 || d.entries == nil {
		stat, err := dir.stat()
		if err != nil {
			return toErrno(err)
		}
		entries, err := dir.list()
		if err != nil {
			return toErrno(err)
		}
		// The parent is out of reach, so ".." looks as it does in a root directory.
		dots := []dirent{{".", stat.inode, typeDirectory}, {"..", stat.inode, typeDirectory}}
		d.entries = append(dots, entries...)
	}
	n := 0
	for i := p.cookie; i < uint64(len(d.entries)) && n < len(buffer); i++ {
		n += d.entries[i].put(buffer[n:], i+1)
	}
	le.PutUint32(result, uint32(n))
	return success
}
