package sys

import (
	"io/fs"

	"github.com/tetratelabs/wazero/sys"
)

//revive:disable:exported FS and File explain these methods.

// UnimplementedFS is an [FS] whose methods give ENOSYS.
type UnimplementedFS struct{}

func (UnimplementedFS) OpenFile(string, Oflag, fs.FileMode) (File, Errno) { return nil, ENOSYS }
func (UnimplementedFS) Lstat(string) (sys.Stat_t, Errno)                  { return sys.Stat_t{}, ENOSYS }
func (UnimplementedFS) Stat(string) (sys.Stat_t, Errno)                   { return sys.Stat_t{}, ENOSYS }
func (UnimplementedFS) Mkdir(string, fs.FileMode) Errno                   { return ENOSYS }
func (UnimplementedFS) Chmod(string, fs.FileMode) Errno                   { return ENOSYS }
func (UnimplementedFS) Rename(_, _ string) Errno                          { return ENOSYS }
func (UnimplementedFS) Rmdir(string) Errno                                { return ENOSYS }
func (UnimplementedFS) Unlink(string) Errno                               { return ENOSYS }
func (UnimplementedFS) Link(_, _ string) Errno                            { return ENOSYS }
func (UnimplementedFS) Symlink(_, _ string) Errno                         { return ENOSYS }
func (UnimplementedFS) Readlink(string) (string, Errno)                   { return "", ENOSYS }
func (UnimplementedFS) Utimens(_ string, _, _ int64) Errno                { return ENOSYS }

// UnimplementedFile is a [File] whose methods give ENOSYS, unless doing nothing is an answer.
type UnimplementedFile struct{}

func (UnimplementedFile) Dev() (uint64, Errno)              { return 0, 0 }
func (UnimplementedFile) Ino() (sys.Inode, Errno)           { return 0, 0 }
func (UnimplementedFile) IsDir() (bool, Errno)              { return false, 0 }
func (UnimplementedFile) IsAppend() bool                    { return false }
func (UnimplementedFile) SetAppend(bool) Errno              { return ENOSYS }
func (UnimplementedFile) Stat() (sys.Stat_t, Errno)         { return sys.Stat_t{}, ENOSYS }
func (UnimplementedFile) Read([]byte) (int, Errno)          { return 0, ENOSYS }
func (UnimplementedFile) Pread([]byte, int64) (int, Errno)  { return 0, ENOSYS }
func (UnimplementedFile) Seek(int64, int) (int64, Errno)    { return 0, ENOSYS }
func (UnimplementedFile) Readdir(int) ([]Dirent, Errno)     { return nil, ENOSYS }
func (UnimplementedFile) Write([]byte) (int, Errno)         { return 0, ENOSYS }
func (UnimplementedFile) Pwrite([]byte, int64) (int, Errno) { return 0, ENOSYS }
func (UnimplementedFile) Truncate(int64) Errno              { return ENOSYS }
func (UnimplementedFile) Sync() Errno                       { return 0 }
func (UnimplementedFile) Datasync() Errno                   { return 0 }
func (UnimplementedFile) Utimens(_, _ int64) Errno          { return ENOSYS }
func (UnimplementedFile) Close() Errno                      { return 0 }

// DirFile has the methods of a [File] that are the same for every directory.
type DirFile struct{}

func (DirFile) IsDir() (bool, Errno)              { return true, 0 }
func (DirFile) IsAppend() bool                    { return false }
func (DirFile) SetAppend(bool) Errno              { return EISDIR }
func (DirFile) Read([]byte) (int, Errno)          { return 0, EISDIR }
func (DirFile) Pread([]byte, int64) (int, Errno)  { return 0, EISDIR }
func (DirFile) Write([]byte) (int, Errno)         { return 0, EISDIR }
func (DirFile) Pwrite([]byte, int64) (int, Errno) { return 0, EISDIR }
func (DirFile) Truncate(int64) Errno              { return EISDIR }
