package sys

import (
	"io/fs"
	"syscall"
)

func (s *Stat_t) addSystems(info fs.FileInfo) {
	if native, ok := info.Sys().(*syscall.Win32FileAttributeData); ok {
		s.Atim, s.Ctim = native.LastAccessTime.Nanoseconds(), native.CreationTime.Nanoseconds()
	}
}
