package host

import (
	"errors"
	"runtime"
	"strings"

	"golang.org/x/sys/windows"
)

// Symbolic links and junctions are reparse points: files or directories with a REPARSE_DATA_BUFFER.
//
//	 0  tag (4 bytes), size of all after the first 8 bytes (2), reserved (2)
//	 8  offset and size of the target (2, 2), and of the text to show for it (2, 2)
//	16  flags (4), which a junction lacks
//	    the texts, in UTF-16

type reparseTag uint32

const (
	tagLink         reparseTag = windows.IO_REPARSE_TAG_SYMLINK
	tagJunction     reparseTag = windows.IO_REPARSE_TAG_MOUNT_POINT
	tagSocket       reparseTag = 0x80000023
	tagNamesAnother reparseTag = 1 << 29

	linkIsRelative = 1
)

// decodeLink returns a target with slashes. Unless it is relative, it starts with one, as in //?/C:/data.
func decodeLink(data []byte) (string, error) {
	const junctionTexts, linkTexts = 16, 20
	if len(data) < linkTexts {
		return "", ErrInval
	}
	var texts []byte
	relative := false
	switch reparseTag(le.Uint32(data)) {
	case tagLink:
		texts, relative = data[linkTexts:], le.Uint32(data[16:])&linkIsRelative != 0
	case tagJunction:
		texts = data[junctionTexts:]
	default:
		return "", ErrInval
	}
	offset, size := int(le.Uint16(data[8:])), int(le.Uint16(data[10:]))
	if offset+size > len(texts) {
		return "", ErrInval
	}
	target := decodeText(texts[offset:][:size])
	switch {
	case target == "":
		return "", ErrNoent
	case !relative:
		target = `\\?\` + strings.TrimPrefix(target, `\??\`)
	}
	return strings.ReplaceAll(target, `\`, "/"), nil
}

// encodeLink refuses a target that a program on the host would read in another way than a guest does.
func encodeLink(target string) ([]byte, error) {
	var text []byte
	for i, name := range strings.Split(target, "/") {
		if i > 0 {
			text = le.AppendUint16(text, '\\')
		}
		units := []uint16{'.', '.'}[:min(len(name), 2)]
		if name != "" && name != "." && name != ".." {
			var err error
			if units, err = encodeName(name, true); err != nil {
				return nil, err
			}
		}
		text = appendText(text, units)
	}
	size := uint16(len(text)) // Paths are short enough.
	data := le.AppendUint32(nil, uint32(tagLink))
	data = appendText(data, []uint16{12 + 2*size, 0, 0, size, size, size})
	data = le.AppendUint32(data, linkIsRelative)
	return append(append(data, text...), text...), nil
}

func (h handle) target() (string, error) {
	data := make([]byte, windows.MAXIMUM_REPARSE_DATA_BUFFER_SIZE)
	var n uint32
	err := windows.DeviceIoControl(windows.Handle(h), windows.FSCTL_GET_REPARSE_POINT, nil, 0, &data[0], uint32(len(data)), &n, nil)
	if err != nil {
		return "", err
	}
	return decodeLink(data[:n])
}

func (h handle) readlink(name string) (target string, err error) {
	err = h.with(name, request{options: itself}, func(link handle) error {
		attributes, err := link.attributes()
		if err == nil && attributes&windows.FILE_ATTRIBUTE_REPARSE_POINT == 0 {
			return ErrInval
		}
		target, err = link.target()
		return err
	})
	return target, err
}

// symlink makes a link of the kind that other programs need to follow it. A guest can follow either kind.
func (h handle) symlink(target, name string, leadsToDirectory func() bool) error {
	data, err := encodeLink(target)
	if err != nil {
		return err
	}
	r := request{access: windows.FILE_WRITE_ATTRIBUTES | windows.DELETE, mustBeNew: true}
	if leadsToDirectory() {
		r.options = windows.FILE_DIRECTORY_FILE
	}
	defer assumeRightToLink()()
	return h.with(name, r, func(link handle) error {
		err := windows.DeviceIoControl(windows.Handle(link), windows.FSCTL_SET_REPARSE_POINT, &data[0], uint32(len(data)), nil, 0, new(uint32), nil)
		if err != nil {
			return errors.Join(err, link.markForRemoval(true))
		}
		return nil
	})
}

// assumeRightToLink turns on, for this thread, a privilege that administrators have but is off. In
// developer mode none is needed, so if it cannot be had, that is left for the link to tell.
func assumeRightToLink() (giveUp func()) {
	runtime.LockOSThread()
	var token windows.Token
	err := windows.OpenThreadToken(windows.CurrentThread(), windows.TOKEN_QUERY, true, &token)
	if err == nil { // The host acts for another user, and must go on doing so.
		defer token.Close()
	}
	if !errors.Is(err, windows.ERROR_NO_TOKEN) || windows.ImpersonateSelf(windows.SecurityImpersonation) != nil {
		return runtime.UnlockOSThread
	}
	if windows.OpenThreadToken(windows.CurrentThread(), windows.TOKEN_ADJUST_PRIVILEGES, false, &token) == nil {
		defer token.Close()
		wanted := windows.Tokenprivileges{PrivilegeCount: 1, Privileges: [1]windows.LUIDAndAttributes{{Attributes: windows.SE_PRIVILEGE_ENABLED}}}
		if windows.LookupPrivilegeValue(nil, windows.StringToUTF16Ptr("SeCreateSymbolicLinkPrivilege"), &wanted.Privileges[0].Luid) == nil {
			_ = windows.AdjustTokenPrivileges(token, false, &wanted, 0, nil, nil)
		}
	}
	return func() {
		if windows.RevertToSelf() == nil { // or else no other goroutine may have the thread
			runtime.UnlockOSThread()
		}
	}
}
