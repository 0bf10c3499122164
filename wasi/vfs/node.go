package vfs

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A node is a file, a directory or a symbolic link of a Memory.
type node struct {
	kind                        fs.FileMode
	inode                       uint64
	links, opened               int
	accessed, modified, changed time.Time

	// A file has size bytes, in blocks. A nil block stands for zeros, and the last is zero past the size.
	size   int64
	blocks []*block

	// A directory has a parent, unless it is the root. deleted counts the children that have left the map.
	parent   *node
	children map[string]*node
	deleted  int

	target string
}

const blockSize = 4096

type block [blockSize]byte

func blocksFor(size int64) int64 { return size/blockSize + min(size%blockSize, 1) }

func (n *node) touch() {
	n.modified = time.Now()
	n.changed = n.modified
}

func (n *node) insert(name string, child *node) {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	n.children[strings.Clone(name)] = child // and not the whole path that it is part of
	n.touch()
	child.links++
	child.changed = n.changed
	if child.kind == fs.ModeDir {
		child.parent = n
	}
}

func (n *node) delete(name string) {
	child := n.children[name]
	delete(n.children, name)
	n.touch()
	child.links--
	child.changed, child.parent = n.changed, nil
	n.deleted++
	if n.deleted > len(n.children) { // A map does not shrink by itself.
		n.children, n.deleted = maps.Collect(maps.All(n.children)), 0
	}
}

// isWithin reports whether n is dir or is below it.
func (n *node) isWithin(dir *node) bool {
	for n != nil && n != dir {
		n = n.parent
	}
	return n != nil
}

// canReplace says why n cannot be renamed over old, if it cannot.
func (n *node) canReplace(old *node) error {
	switch {
	case n.kind == fs.ModeDir && old.kind != fs.ModeDir:
		return syscall.ENOTDIR
	case n.kind != fs.ModeDir && old.kind == fs.ModeDir:
		return syscall.EISDIR
	case len(old.children) > 0:
		return syscall.ENOTEMPTY
	}
	return nil
}

func (m *Memory) resize(n *node, size int64) error {
	if size > max(m.limit, 0) {
		return syscall.ENOSPC
	}
	count := blocksFor(size)
	more := count - int64(len(n.blocks))
	if err := m.charge(more * blockSize); err != nil {
		return err
	}
	switch {
	case more > 0:
		n.blocks = append(n.blocks, make([]*block, more)...)
	case more < 0:
		n.blocks = append([]*block(nil), n.blocks[:count]...)
	}
	if tail := size % blockSize; size < n.size && tail > 0 && n.blocks[count-1] != nil {
		clear(n.blocks[count-1][tail:])
	}
	n.size = size
	n.touch()
	return nil
}

// readAt fills p, which must end within the file.
func (n *node) readAt(p []byte, offset int64) {
	for len(p) > 0 {
		b, start := n.blocks[offset/blockSize], offset%blockSize
		part := p[:min(int64(len(p)), blockSize-start)]
		if b == nil {
			clear(part)
		} else {
			copy(part, b[start:])
		}
		p, offset = p[len(part):], offset+int64(len(part))
	}
}

// writeAt writes p, which must end within the file.
func (n *node) writeAt(p []byte, offset int64) {
	for len(p) > 0 {
		b := &n.blocks[offset/blockSize]
		if *b == nil {
			*b = new(block)
		}
		count := copy((*b)[offset%blockSize:], p)
		p, offset = p[count:], offset+int64(count)
	}
}

func (n *node) entries() []fs.DirEntry {
	entries := make([]fs.DirEntry, 0, len(n.children))
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		entries = append(entries, fs.FileInfoToDirEntry(n.children[name].info(name)))
	}
	return entries
}

func (n *node) info(name string) fs.FileInfo {
	mode := n.kind | 0o777
	if n.kind == 0 {
		mode = 0o666
	}
	return &fileInfo{name, mode, n.size + int64(len(n.target)), n.modified, Details{
		Inode: n.inode, Links: uint64(n.links), Accessed: n.accessed, Changed: n.changed,
	}}
}

type fileInfo struct {
	name     string
	mode     fs.FileMode
	size     int64
	modified time.Time
	details  Details
}

func (i *fileInfo) Name() string       { return i.name }
func (i *fileInfo) Size() int64        { return i.size }
func (i *fileInfo) Mode() fs.FileMode  { return i.mode }
func (i *fileInfo) ModTime() time.Time { return i.modified }
func (i *fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (i *fileInfo) Sys() any           { return &i.details }
