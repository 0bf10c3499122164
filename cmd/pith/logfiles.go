package main

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// logFiles are the inputs of triage, and the errors from opening them.
type logFiles struct {
	args []string
	err  error
}

// findLogs checks the arguments before any time is spent on them.
func findLogs(args []string) (*logFiles, error) {
	for _, arg := range args {
		if _, err := os.Stat(arg); err != nil && arg != "-" {
			return nil, err
		}
	}
	if len(args) == 0 {
		args = []string{"-"}
	}
	return &logFiles{args: args}, nil
}

// all yields each log, open.
func (l *logFiles) all(yield func(string, io.Reader) bool) {
	for _, arg := range l.args {
		if arg == "-" && !yield("stdin", os.Stdin) || arg != "-" && !l.walk(arg, yield) {
			return
		}
	}
}

// walk yields a file, or the regular files below a folder. There it passes over names that start with
// a dot, as drafts of crash files do, and links, such as one to the newest of rotated logs.
func (l *logFiles) walk(path string, yield func(string, io.Reader) bool) bool {
	file, err := os.Open(path)
	if err != nil {
		l.err = errors.Join(l.err, err)
		return true
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.IsDir() {
		return yield(path, file)
	}
	entries, err := file.ReadDir(0)
	l.err = errors.Join(l.err, err)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".") && (e.IsDir() || e.Type().IsRegular()) && !l.walk(filepath.Join(path, e.Name()), yield) {
			return false
		}
	}
	return true
}
