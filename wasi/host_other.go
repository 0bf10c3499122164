//go:build !linux

package wasi

import (
	"io/fs"
	"os"
)

// Guests run only on Linux. These let a program that imports the package build elsewhere.

func (*hostDirectory) unlink(string) error                         { return errNotsup }
func (*hostDirectory) rmdir(string) error                          { return errNotsup }
func (*hostDirectory) symlink(_, _ string) error                   { return errNotsup }
func (*hostDirectory) rename(string, *hostDirectory, string) error { return errNotsup }
func (*hostDirectory) link(string, *hostDirectory, string) error   { return errNotsup }
func (*hostDirectory) setLinkTimes(string, fileTimes) error        { return errNotsup }

func setFileTimes(*os.File, fileTimes) error { return errNotsup }
func setAppend(*os.File, bool) error         { return errNotsup }
func allocate(_ *os.File, _, _ int64) error  { return errNotsup }
func isTerminal(*os.File) bool               { return false }
func addHostStat(*filestat, fs.FileInfo)     {}
