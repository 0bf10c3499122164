//go:build darwin || freebsd

package sys

import (
	"io/fs"
	"syscall"
)

func (s *Stat_t) addSystems(info fs.FileInfo) {
	if native, ok := info.Sys().(*syscall.Stat_t); ok {
		s.Dev, s.Ino, s.Nlink = uint64(native.Dev), native.Ino, uint64(native.Nlink) //nolint:unconvert // Their types vary.
		s.Atim, s.Ctim = native.Atimespec.Nano(), native.Ctimespec.Nano()
	}
}
