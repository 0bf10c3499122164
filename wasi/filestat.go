package wasi

import (
	"io/fs"
	"math"
	"time"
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

// identity tells files apart.
type identity struct{ device, inode uint64 }

type filestat struct {
	identity
	kind                        filetype
	links, size                 uint64
	accessed, modified, changed timestamp
}

const filestatSize = 64

// filestatOf converts the results of a Stat method. id serves for a file that is not the host's.
func filestatOf(info fs.FileInfo, id identity) filestat {
	modified := timestampOf(info.ModTime())
	stat := filestat{
		identity: id, kind: filetypeOf(info.Mode()), links: 1, size: uint64(max(0, info.Size())),
		accessed: modified, modified: modified, changed: modified,
	}
	addHostStat(&stat, info)
	return stat
}

func (s *filestat) put(b []byte) {
	le.PutUint64(b[0:], s.device)
	le.PutUint64(b[8:], s.inode)
	le.PutUint64(b[16:], uint64(s.kind))
	le.PutUint64(b[24:], s.links)
	le.PutUint64(b[32:], s.size)
	le.PutUint64(b[40:], uint64(s.accessed))
	le.PutUint64(b[48:], uint64(s.modified))
	le.PutUint64(b[56:], uint64(s.changed))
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

// fileTimes are new times for a file. A zero one is left as it is.
type fileTimes struct{ accessed, modified time.Time }

func (flags fstflags) times(accessed, modified timestamp, now time.Time) (fileTimes, errno) {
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
	times := fileTimes{
		choose(accessed, setAccessed, setAccessedNow),
		choose(modified, setModified, setModifiedNow),
	}
	if !valid {
		return fileTimes{}, errInval
	}
	return times, success
}
