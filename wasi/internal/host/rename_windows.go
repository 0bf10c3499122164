package host

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// This file removes, renames and links entries. Since Windows 10 of 2018, NTFS can do so as POSIX says.
// FAT, network shares and Wine keep the name of a file until it is closed, and cannot replace it.

const (
	fileLinkInformation     = 11 // package windows has the number of its extended form
	fileRenameInformationEx = 65
)

var toMove = request{access: windows.DELETE, options: itself}

// lacksPOSIX reports whether the error is that of a system or a file system without those rules.
func lacksPOSIX(err error) bool {
	errno := ErrnoOf(err)
	return errno == ErrInval || errno == ErrNotsup
}

func (h handle) unlink(name string) error { return h.removeEntry(name, false) }

func (h handle) rmdir(name string) error { return h.removeEntry(name, true) }

func (h handle) removeEntry(name string, directory bool) error {
	err := h.with(name, toMove, func(entry handle) error {
		stat, err := entry.stat()
		if err == nil {
			err = mustMatch(stat, directory)
		}
		if err != nil {
			return err
		}
		return entry.setInformation(windows.FileDispositionInformationEx, le.AppendUint32(nil,
			windows.FILE_DISPOSITION_DELETE|windows.FILE_DISPOSITION_POSIX_SEMANTICS|windows.FILE_DISPOSITION_IGNORE_READONLY_ATTRIBUTE))
	})
	if lacksPOSIX(err) || ErrnoOf(err) == ErrAcces {
		return h.despiteReadOnly(name, func() error { return h.removeOnClose(name) })
	}
	return err
}

// despiteReadOnly calls remove, and again without that attribute if it was in the way.
func (h handle) despiteReadOnly(name string, remove func() error) error {
	err := remove()
	if ErrnoOf(err) == ErrAcces && h.setReadOnly(name, false) {
		if err = remove(); err != nil {
			h.setReadOnly(name, true)
		}
	}
	return err
}

// setReadOnly reports whether it has changed that attribute.
func (h handle) setReadOnly(name string, on bool) (changed bool) {
	err := h.with(name, request{access: windows.FILE_WRITE_ATTRIBUTES, options: itself}, func(entry handle) error {
		attributes, err := entry.attributes()
		changed = err == nil && (attributes&windows.FILE_ATTRIBUTE_READONLY != 0) != on
		if !changed {
			return err
		}
		basic := make([]byte, basicSize)
		le.PutUint32(basic[basicAttributes:], attributes^windows.FILE_ATTRIBUTE_READONLY|windows.FILE_ATTRIBUTE_NORMAL)
		return entry.setInformation(windows.FileBasicInformation, basic)
	})
	return changed && err == nil
}

// mustMatch takes a link to a directory for a file, as POSIX does and Windows does not.
func mustMatch(stat Stat, directory bool) error {
	switch {
	case directory && stat.Type != fs.ModeDir:
		return ErrNotdir
	case !directory && stat.Type == fs.ModeDir:
		return ErrIsdir
	}
	return nil
}

// markForRemoval says whether the entry goes when its last handle is closed.
func (h handle) markForRemoval(on bool) error {
	if on {
		return h.setInformation(windows.FileDispositionInformation, []byte{1})
	}
	return h.setInformation(windows.FileDispositionInformation, []byte{0})
}

func (h handle) removeOnClose(name string) error {
	alone := toMove
	alone.alone = true
	err := h.with(name, alone, func(entry handle) error { return entry.markForRemoval(true) })
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return h.setAside(name, func() error { return nil })
	}
	return err
}

// setAside frees a name that may be open, and calls fill. If that succeeds, the file goes when it is
// closed, and until then it has a name that guests cannot see.
func (h handle) setAside(name string, fill func() error) error {
	units, err := encodeName(name, false)
	if err != nil {
		return err
	}
	return h.with(name, toMove, func(entry handle) error {
		if err := errors.Join(entry.markForRemoval(true), entry.markForRemoval(false)); err != nil {
			return err // It could not be removed afterwards.
		}
		aside, _ := windows.UTF16FromString(asidePrefix + rand.Text()) // It has no NUL.
		if err := entry.name(windows.FileRenameInformation, 0, h, aside[:len(aside)-1]); err != nil {
			return err
		}
		if err := fill(); err != nil {
			return errors.Join(err, entry.name(windows.FileRenameInformation, 0, h, units))
		}
		return entry.markForRemoval(true)
	})
}

// name gives h a name in dir, with a FILE_RENAME_INFORMATION or a FILE_LINK_INFORMATION, which are alike.
func (h handle) name(class, flags uint32, dir handle, units []uint16) error {
	info := struct {
		flags uint32
		dir   handle
		size  uint32
		name  [longestName + 1]uint16
	}{flags: flags, dir: dir, size: uint32(2 * len(units))}
	copy(info.name[:], units)
	return h.setInformation(class, unsafe.Slice((*byte)(unsafe.Pointer(&info)), unsafe.Sizeof(info)))
}

func (h handle) rename(name string, newDir handle, newName string) error {
	return h.with(name, toMove, func(entry handle) error {
		units, err := encodeName(newName, true)
		if err != nil {
			return err
		}
		source, err := entry.stat()
		if err != nil {
			return err
		}
		target, err := newDir.statEntry(newName)
		exists := err == nil
		same := exists && source.Identity == target.Identity
		switch {
		case same && source.Links > 1 && !strings.EqualFold(name, newName):
			return nil
		case exists:
			if err := mustMatch(target, source.Type == fs.ModeDir); err != nil {
				return err
			}
		}
		const replace = windows.FILE_RENAME_REPLACE_IF_EXISTS
		err = entry.name(fileRenameInformationEx, replace|windows.FILE_RENAME_POSIX_SEMANTICS|windows.FILE_RENAME_IGNORE_READONLY_ATTRIBUTE, newDir, units)
		if lacksPOSIX(err) {
			err = entry.name(windows.FileRenameInformation, replace, newDir, units)
		}
		if exists && !same && ErrnoOf(err) == ErrAcces { // The target may be open, read-only or a directory.
			return newDir.despiteReadOnly(newName, func() error {
				return newDir.setAside(newName, func() error { return entry.name(windows.FileRenameInformation, 0, newDir, units) })
			})
		}
		return err
	})
}

func (h handle) link(name string, newDir handle, newName string) error {
	err := h.with(name, request{access: windows.FILE_WRITE_ATTRIBUTES, options: itself}, func(entry handle) error {
		units, err := encodeName(newName, true)
		if err != nil {
			return err
		}
		return entry.name(fileLinkInformation, 0, newDir, units)
	})
	if errors.Is(err, ErrIsdir) {
		return ErrPerm
	}
	return err
}
