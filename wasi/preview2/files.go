package preview2

import (
	"cmp"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/internal/host"
)

// A descriptor is an open file or directory. It stays open for as long as a handle or a stream uses it.
type descriptor struct {
	system   *System
	resource host.Resource
	flags    fileFlags
	// readOnly is that of its mount.
	readOnly bool
	// appending says that the host's file has been told to.
	appending bool
	users     atomic.Int64
}

type preopen struct {
	path string
	*descriptor
}

func (s *System) newDescriptor(r host.Resource, flags fileFlags, readOnly bool) *descriptor {
	if _, isDirectory := r.(host.Directory); isDirectory && !readOnly {
		flags |= flagMutate
	}
	s.descriptors.Add(1)
	return (&descriptor{system: s, resource: r, flags: flags, readOnly: readOnly}).use()
}

func (s *System) hasRoomForADescriptor() bool { return s.descriptors.Load() < s.maxDescriptors }

func (d *descriptor) use() *descriptor {
	d.users.Add(1)
	return d
}

// Close undoes one use.
func (d *descriptor) Close() error {
	if d.users.Add(-1) > 0 {
		return nil
	}
	d.system.descriptors.Add(-1)
	return d.resource.Close()
}

// file returns what the descriptor is, if that is a file and was opened in the way that is needed.
func (d *descriptor) file(need fileFlags) (*host.File, error) {
	f, isFile := d.resource.(*host.File)
	switch _, isDirectory := d.resource.(host.Directory); {
	case isDirectory, d.flags&need != need:
		return nil, host.ErrBadf
	case !isFile:
		return nil, host.ErrSpipe
	}
	return f, nil
}

// node returns the descriptor's place in its file system.
func (d *descriptor) node() host.Node {
	if s, ok := d.resource.(*host.Stream); ok {
		return s.File()
	}
	return d.resource.(host.Node)
}

// writeAt writes all of b at an offset, or at the end if that is negative.
func (d *descriptor) writeAt(op host.Op, f *host.File, b []byte, offset int64) (int, error) {
	if appending := offset < 0; appending != d.appending {
		if err := f.SetAppend(appending); err != nil {
			return 0, err
		}
		d.appending = appending
	}
	if d.appending {
		return f.Write(op, buffers(b))
	}
	return f.WriteAt(op, buffers(b), offset)
}

// A fileCursor reads or writes a file from an offset on. It is always ready.
type fileCursor struct {
	*descriptor
	file   *host.File
	offset int64
}

func (*fileCursor) ready(host.Op) bool { return true }

func (f *fileCursor) read(op host.Op, b []byte, _ bool) (int, error) {
	n, err := f.file.ReadAt(op, buffers(b), f.offset)
	f.offset += int64(n)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (f *fileCursor) write(op host.Op, b []byte, _ bool) (int, error) {
	if len(b) == 0 {
		return 0, nil
	}
	n, err := f.writeAt(op, f.file, b, f.offset)
	if f.offset >= 0 {
		f.offset += int64(n)
	}
	return n, err
}

func (d *descriptor) readViaStream(c call) error {
	offset, err := c.offset(1)
	f, fileErr := d.file(flagRead)
	var from reader = &fileCursor{d, f, offset}
	if s, ok := d.resource.(*host.Stream); ok && d.flags&flagRead != 0 {
		from, fileErr = hostReader{s}, nil
	}
	if err := cmp.Or(fileErr, err); err != nil {
		return err
	}
	c.ok().SetResource(&inputStream{stream{owner: d.use()}, from})
	return nil
}

func (d *descriptor) writeViaStream(c call) error {
	offset, err := c.offset(1)
	if err != nil {
		return err
	}
	return d.output(c, offset)
}

func (d *descriptor) output(c call, offset int64) error {
	f, err := d.file(flagWrite)
	var to writer = &fileCursor{d, f, offset}
	if s, ok := d.resource.(*host.Stream); ok && d.flags&flagWrite != 0 {
		to, err = hostWriter{s}, nil
	}
	if err == nil {
		c.ok().SetResource(c.newOutput(to, d.use()))
	}
	return err
}

func (d *descriptor) read(c call) error {
	offset, offsetErr := c.offset(2)
	f, err := d.file(flagRead)
	if err := cmp.Or(err, offsetErr); err != nil {
		return err
	}
	b := c.room(c.arg(1).Uint())
	n, err := f.ReadAt(c.op, buffers(b), offset)
	if err == nil {
		c.ok().Field(0).SetBytes(b[:n])
		c.ok().Field(1).SetBool(n < len(b))
	}
	return err
}

func (d *descriptor) write(c call) error {
	offset, offsetErr := c.offset(2)
	f, err := d.file(flagWrite)
	if err := cmp.Or(err, offsetErr); err != nil {
		return err
	}
	n, err := d.writeAt(c.op, f, lentBytes(c.arg(1)), offset)
	if err == nil {
		c.ok().SetUint(uint64(n))
	}
	return err
}

func (d *descriptor) setSize(c call) error {
	size, sizeErr := c.offset(1)
	f, err := d.file(flagWrite)
	if err := cmp.Or(err, sizeErr); err != nil {
		return err
	}
	return f.Truncate(size)
}

func (d *descriptor) setTimes(c call) error {
	times, err := c.times(1)
	switch {
	case d.readOnly:
		return host.ErrRofs
	case err != nil:
		return err
	}
	return d.node().SetTimes(times)
}

func (d *descriptor) sync(c call) error { return d.node().Sync(c.op) }

// stating returns a method that gives the guest what set makes of the descriptor's Stat.
func stating(set func(component.Out, host.Stat)) func(*descriptor, call) error {
	return func(d *descriptor, c call) error {
		stat, err := d.resource.Stat()
		if err == nil {
			set(c.ok(), stat)
		}
		return err
	}
}

func (d *descriptor) getType(c call) error {
	mode := fs.ModeDir
	if typed, ok := d.resource.(interface{ Type() fs.FileMode }); ok {
		mode = typed.Type()
	}
	setType(c.ok(), mode)
	return nil
}

func (d *descriptor) isSameObject(c call) error {
	mine, err := d.resource.Stat()
	other, otherErr := component.As[*descriptor](c.arg(1)).resource.Stat()
	c.result.SetBool(err == nil && otherErr == nil && mine.Identity == other.Identity)
	return nil
}

func (d *definer) defineFiles() {
	d.in("filesystem/preopens")
	d.function("get-directories", "() -> list<tuple<descriptor, string>>", does(func(c call) {
		list := c.result.SetList(len(c.preopens))
		for i, p := range c.preopens {
			list.At(i).Field(0).SetResource(p.use())
			list.At(i).Field(1).SetText(p.path)
		}
	}))

	d.in("filesystem/types")
	d.function("filesystem-error-code", "(err: borrow<error>) -> option<$file-error>", does(func(c call) {
		c.result.SetCase(some).SetCase(fileErrorOf(component.As[*streamError](c.arg(0)).err))
	}))
	d.resource("descriptor")
	fileMethod(d, "read-via-stream", "offset: u64", "input-stream", (*descriptor).readViaStream)
	fileMethod(d, "write-via-stream", "offset: u64", "output-stream", (*descriptor).writeViaStream)
	fileMethod(d, "append-via-stream", "", "output-stream", func(d *descriptor, c call) error { return d.output(c, -1) })
	fileMethod(d, "advise", "offset: u64, length: u64, advice: enum { normal, sequential, random, will-need, dont-need, no-reuse }", "_",
		func(d *descriptor, _ call) error { // Advice may be ignored.
			_, err := d.file(0)
			return err
		})
	fileMethod(d, "sync", "", "_", (*descriptor).sync)
	fileMethod(d, "sync-data", "", "_", (*descriptor).sync)
	fileMethod(d, "get-flags", "", "$file-flags", func(d *descriptor, c call) error {
		c.ok().SetUint(uint64(d.flags))
		return nil
	})
	fileMethod(d, "get-type", "", "$file-type", (*descriptor).getType)
	fileMethod(d, "set-size", "size: u64", "_", (*descriptor).setSize)
	fileMethod(d, "set-times", "$times", "_", (*descriptor).setTimes)
	fileMethod(d, "read", "length: u64, offset: u64", "tuple<list<u8>, bool>", (*descriptor).read)
	fileMethod(d, "write", "buffer: list<u8>, offset: u64", "u64", (*descriptor).write)
	fileMethod(d, "stat", "", "$stat", stating(setStat))
	fileMethod(d, "metadata-hash", "", "$hash", stating(setHash))
	method(d, "is-same-object", "(other: borrow<descriptor>) -> bool", (*descriptor).isSameObject)
	d.definePaths()
}
