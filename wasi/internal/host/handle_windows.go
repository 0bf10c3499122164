package host

import (
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Names go to the kernel relative to an open directory, as they do in os.Root, and so past the part of
// Windows that knows drives and devices. os.Root itself cannot rename or link from one directory to
// another, or tell why a path was refused.

type handle windows.Handle

const (
	noHandle = handle(windows.InvalidHandle)
	// shareAll lets others do to an open file what they could on Unix.
	shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
)

// close is for a handle that nothing was written to, and so has no error to tell.
func (h handle) close() { _ = windows.CloseHandle(windows.Handle(h)) }

// file takes the handle over.
func (h handle) file(fs.FileMode) *os.File { return os.NewFile(uintptr(h), "") }

// A request holds the arguments of NtCreateFile. Its zero value opens what exists, to describe it.
type request struct {
	access, options uint32
	// create makes the entry if it is missing, and mustBeNew fails if it is not.
	create, mustBeNew bool
	// alone fails if anyone else has the file open.
	alone bool
}

// itself is the option that opens a link, where there would otherwise be ErrLoop.
const itself = windows.FILE_OPEN_REPARSE_POINT

// open opens an entry of the directory h, or with "." opens h again.
func (h handle) open(name string, r request) (handle, error) {
	units, err := encodeName(name, r.create || r.mustBeNew)
	if err != nil {
		return noHandle, err
	}
	size := uint16(2 * len(units))
	object := windows.OBJECT_ATTRIBUTES{
		RootDirectory: windows.Handle(h),
		ObjectName:    &windows.NTUnicodeString{Length: size, MaximumLength: size, Buffer: unsafe.SliceData(units)},
		Attributes:    windows.OBJ_CASE_INSENSITIVE | windows.OBJ_DONT_REPARSE,
	}
	object.Length = uint32(unsafe.Sizeof(object))
	var disposition, share uint32 = windows.FILE_OPEN, shareAll
	switch {
	case r.mustBeNew:
		disposition = windows.FILE_CREATE
		r.options |= itself
	case r.create:
		disposition = windows.FILE_OPEN_IF
	case r.alone:
		share = 0
	}
	var opened windows.Handle
	err = windows.NtCreateFile(&opened, r.access|windows.SYNCHRONIZE|windows.FILE_READ_ATTRIBUTES, &object, new(windows.IO_STATUS_BLOCK),
		nil, windows.FILE_ATTRIBUTE_NORMAL, share, disposition, r.options|windows.FILE_SYNCHRONOUS_IO_NONALERT, 0, 0)
	return handle(opened), fromStatus(err)
}

// with calls use with an entry that is open for as long.
func (h handle) with(name string, r request, use func(handle) error) error {
	opened, err := h.open(name, r)
	if err != nil {
		return err
	}
	defer opened.close()
	return use(opened)
}

func (how OpenMode) request() request {
	r := request{create: how.Create, mustBeNew: how.mustBeNew()}
	switch {
	case how.onlyToSearch:
		r.access = windows.FILE_TRAVERSE
	case how.Read || !how.Write:
		r.access = windows.FILE_GENERIC_READ
	}
	if how.Directory {
		r.options = windows.FILE_DIRECTORY_FILE
	} else if how.Write || how.Truncate {
		r.access |= windows.FILE_GENERIC_WRITE
		if !r.mustBeNew {
			r.options = windows.FILE_NON_DIRECTORY_FILE
		}
	}
	if how.Sync {
		r.options |= windows.FILE_WRITE_THROUGH
	}
	return r
}

// openRoot opens a path of the host's own.
func openRoot(path string, how OpenMode) (handle, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return noHandle, err
	}
	opened, err := windows.CreateFile(name, how.request().access, shareAll, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return noHandle, err
	}
	h := handle(opened)
	if stat, err := h.stat(); err != nil || stat.Type != fs.ModeDir {
		h.close()
		return noHandle, windows.ERROR_DIRECTORY
	}
	return h, nil
}

// openEntry truncates in a second step. The kernel's ways to do both would reset the file's attributes.
func (h handle) openEntry(name string, how OpenMode) (handle, error) {
	opened, err := h.open(name, how.request())
	if err != nil || !how.Truncate || how.Directory {
		return opened, err
	}
	if err := opened.truncate(0); err != nil {
		opened.close()
		return noHandle, err
	}
	return opened, nil
}

func (h handle) statEntry(name string) (stat Stat, err error) {
	err = h.with(name, request{options: itself}, func(entry handle) (err error) {
		stat, err = entry.stat()
		return err
	})
	return stat, err
}

func (h handle) setEntryTimes(name string, times Times) error {
	return h.with(name, request{access: windows.FILE_WRITE_ATTRIBUTES, options: itself}, times.set)
}

func (h handle) mkdir(name string) error {
	return h.with(name, request{options: windows.FILE_DIRECTORY_FILE, mustBeNew: true}, func(handle) error { return nil })
}
