//go:build darwin || freebsd || windows || (linux && pith_posix)

package host

import (
	"syscall"
	"time"
)

// This file has what every system but Linux does in the same way.

func (handle) openBeneath(string, OpenMode) (handle, error) { return noHandle, errMustWalk }

func (handle) statBeneath(string, bool) (Stat, error) { return Stat{}, errMustWalk }

// reserve makes the file long enough for the range. Whether that sets space aside is up to the file system.
func (h handle) reserve(offset, length int64) error {
	stat, err := h.stat()
	if err != nil || stat.Size >= uint64(offset+length) {
		return err
	}
	return h.truncate(offset + length)
}

// retryByTimer returns a direction that Go's poller cannot wait for.
func retryByTimer(c syscall.Conn, way direction) *direct {
	d := &direct{conn: c, direction: way, timed: true}
	d.task = newTask(func() { time.Sleep(d.pause) })
	return d
}
