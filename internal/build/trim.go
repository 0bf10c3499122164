package build

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pithwasm/pith/internal/atomicfile"
)

// TrimCache removes the entries that have gone unused for longest, until the rest take no more than size bytes.
// What a killed writer has left goes in its turn. A process that has an entry open keeps it.
func TrimCache(dir string, size int64) error {
	type entry struct {
		used  time.Time
		size  int64
		files []string
	}
	files, err := os.ReadDir(dir)
	var entries []entry
	var last string
	for _, file := range files { // They are sorted, so those of one entry are together.
		key, _, _ := strings.Cut(strings.TrimPrefix(file.Name(), "."), ".")
		info, err := file.Info()
		if err != nil || !info.Mode().IsRegular() || atomicfile.IsDraft(file.Name()) && time.Since(info.ModTime()) < time.Hour {
			continue
		}
		if key != last || entries == nil {
			entries, last = append(entries, entry{}), key
		}
		e := &entries[len(entries)-1]
		e.size, e.files = e.size+info.Size(), append(e.files, filepath.Join(dir, file.Name()))
		if info.ModTime().After(e.used) {
			e.used = info.ModTime()
		}
	}
	// One that is too large by itself must not push out all the others.
	entries = slices.SortedFunc(slices.Values(entries), func(a, b entry) int { return b.used.Compare(a.used) })
	room := size
	for _, e := range entries {
		if e.size <= size {
			room -= e.size
		}
		if e.size <= size && room >= 0 {
			continue
		}
		for _, path := range e.files {
			if removeErr := os.Remove(path); !errors.Is(removeErr, fs.ErrNotExist) {
				err = cmp.Or(err, removeErr)
			}
		}
	}
	return err
}
