package preview2

import (
	"errors"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pithwasm/pith/component"
	"github.com/pithwasm/pith/wasi/internal/host"
)

var fileTypes = []string{
	"$datetime", "record { seconds: u64, nanoseconds: u32 }",
	"$file-error", "enum { " + strings.Join(fileErrorNames, ", ") + " }",
	"$file-type", "enum { unknown, block-device, character-device, directory, fifo, symbolic-link, regular-file, socket }",
	"$file-flags", "flags { read, write, file-integrity-sync, data-integrity-sync, requested-write-sync, mutate-directory }",
	"$stat", "record { %type: $file-type, link-count: u64, size: u64, data-access-timestamp: option<$datetime>, " +
		"data-modification-timestamp: option<$datetime>, status-change-timestamp: option<$datetime> }",
	"$path-flags", "flags { symlink-follow }",
	"$open-flags", "flags { create, directory, exclusive, truncate }",
	"$new-time", "variant { no-change, now, timestamp($datetime) }",
	"$times", "data-access-timestamp: $new-time, data-modification-timestamp: $new-time",
	"$hash", "record { lower: u64, upper: u64 }",
}

// fileErrorNames has the cases of error-code, and fileErrnos the number of each in the host layer.
var (
	fileErrorNames = []string{
		"access", "would-block", "already", "bad-descriptor", "busy", "deadlock", "quota", "exist", "file-too-large", "illegal-byte-sequence",
		"in-progress", "interrupted", "invalid", "io", "is-directory", "loop", "too-many-links", "message-size", "name-too-long", "no-device",
		"no-entry", "no-lock", "insufficient-memory", "insufficient-space", "not-directory", "not-empty", "not-recoverable", "unsupported", "no-tty", "no-such-device",
		"overflow", "not-permitted", "pipe", "read-only", "invalid-seek", "text-file-busy", "cross-device",
	}
	fileErrnos = []host.Errno{
		2, 6, 7, 8, 10, 16, 19, 20, 22, 25,
		26, 27, 28, 29, 31, 32, 34, 35, 37, 43,
		44, 46, 48, 51, 54, 55, 56, 58, 59, 60,
		61, 63, 64, 69, 70, 74, 75,
	}
)

// fileErrorOf returns the case of error-code for an error.
func fileErrorOf(err error) int {
	const errNfile, errNomem = 41, 48
	errno := host.ErrnoOf(err)
	switch errno {
	case host.ErrNotcapable:
		errno = host.ErrPerm
	case host.ErrMfile, errNfile:
		errno = errNomem
	}
	if i := slices.Index(fileErrnos, errno); i >= 0 {
		return i
	}
	return slices.Index(fileErrnos, host.ErrIO)
}

// fileMethod defines a method whose error becomes an error-code. It sets the result itself only if that has a payload.
func fileMethod[T any](d *definer, name, params, payload string, do func(T, call) error) {
	method(d, name, "("+params+") -> result<"+payload+", $file-error>", func(self T, c call) error {
		switch err := do(self, c); {
		case errors.Is(err, host.ErrIntr):
			return err
		case err != nil:
			c.failed().SetCase(fileErrorOf(err))
		case payload == "_":
			c.ok()
		}
		return nil
	})
}

// fileFlags are descriptor-flags.
type fileFlags uint64

const (
	flagRead fileFlags = 1 << iota
	flagWrite
	flagFileSync
	flagDataSync
	flagReadSync
	flagMutate

	syncFlags = flagFileSync | flagDataSync | flagReadSync
)

// The open-flags.
const (
	openCreate = 1 << iota
	openDirectory
	openExclusive
	openTruncate
)

// typeCases has the modes of the cases of descriptor-type, after unknown.
var typeCases = []fs.FileMode{fs.ModeDevice, fs.ModeDevice | fs.ModeCharDevice, fs.ModeDir, fs.ModeNamedPipe, fs.ModeSymlink, 0, fs.ModeSocket}

func setType(out component.Out, mode fs.FileMode) {
	if mode&fs.ModeCharDevice != 0 {
		mode |= fs.ModeDevice
	}
	out.SetCase(1 + slices.Index(typeCases, mode))
}

func setStat(out component.Out, s host.Stat) {
	setType(out.Field(0), s.Type)
	out.Field(1).SetUint(s.Links)
	out.Field(2).SetUint(s.Size)
	for i, t := range []time.Time{s.Accessed, s.Modified, s.Changed} {
		if t.IsZero() {
			out.Field(3 + i).SetCase(none)
		} else {
			setTime(out.Field(3+i).SetCase(some), t)
		}
	}
}

// setHash identifies a file. Guests take the lower half for its inode, and so it is no hash of its contents.
func setHash(out component.Out, s host.Stat) {
	out.Field(0).SetUint(s.Inode)
	out.Field(1).SetUint(s.Device)
}

// times reads two arguments that are new-timestamps.
func (c call) times(first int) (host.Times, error) {
	const now, given = 1, 2
	var times [2]time.Time
	for i := range times {
		switch which, at := c.arg(first + i).Case(); which {
		case now:
			times[i] = c.clock.Now()
		case given:
			seconds, nanoseconds := at.Field(0).Uint(), at.Field(1).Uint()
			if seconds >= math.MaxInt64/uint64(time.Second) || nanoseconds >= uint64(time.Second) {
				return host.Times{}, host.ErrInval
			}
			times[i] = time.Unix(int64(seconds), int64(nanoseconds))
		}
	}
	return host.Times{Accessed: times[0], Modified: times[1]}, nil
}

// offset reads an argument that is a place in a file.
func (c call) offset(i int) (int64, error) {
	if n := c.arg(i).Uint(); n <= math.MaxInt64 {
		return int64(n), nil
	}
	return 0, host.ErrInval
}
