package wasi

import (
	"io/fs"

	"github.com/pithwasm/pith/wasi/internal/host"
)

// fdReaddir lists the directory when the cookie is zero. Other cookies are indexes into that
// listing, so a guest that removes entries as it goes misses none.
func (c call) fdReaddir(p struct {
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
	if p.cookie == 0 || d.entries == nil {
		stat, err := dir.Stat()
		if err != nil {
			return host.ErrnoOf(err)
		}
		entries, err := dir.List()
		if err != nil {
			return host.ErrnoOf(err)
		}
		// The parent is out of reach, so ".." looks as it does in a root directory.
		dots := []host.Entry{{Name: ".", Inode: stat.Inode, Type: fs.ModeDir}, {Name: "..", Inode: stat.Inode, Type: fs.ModeDir}}
		d.entries = append(dots, entries...)
	}
	n := 0
	for i := p.cookie; i < uint64(len(d.entries)) && n < len(buffer); i++ {
		n += putDirent(buffer[n:], d.entries[i], i+1)
	}
	le.PutUint32(result, uint32(n))
	return success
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
