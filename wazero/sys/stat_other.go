//go:build !linux && !darwin && !freebsd && !windows

package sys

import "io/fs"

func (*Stat_t) addSystems(fs.FileInfo) {}
