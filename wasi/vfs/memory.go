package vfs

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A Memory is a [LinkFS] that keeps its files in memory. Any number of guests and goroutines can use
// one at once. It keeps no permissions, and reading does not change a file's times.
type Memory struct {
	// mu guards all nodes and open files too.
	mu          sync.Mutex
	root        *node
	used, limit int64
	lastInode   uint64
}

const (
	// entryCost is what a name and the node behind it take at most, besides the name's own bytes.
	entryCost     = 512
	maxNameLength = 255
	maxLinks      = 40
)

// NewMemory returns an empty file system that holds at most limit bytes. A file counts its size, rounded up
// to 4 KiB, until it is both removed and closed. Each name counts its length and 512 bytes. Past the limit,
// changes fail with [syscall.ENOSPC].
func NewMemory(limit int64) *Memory {
	m := &Memory{limit: limit}
	m.root = m.newNode(fs.ModeDir)
	m.root.links = 1
	return m
}

func (m *Memory) newNode(kind fs.FileMode) *node {
	m.lastInode++
	now := time.Now()
	return &node{kind: kind, inode: m.lastInode, accessed: now, modified: now, changed: now}
}

// charge counts bytes that are taken, or if it is negative, given back.
func (m *Memory) charge(bytes int64) error {
	if bytes > 0 && bytes > m.limit-m.used {
		return syscall.ENOSPC
	}
	m.used += bytes
	return nil
}

// An entry is a name in a directory. Its node is nil if there is nothing of that name, and its dir for the root.
type entry struct {
	dir  *node
	name string
	node *node
}

func (e entry) cost() int64 { return entryCost + int64(len(e.name)) }

// find resolves a name. follow is for a link at its end.
func (m *Memory) find(name string, follow bool) (entry, error) {
	if !fs.ValidPath(name) {
		return entry{}, fs.ErrInvalid
	}
	trail := []entry{{node: m.root}}
	for rest, links := name, 0; rest != ""; {
		var element string
		element, rest, _ = strings.Cut(rest, "/")
		dir := trail[len(trail)-1].node
		switch {
		case dir == nil:
			return entry{}, fs.ErrNotExist
		case dir.kind != fs.ModeDir:
			return entry{}, syscall.ENOTDIR
		case len(element) > maxNameLength:
			return entry{}, syscall.ENAMETOOLONG
		case element == "" || element == ".":
			continue
		case element == ".." && len(trail) == 1:
			return entry{}, fs.ErrPermission
		case element == "..":
			trail = trail[:len(trail)-1]
			continue
		}
		next := dir.children[element]
		if next == nil || next.kind != fs.ModeSymlink || rest == "" && !follow {
			trail = append(trail, entry{dir, element, next})
			continue
		}
		links++
		switch {
		case links > maxLinks:
			return entry{}, syscall.ELOOP
		case path.IsAbs(next.target):
			return entry{}, fs.ErrPermission
		}
		rest = next.target + "/" + rest
	}
	return trail[len(trail)-1], nil
}

// withEntry calls use, under the lock, with what a name resolves to. op names the operation in errors.
func (m *Memory) withEntry(op, name string, follow bool, use func(entry) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	e, err := m.find(name, follow)
	if err == nil {
		err = use(e)
	}
	return pathError(op, name, err)
}

// withExisting is withEntry for a name that must exist.
func (m *Memory) withExisting(op, name string, follow bool, use func(entry) error) error {
	return m.withEntry(op, name, follow, func(e entry) error {
		if e.node == nil {
			return fs.ErrNotExist
		}
		return use(e)
	})
}

func pathError(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: name, Err: err}
}

// add gives n a name, which must be free. extra is what n itself costs, if it is new.
func (m *Memory) add(e entry, n *node, extra int64) error {
	if e.node != nil {
		return fs.ErrExist
	}
	if err := m.charge(e.cost() + extra); err != nil {
		return err
	}
	e.dir.insert(e.name, n)
	return nil
}

func (m *Memory) remove(e entry) {
	m.used -= e.cost()
	e.dir.delete(e.name)
	m.release(e.node)
}

// release frees a node's contents if nothing leads to it any more.
func (m *Memory) release(n *node) {
	if n.links == 0 && n.opened == 0 {
		m.used -= blocksFor(n.size)*blockSize + int64(len(n.target))
		n.blocks, n.size, n.target = nil, 0, ""
	}
}

// Open opens a file or a directory to read it.
func (m *Memory) Open(name string) (fs.File, error) { return m.OpenFile(name, os.O_RDONLY, 0) }

// OpenFile implements [FS].
func (m *Memory) OpenFile(name string, flag int, _ fs.FileMode) (File, error) {
	has := func(flags int) bool { return flag&flags == flags }
	f := &memoryFile{
		fsys: m, name: name, appends: has(os.O_APPEND),
		readable: !has(os.O_WRONLY), writable: has(os.O_WRONLY) || has(os.O_RDWR),
	}
	mustBeNew := has(os.O_CREATE | os.O_EXCL)
	err := m.withEntry("open", name, !mustBeNew, func(e entry) (err error) {
		f.node = e.node
		switch {
		case mustBeNew || e.node == nil && has(os.O_CREATE):
			f.node = m.newNode(0)
			err = m.add(e, f.node, 0)
		case e.node == nil:
			return fs.ErrNotExist
		case e.node.kind == fs.ModeDir && (f.writable || has(os.O_CREATE) || has(os.O_TRUNC)):
			return syscall.EISDIR
		case has(os.O_TRUNC):
			err = m.resize(e.node, 0)
		}
		if err == nil {
			f.node.opened++
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// WriteFile is like [os.WriteFile].
func (m *Memory) WriteFile(name string, data []byte, perm fs.FileMode) error {
	f, err := m.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return cmp.Or(err, f.Close())
}

// Stat implements [fs.StatFS].
func (m *Memory) Stat(name string) (fs.FileInfo, error) { return m.stat("stat", name, true) }

// Lstat implements [fs.ReadLinkFS].
func (m *Memory) Lstat(name string) (fs.FileInfo, error) { return m.stat("lstat", name, false) }

func (m *Memory) stat(op, name string, follow bool) (info fs.FileInfo, err error) {
	err = m.withExisting(op, name, follow, func(e entry) error {
		info = e.node.info(path.Base(name))
		return nil
	})
	return info, err
}

// ReadLink implements [fs.ReadLinkFS].
func (m *Memory) ReadLink(name string) (target string, err error) {
	err = m.withExisting("readlink", name, false, func(e entry) error {
		if e.node.kind != fs.ModeSymlink {
			return fs.ErrInvalid
		}
		target = e.node.target
		return nil
	})
	return target, err
}

// Mkdir implements [FS].
func (m *Memory) Mkdir(name string, _ fs.FileMode) error {
	return m.withEntry("mkdir", name, false, func(e entry) error { return m.add(e, m.newNode(fs.ModeDir), 0) })
}

// Symlink implements [LinkFS]. No link can be followed out of the file system, or to an absolute path.
func (m *Memory) Symlink(target, name string) error {
	return m.withEntry("symlink", name, false, func(e entry) error {
		if target == "" {
			return fs.ErrNotExist
		}
		link := m.newNode(fs.ModeSymlink)
		link.target = strings.Clone(target)
		return m.add(e, link, int64(len(target)))
	})
}

// Link implements [LinkFS].
func (m *Memory) Link(oldName, newName string) error {
	return m.withExisting("link", oldName, false, func(from entry) error {
		to, err := m.find(newName, false)
		switch {
		case err != nil:
			return err
		case to.node == nil && from.node.kind == fs.ModeDir:
			return syscall.EPERM
		}
		return m.add(to, from.node, 0)
	})
}

// Remove implements [FS].
func (m *Memory) Remove(name string) error {
	return m.withExisting("remove", name, false, func(e entry) error {
		switch {
		case e.dir == nil:
			return fs.ErrInvalid
		case len(e.node.children) > 0:
			return syscall.ENOTEMPTY
		}
		m.remove(e)
		return nil
	})
}

// Rename implements [FS].
func (m *Memory) Rename(oldName, newName string) error {
	return m.withExisting("rename", oldName, false, func(from entry) error {
		to, err := m.find(newName, false)
		switch {
		case err != nil:
			return err
		case from.dir == nil || to.dir == nil:
			return syscall.EBUSY
		case from.node == to.node:
			return nil
		case to.dir.isWithin(from.node):
			return fs.ErrInvalid
		case to.node != nil:
			if err := from.node.canReplace(to.node); err != nil {
				return err
			}
			m.remove(to)
		}
		// If a name has been replaced, this gives back more than it takes.
		if err := m.charge(to.cost() - from.cost()); err != nil {
			return err
		}
		from.dir.delete(from.name)
		to.dir.insert(to.name, from.node)
		return nil
	})
}

// Chtimes implements [FS].
func (m *Memory) Chtimes(name string, accessed, modified time.Time) error {
	return m.withExisting("chtimes", name, true, func(e entry) error {
		if !accessed.IsZero() {
			e.node.accessed = accessed
		}
		if !modified.IsZero() {
			e.node.modified = modified
		}
		e.node.changed = time.Now()
		return nil
	})
}
