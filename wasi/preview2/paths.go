package preview2

import (
	"cmp"
	"unicode/utf8"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/internal/host"
)

func (c call) path(i int) (string, error) {
	path := c.arg(i).Text()
	if e := host.CheckPath(path); e != host.Success {
		return "", e
	}
	return path, nil
}

// follows reads the path-flags, which come first after the descriptor.
func (c call) follows() bool { return c.arg(1).Uint() != 0 }

// resolve returns the directory that the descriptor is, and an argument that is a path in it.
func (d *descriptor) resolve(c call, arg int) (host.Directory, string, error) {
	dir, ok := d.resource.(host.Directory)
	if !ok {
		return nil, "", host.ErrNotdir
	}
	path, err := c.path(arg)
	return dir, path, err
}

func (d *descriptor) resolveToChange(c call, arg int) (host.WritableDirectory, string, error) {
	dir, path, err := d.resolve(c, arg)
	writable, ok := dir.(host.WritableDirectory)
	if err == nil && (!ok || d.readOnly) {
		err = host.ErrRofs
	}
	return writable, path, err
}

// changing returns a method that applies a change to its only argument.
func changing(apply func(host.WritableDirectory, host.Op, string) error) func(*descriptor, call) error {
	return func(d *descriptor, c call) error {
		dir, path, err := d.resolveToChange(c, 1)
		if err != nil {
			return err
		}
		return apply(dir, c.op, path)
	}
}

// changePair is for three arguments from first on: a path, another directory and a path in that.
func (d *descriptor) changePair(c call, first int, apply func(host.WritableDirectory, host.Op, string, host.WritableDirectory, string) error) error {
	from, fromPath, fromErr := d.resolveToChange(c, first)
	to, toPath, toErr := component.As[*descriptor](c.arg(first+1)).resolveToChange(c, first+2)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	return apply(from, c.op, fromPath, to, toPath)
}

// linkAt cannot follow a link: only the kernel could, and it would not confine it.
func (d *descriptor) linkAt(c call) error {
	if c.follows() {
		return host.ErrInval
	}
	return d.changePair(c, 2, host.WritableDirectory.Link)
}

// symlinkAt refuses an absolute target, which the guest could never follow but the host might.
func (d *descriptor) symlinkAt(c call) error {
	dir, path, err := d.resolveToChange(c, 2)
	target, targetErr := c.path(1)
	if err := cmp.Or(err, targetErr); err != nil {
		return err
	}
	return dir.Symlink(c.op, target, path)
}

func (d *descriptor) setTimesAt(c call) error {
	dir, path, err := d.resolveToChange(c, 2)
	times, timesErr := c.times(3)
	if err := cmp.Or(err, timesErr); err != nil {
		return err
	}
	return dir.SetTimesAt(c.op, path, c.follows(), times)
}

func (d *descriptor) readlinkAt(c call) error {
	dir, path, err := d.resolve(c, 1)
	if err != nil {
		return err
	}
	target, err := dir.Readlink(c.op, path)
	if err != nil {
		return err
	}
	return setName(c.ok(), target)
}

// setName refuses one that a component's string cannot hold.
func setName(out component.Out, name string) error {
	if !utf8.ValidString(name) {
		return host.ErrIlseq
	}
	out.SetText(name)
	return nil
}

// statingAt is stating for a path.
func statingAt(set func(component.Out, host.Stat)) func(*descriptor, call) error {
	return func(d *descriptor, c call) error {
		dir, path, err := d.resolve(c, 2)
		if err != nil {
			return err
		}
		stat, err := dir.StatAt(c.op, path, c.follows())
		if err == nil {
			set(c.ok(), stat)
		}
		return err
	}
}

func (d *descriptor) openAt(c call) error {
	dir, path, err := d.resolve(c, 2)
	how, flags := c.arg(3).Uint(), fileFlags(c.arg(4).Uint())
	switch changes := how&(openCreate|openTruncate) != 0; {
	case err != nil:
		return err
	case changes && how&openDirectory != 0:
		return host.ErrInval
	case d.readOnly && (changes || flags&(flagWrite|flagMutate) != 0):
		return host.ErrRofs
	case !c.hasRoomForADescriptor():
		return host.ErrMfile
	}
	opened, err := dir.Open(c.op, path, host.OpenMode{
		Read: flags&flagRead != 0, Write: flags&flagWrite != 0, Sync: flags&syncFlags != 0, Follow: c.follows(),
		Create: how&openCreate != 0, Exclusive: how&openExclusive != 0, Truncate: how&openTruncate != 0, Directory: how&openDirectory != 0,
	})
	if err == nil {
		c.ok().SetResource(c.newDescriptor(opened, flags&^flagMutate, d.readOnly))
	}
	return err
}

// A listing is a directory-entry-stream.
type listing struct {
	directory *descriptor
	entries   *host.Listing
	next      uint64
}

func (d *descriptor) readDirectory(c call) error {
	dir, ok := d.resource.(host.Directory)
	if !ok {
		return host.ErrNotdir
	}
	if !c.hasRoomForADescriptor() { // It has a buffer, and so counts as one.
		return host.ErrMfile
	}
	c.descriptors.Add(1)
	c.ok().SetResource(&listing{directory: d.use(), entries: c.guest.List(dir)})
	return nil
}

func (l *listing) Close() error {
	l.directory.system.descriptors.Add(-1)
	l.entries.Close()
	return l.directory.Close()
}

func (l *listing) read(c call) error {
	entry, ok, err := l.entries.Entry(c.op, l.next)
	switch {
	case err != nil:
		return err
	case !ok:
		c.ok().SetCase(none)
		return nil
	}
	l.next++
	out := c.ok().SetCase(some)
	setType(out.Field(0), entry.Type)
	return setName(out.Field(1), entry.Name)
}

func (d *definer) definePaths() {
	const path, flagsAndPath, target = "path: string", "path-flags: $path-flags, path: string", "new-descriptor: borrow<descriptor>, new-path: string"
	fileMethod(d, "open-at", flagsAndPath+", open-flags: $open-flags, %flags: $file-flags", "descriptor", (*descriptor).openAt)
	fileMethod(d, "stat-at", flagsAndPath, "$stat", statingAt(setStat))
	fileMethod(d, "metadata-hash-at", flagsAndPath, "$hash", statingAt(setHash))
	fileMethod(d, "set-times-at", flagsAndPath+", $times", "_", (*descriptor).setTimesAt)
	fileMethod(d, "readlink-at", path, "string", (*descriptor).readlinkAt)
	fileMethod(d, "create-directory-at", path, "_", changing(host.WritableDirectory.Mkdir))
	fileMethod(d, "remove-directory-at", path, "_", changing(host.WritableDirectory.Rmdir))
	fileMethod(d, "unlink-file-at", path, "_", changing(host.WritableDirectory.Unlink))
	fileMethod(d, "symlink-at", "old-path: string, new-path: string", "_", (*descriptor).symlinkAt)
	fileMethod(d, "link-at", "old-path-flags: $path-flags, old-path: string, "+target, "_", (*descriptor).linkAt)
	fileMethod(d, "rename-at", "old-path: string, "+target, "_", func(d *descriptor, c call) error {
		return d.changePair(c, 1, host.WritableDirectory.Rename)
	})
	fileMethod(d, "read-directory", "", "directory-entry-stream", (*descriptor).readDirectory)
	d.resource("directory-entry-stream")
	fileMethod(d, "read-directory-entry", "", "option<record { %type: $file-type, name: string }>", (*listing).read)
}
