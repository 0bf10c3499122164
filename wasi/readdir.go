package wasi

import (
	"io/fs"

	"github.com/pithwasm/pith/wasi/internal/host"
)

// fdReaddir lists the directory when the cookie is zero. Other cookies are indexes into that
// listing, so a guest that removes entries as it goes misses none.
func (c call) fdReaddir(p *struct {
	fd     fd
	buffer pointer
	size   uint32
	cookie uint64
	result pointer
}) errno {
	d, dir, e := lookup[host.Directory](&c.table, p.fd, rightReaddir, host.ErrNotdir)
	buffer, result := c.memory.at(p.buffer, p.size), c.memory.at(p.result, 4)
	switch {
	case e != success:
		return e
	case buffer == nil || result == nil:
		return host.ErrFault
	}
	if d.listing != nil && p.cookie == 0 {
		d.listing.Close()
	}
	if d.listing == nil || p.cookie == 0 {
		d.listing = c.guest.List(dir)
	}
	n := 0
	for i := p.cookie; n < len(buffer); i++ {
		entry, ok, err := c.entry(dir, d.listing, i)
		if err != nil {
			return host.ErrnoOf(err)
		}
		if !ok {
			break
		}
		n += putDirent(buffer[n:], entry, i+1)
	}
	le.PutUint32(result, uint32(n))
	return success
}

// entry returns the entry that a cookie stands for, or false if there is none.
func (c call) entry(dir host.Directory, listing *host.Listing, cookie uint64) (host.Entry, bool, error) {
	dots := [...]string{".", ".."}
	if cookie >= uint64(len(dots)) {
		return listing.Entry(c.op, cookie-uint64(len(dots)))
	}
	// The parent is out of reach, so ".." looks as it does in a root directory.
	stat, err := dir.Stat()
	return host.Entry{Name: dots[cookie], Inode: stat.Inode, Type: fs.ModeDir}, true, err
}

const direntSize = 24

// putDirent writes as much of the entry as fits in b, and returns how much that is.
func putDirent(b []byte, e host.Entry, next uint64) int {
	var header [direntSize]byte
	le.PutUint64(header[0:], next)
	le.PutUint64(header[8:], e.Inode)
	le.PutUint32(header[16:], uint32(len(e.Name)))
	header[20] = byte(filetypeOf(e.Type))
	n := copy(b, header[:])
	return n + copy(b[n:], e.Name)
}
