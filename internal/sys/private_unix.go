//go:build unix

package sys

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// CheckPrivate says why a user other than this one and the system's could write to a file or a folder. On Linux the
// group's bits cover access control lists too.
func CheckPrivate(path string) error { return checkWriters(path, 0) }

// CheckKeepsOthersOut says why such a user could replace what is in a folder. Adding to it is harmless.
func CheckKeepsOthersOut(dir string) error { return checkWriters(dir, fs.ModeSticky) }

func checkWriters(path string, excuse fs.FileMode) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	switch owner := int(info.Sys().(*syscall.Stat_t).Uid); {
	case owner != 0 && owner != os.Geteuid():
		return fmt.Errorf("%s belongs to another user", path)
	case info.Mode()&fs.ModeSymlink != 0:
		return fmt.Errorf("%s is a link", path)
	case info.Mode()&0o022 != 0 && info.Mode()&excuse == 0:
		return fmt.Errorf("other users can write to %s", path)
	}
	return nil
}
