//go:build !linux

package host

import (
	"io/fs"
	"os"
)

// Guests run only on Linux. These let a program that imports the package build elsewhere.

func (*hostDirectory) Unlink(Op, string) error                            { return ErrNotsup }
func (*hostDirectory) Rmdir(Op, string) error                             { return ErrNotsup }
func (*hostDirectory) Symlink(_ Op, _, _ string) error                    { return ErrNotsup }
func (*hostDirectory) Rename(Op, string, WritableDirectory, string) error { return ErrNotsup }
func (*hostDirectory) Link(Op, string, WritableDirectory, string) error   { return ErrNotsup }
func (*hostDirectory) setLinkTimes(string, Times) error                   { return ErrNotsup }

func setFileTimes(*os.File, Times) error    { return ErrNotsup }
func setAppend(*os.File, bool) error        { return ErrNotsup }
func allocate(_ *os.File, _, _ int64) error { return ErrNotsup }
func isTerminal(*os.File) bool              { return false }
func addHostStat(*Stat, fs.FileInfo)        {}
