package wasi

import (
	"io/fs"
	"math"
	"time"

	"github.com/pithwasm/pith/wasi/internal/host"
)

type filetype uint8

const (
	typeUnknown filetype = iota
	typeBlockDevice
	typeCharacterDevice
	typeDirectory
	typeRegularFile
	_ // a datagram socket
	typeSocketStream
	typeSymbolicLink
)

// filetypeOf gives typeUnknown for a pipe, which WASI has no type for.
func filetypeOf(mode fs.FileMode) filetype {
	switch mode.Type() {
	case 0:
		return typeRegularFile
	case fs.ModeDir:
		return typeDirectory
	case fs.ModeSymlink:
		return typeSymbolicLink
	case fs.ModeDevice:
		return typeBlockDevice
	case fs.ModeDevice | fs.ModeCharDevice:
		return typeCharacterDevice
	case fs.ModeSocket:
		return typeSocketStream
	}
	return typeUnknown
}

// timestamp counts nanoseconds. A time of day counts them from 1970.
type timestamp uint64

// timestampOf returns the nearest timestamp to t that is also an int64, as guests assume.
func timestampOf(t time.Time) timestamp {
	return timestamp(max(0, t.Sub(time.Unix(0, 0))))
}

func (t timestamp) duration() time.Duration { return time.Duration(min(t, math.MaxInt64)) }

func (t timestamp) time() time.Time { return time.Unix(0, int64(t.duration())) }

const filestatSize = 64

func putFilestat(b []byte, s host.Stat) {
	le.PutUint64(b[0:], s.Device)
	le.PutUint64(b[8:], s.Inode)
	le.PutUint64(b[16:], uint64(filetypeOf(s.Type)))
	le.PutUint64(b[24:], s.Links)
	le.PutUint64(b[32:], s.Size)
	le.PutUint64(b[40:], uint64(timestampOf(s.Accessed)))
	le.PutUint64(b[48:], uint64(timestampOf(s.Modified)))
	le.PutUint64(b[56:], uint64(timestampOf(s.Changed)))
}

// fstflags say which of a file's times to set, and to what.
type fstflags uint32

const (
	setAccessed fstflags = 1 << iota
	setAccessedNow
	setModified
	setModifiedNow

	allFstflags = setAccessed | setAccessedNow | setModified | setModifiedNow
)

func (flags fstflags) times(accessed, modified timestamp, now time.Time) (host.Times, errno) {
	valid := flags&^allFstflags == 0
	choose := func(given timestamp, useGiven, useNow fstflags) time.Time {
		switch flags & (useGiven | useNow) {
		case useGiven:
			return given.time()
		case useNow:
			return timestampOf(now).time()
		case useGiven | useNow:
			valid = false
		}
		return time.Time{}
	}
	times := host.Times{
		Accessed: choose(accessed, setAccessed, setAccessedNow),
		Modified: choose(modified, setModified, setModifiedNow),
	}
	if !valid {
		return host.Times{}, host.ErrInval
	}
	return times, success
}
