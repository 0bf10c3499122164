package host

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

var le = binary.LittleEndian

// The size of FILE_BASIC_INFO, and the offsets of its fields. Where it is set, zero means no change.
const (
	basicSize       = 40
	basicAccessed   = 8
	basicModified   = 16
	basicChanged    = 24
	basicAttributes = 32
)

// Windows counts time in ticks of 100 ns from 1601.
const (
	ticksPerSecond = 10_000_000
	secondsTo1970  = 11_644_473_600
)

func timeOf(ticks uint64) time.Time {
	return time.Unix(int64(ticks/ticksPerSecond)-secondsTo1970, int64(ticks%ticksPerSecond)*100)
}

func ticksOf(t time.Time) uint64 {
	if t.IsZero() {
		return 0
	}
	return uint64(t.Unix()+secondsTo1970)*ticksPerSecond + uint64(t.Nanosecond()/100)
}

func join(high, low uint32) uint64 { return uint64(high)<<32 | uint64(low) }

// information returns a structure that describes the file. Go aligns a slice of 8 bytes or more.
func (h handle) information(class uint32, size int) ([]byte, error) {
	b := make([]byte, size)
	return b, windows.GetFileInformationByHandleEx(windows.Handle(h), class, &b[0], uint32(size))
}

func (h handle) setInformation(class uint32, b []byte) error {
	return fromStatus(windows.NtSetInformationFile(windows.Handle(h), new(windows.IO_STATUS_BLOCK), &b[0], uint32(len(b)), class))
}

func (h handle) attributes() (uint32, error) {
	basic, err := h.information(windows.FileBasicInfo, basicSize)
	return le.Uint32(basic[basicAttributes:]), err
}

func (times Times) set(h handle) error {
	basic := make([]byte, basicSize)
	le.PutUint64(basic[basicAccessed:], ticksOf(times.Accessed))
	le.PutUint64(basic[basicModified:], ticksOf(times.Modified))
	return h.setInformation(windows.FileBasicInformation, basic)
}

func (h handle) stat() (Stat, error) {
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(windows.Handle(h), &info); err != nil {
		return Stat{}, err
	}
	basic, err := h.information(windows.FileBasicInfo, basicSize)
	if err != nil {
		return Stat{}, err
	}
	var tag reparseTag
	if info.FileAttributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0 {
		attributesAndTag, err := h.information(windows.FileAttributeTagInfo, 8)
		if err != nil {
			return Stat{}, err
		}
		tag = reparseTag(le.Uint32(attributesAndTag[4:]))
	}
	stat := Stat{
		Identity: Identity{uint64(info.VolumeSerialNumber), join(info.FileIndexHigh, info.FileIndexLow)},
		Type:     typeOf(info.FileAttributes, tag),
		Links:    uint64(info.NumberOfLinks),
		Size:     join(info.FileSizeHigh, info.FileSizeLow),
		Accessed: timeOf(le.Uint64(basic[basicAccessed:])),
		Modified: timeOf(le.Uint64(basic[basicModified:])),
		Changed:  timeOf(le.Uint64(basic[basicChanged:])),
	}
	if stat.Type == fs.ModeSymlink {
		target, _ := h.target() // Programs size a buffer for readlink by this, and that tells what is wrong.
		stat.Size = uint64(len(target))
	}
	return stat, nil
}

// typeOf takes a reparse point that leads nowhere else, such as a file in the cloud, for what it seems.
func typeOf(attributes uint32, tag reparseTag) fs.FileMode {
	if attributes&windows.FILE_ATTRIBUTE_REPARSE_POINT == 0 {
		tag = 0
	}
	switch {
	case tag&tagNamesAnother != 0:
		return fs.ModeSymlink
	case tag == tagSocket:
		return fs.ModeSocket
	case attributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0:
		return fs.ModeDir
	}
	return regularFile
}

// addHostStat adds what Windows knows beyond fs.FileInfo, if info came from there.
func addHostStat(stat *Stat, info fs.FileInfo) {
	if host, ok := info.Sys().(*syscall.Win32FileAttributeData); ok {
		stat.Accessed = timeOf(join(host.LastAccessTime.HighDateTime, host.LastAccessTime.LowDateTime))
	}
}

// The offsets of the fields of FILE_ID_BOTH_DIR_INFO.
const (
	direntNext       = 0
	direntAttributes = 56
	direntNameSize   = 60
	direntTag        = 64 // for a reparse point
	direntInode      = 96
	direntName       = 104
)

// readEntries returns the next few entries, or none at the end.
func (d *hostDirectory) readEntries(restart bool) (entries []Entry, err error) {
	class := uint32(windows.FileIdBothDirectoryInfo)
	if restart {
		class = windows.FileIdBothDirectoryRestartInfo
	}
	var rest []byte
	err = withHandle(d.file, func(h handle) (err error) {
		rest, err = h.information(class, leastBuffer)
		return err
	})
	if errors.Is(err, windows.ERROR_NO_MORE_FILES) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for {
		entries = append(entries, Entry{
			Name:  decodeText(rest[direntName:][:le.Uint32(rest[direntNameSize:])]),
			Inode: le.Uint64(rest[direntInode:]),
			Type:  typeOf(le.Uint32(rest[direntAttributes:]), reparseTag(le.Uint32(rest[direntTag:]))),
		})
		next := le.Uint32(rest[direntNext:])
		if next == 0 {
			return entries, nil
		}
		rest = rest[next:]
	}
}
