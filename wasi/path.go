package wasi

import "github.com/pithwasm/pith/wasi/internal/host"

// This file has the path_ functions.

// pathParams name a path and the directory that it is relative to.
type pathParams struct {
	fd     fd
	path   pointer
	length uint32
}

// lookupflags say how to resolve a path.
type lookupflags uint32

// follow reports whether a link at the end of the path is followed.
func (flags lookupflags) follow() bool { return flags&1 != 0 }

// resolve returns the directory that a path is relative to, and the path.
func (c call) resolve(p pathParams, need rights) (host.Directory, string, errno) {
	_, dir, e := lookup[host.Directory](&c.table, p.fd, need, host.ErrNotdir)
	if e != success {
		return nil, "", e
	}
	path, e := c.memory.path(p.path, p.length)
	return dir, path, e
}

// resolveToChange is resolve for rights that only a writable directory can have.
func (c call) resolveToChange(p pathParams, need rights) (host.WritableDirectory, string, errno) {
	dir, path, e := c.resolve(p, need)
	writable, ok := dir.(host.WritableDirectory)
	if e == success && !ok {
		e = host.ErrRofs
	}
	return writable, path, e
}

// change calls apply with a path in a directory that may be changed in the way that need names.
func (c call) change(p pathParams, need rights, apply func(host.WritableDirectory, host.Op, string) error) errno {
	dir, path, e := c.resolveToChange(p, need)
	if e != success {
		return e
	}
	return host.ErrnoOf(apply(dir, c.op, path))
}

// oflags say what path_open does about a file that exists or does not.
type oflags uint32

const (
	openCreate oflags = 1 << iota
	openDirectory
	openExclusive
	openTruncate

	allOflags = openCreate | openDirectory | openExclusive | openTruncate
)

type openParams struct {
	fd     fd
	lookup lookupflags
	path   pointer
	length uint32
	oflags oflags
	rights rights
	_      rights // to be inherited; see pathOpen
	flags  fdflags
	result pointer
}

// needs returns the rights that the directory must have.
func (p *openParams) needs() rights {
	need := rightPathOpen
	if p.oflags&openCreate != 0 {
		need |= rightPathCreateFile
	}
	if p.oflags&openTruncate != 0 {
		need |= rightPathSetSize
	}
	return need
}

func (p *openParams) mode() host.OpenMode {
	return host.OpenMode{
		Read: p.rights&rightRead != 0, Write: p.rights&rightWrite != 0, Follow: p.lookup.follow(),
		Create: p.oflags&openCreate != 0, Exclusive: p.oflags&openExclusive != 0,
		Directory: p.oflags&openDirectory != 0, Truncate: p.oflags&openTruncate != 0,
		Append: p.flags&flagAppend != 0, Sync: p.flags&syncFlags != 0, Nonblocking: p.flags&flagNonblock != 0,
	}
}

// pathOpen takes only reading and writing from the rights that are asked for, and grants all the
// others that the directory hands down. Wasmtime ignores them too, and programs have come to use
// rights that they never asked for.
func (c call) pathOpen(p *openParams) errno {
	dir, path, e := c.resolve(pathParams{p.fd, p.path, p.length}, p.needs())
	if e != success {
		return e
	}
	parent := c.table.slots[p.fd]
	result := c.memory.at(p.result, 4)
	access := p.rights & (rightRead | rightWrite)
	switch {
	case result == nil:
		return host.ErrFault
	case p.oflags&^allOflags != 0 || p.flags&^allFlags != 0,
		p.oflags&openDirectory != 0 && p.oflags&(openCreate|openTruncate) != 0:
		return host.ErrInval
	case access&^parent.inheriting != 0:
		return host.ErrNotcapable
	case parent.readOnly && access&rightWrite != 0:
		return host.ErrRofs
	case c.table.full():
		return host.ErrMfile
	}
	opened, err := dir.Open(c.op, path, p.mode())
	if err != nil {
		return host.ErrnoOf(err)
	}
	d := &descriptor{Resource: opened, flags: p.flags, readOnly: parent.readOnly, openedAs: nameToKeep(path)}
	granted := parent.inheriting&^(rightRead|rightWrite) | access
	switch r := opened.(type) {
	case host.Directory:
		d.kind, d.rights, d.inheriting = typeDirectory, granted&directoryRights, parent.inheriting
	case *host.Stream:
		d.kind, d.rights = filetypeOf(r.Type()), granted&fileRights
		if r.IsTerminal() {
			d.rights &^= rightSeek | rightTell // isatty looks for a device without these
		}
	case *host.File:
		d.kind, d.rights = filetypeOf(r.Type()), granted&fileRights
	}
	le.PutUint32(result, uint32(c.table.add(d)))
	return success
}

func (c call) pathFilestatGet(p *struct {
	fd     fd
	lookup lookupflags
	path   pointer
	length uint32
	result pointer
}) errno {
	dir, path, e := c.resolve(pathParams{p.fd, p.path, p.length}, rightPathStat)
	result := c.memory.at(p.result, filestatSize)
	switch {
	case e != success:
		return e
	case result == nil:
		return host.ErrFault
	}
	stat, err := dir.StatAt(c.op, path, p.lookup.follow())
	if err == nil {
		putFilestat(result, stat)
	}
	return host.ErrnoOf(err)
}

func (c call) pathFilestatSetTimes(p *struct {
	fd                 fd
	lookup             lookupflags
	path               pointer
	length             uint32
	accessed, modified timestamp
	flags              fstflags
}) errno {
	times, e := p.flags.times(p.accessed, p.modified, c.clock.Now())
	if e != success {
		return e
	}
	return c.change(pathParams{p.fd, p.path, p.length}, rightPathSetTimes, func(dir host.WritableDirectory, op host.Op, path string) error {
		return dir.SetTimesAt(op, path, p.lookup.follow(), times)
	})
}

// pathReadlink cuts the target short to fit, as POSIX does.
func (c call) pathReadlink(p *struct {
	fd     fd
	path   pointer
	length uint32
	buffer pointer
	size   uint32
	result pointer
}) errno {
	dir, path, e := c.resolve(pathParams{p.fd, p.path, p.length}, rightPathReadlink)
	buffer, result := c.memory.at(p.buffer, p.size), c.memory.at(p.result, 4)
	switch {
	case e != success:
		return e
	case buffer == nil || result == nil:
		return host.ErrFault
	}
	target, err := dir.Readlink(c.op, path)
	if err == nil {
		le.PutUint32(result, uint32(copy(buffer, target)))
	}
	return host.ErrnoOf(err)
}

func (c call) pathCreateDirectory(p *pathParams) errno {
	return c.change(*p, rightPathCreateDirectory, host.WritableDirectory.Mkdir)
}

func (c call) pathRemoveDirectory(p *pathParams) errno {
	return c.change(*p, rightPathRemoveDirectory, host.WritableDirectory.Rmdir)
}

func (c call) pathUnlinkFile(p *pathParams) errno {
	return c.change(*p, rightPathUnlinkFile, host.WritableDirectory.Unlink)
}

// pathSymlink refuses an absolute target, which the guest could never follow but the host might.
func (c call) pathSymlink(p *struct {
	target       pointer
	targetLength uint32
	fd           fd
	path         pointer
	length       uint32
}) errno {
	return c.change(pathParams{p.fd, p.path, p.length}, rightPathSymlink, func(dir host.WritableDirectory, op host.Op, path string) error {
		target, e := c.memory.path(p.target, p.targetLength)
		if e != success {
			return e
		}
		return dir.Symlink(op, target, path)
	})
}

// changePair is change for a function with a source and a target.
func (c call) changePair(from, to pathParams, fromNeeds, toNeeds rights,
	apply func(host.WritableDirectory, host.Op, string, host.WritableDirectory, string) error,
) errno {
	return c.change(from, fromNeeds, func(fromDir host.WritableDirectory, op host.Op, fromPath string) error {
		toDir, toPath, e := c.resolveToChange(to, toNeeds)
		if e != success {
			return e
		}
		return apply(fromDir, op, fromPath, toDir, toPath)
	})
}

func (c call) pathRename(p *struct {
	fd        fd
	path      pointer
	length    uint32
	newFD     fd
	newPath   pointer
	newLength uint32
}) errno {
	return c.changePair(pathParams{p.fd, p.path, p.length}, pathParams{p.newFD, p.newPath, p.newLength},
		rightPathRenameSource, rightPathRenameTarget, host.WritableDirectory.Rename)
}

// pathLink cannot follow a link: only the kernel could, and it would not confine it.
func (c call) pathLink(p *struct {
	fd        fd
	lookup    lookupflags
	path      pointer
	length    uint32
	newFD     fd
	newPath   pointer
	newLength uint32
}) errno {
	if p.lookup.follow() {
		return host.ErrInval
	}
	return c.changePair(pathParams{p.fd, p.path, p.length}, pathParams{p.newFD, p.newPath, p.newLength},
		rightPathLinkSource, rightPathLinkTarget, host.WritableDirectory.Link)
}
