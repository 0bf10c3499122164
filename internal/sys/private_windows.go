package sys

import (
	"fmt"
	"io/fs"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	fileDeleteChild = 0x40
	replaces        = fileDeleteChild | windows.DELETE | windows.WRITE_DAC | windows.WRITE_OWNER | windows.GENERIC_ALL
	writes          = replaces | windows.FILE_WRITE_DATA | windows.FILE_APPEND_DATA | windows.GENERIC_WRITE

	// trustedInstaller owns the system's folders.
	trustedInstaller = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"
)

// CheckPrivate says why a user other than this one and the system's could write to a file or a folder.
func CheckPrivate(path string) error { return checkWriters(path, writes) }

// CheckKeepsOthersOut says why such a user could replace what is in a folder. Adding to it is harmless.
func CheckKeepsOthersOut(dir string) error { return checkWriters(dir, replaces) }

func checkWriters(path string, rights windows.ACCESS_MASK) error {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	trusted := func(sid *windows.SID) bool {
		return sid.Equals(user.User.Sid) || sid.IsWellKnown(windows.WinLocalSystemSid) || sid.IsWellKnown(windows.WinBuiltinAdministratorsSid) ||
			sid.IsWellKnown(windows.WinCreatorOwnerRightsSid) || sid.String() == trustedInstaller
	}
	security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION|windows.DACL_SECURITY_INFORMATION)
	if err != nil {
		return &fs.PathError{Op: "read the security of", Path: path, Err: err}
	}
	if owner, _, err := security.Owner(); err != nil || owner == nil || !trusted(owner) {
		return fmt.Errorf("%s belongs to another user", path)
	}
	list, _, err := security.DACL()
	open := err != nil || list == nil // No list allows all.
	for i := uint32(0); !open && i < uint32(list.AceCount); i++ {
		var entry *windows.ACCESS_ALLOWED_ACE
		if err := windows.GetAce(list, i, &entry); err != nil {
			return err
		}
		if entry.Header.AceType == windows.ACCESS_DENIED_ACE_TYPE || entry.Header.AceFlags&windows.INHERIT_ONLY_ACE != 0 || entry.Mask&rights == 0 {
			continue
		}
		// The SID is the rest of the entry.
		open = entry.Header.AceType != windows.ACCESS_ALLOWED_ACE_TYPE || !trusted((*windows.SID)(unsafe.Pointer(&entry.SidStart)))
	}
	if open {
		return fmt.Errorf("other users can write to %s", path)
	}
	return nil
}
