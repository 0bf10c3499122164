package launch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/trace"
)

// MaxCrashFiles is how many files a CrashDir keeps.
const MaxCrashFiles = 100

// crashName matches the name of a crash file. It starts with a serial number, by which the oldest go, since
// a device's clock may start anew at each boot. The time and the process ID part two that have one number.
var crashName = regexp.MustCompile(`^crash-(\d{6,18})-\d{8}T\d{6}Z-\d+\.json$`)

type crashFile struct {
	serial uint64
	name   string
}

// prepareCrashDir fails now, not at the crash, if its file has nowhere to go.
func (p *Program) prepareCrashDir() error {
	err := os.MkdirAll(p.CrashDir, 0o777)
	if err == nil {
		err = atomicfile.Check(filepath.Join(p.CrashDir, "crash.json"))
	}
	if err != nil {
		return fmt.Errorf("cannot use --crash-dir: %w", err)
	}
	return nil
}

// saveCrash writes a crash file, and then removes the oldest.
func (r *run) saveCrash(t trace.Trace) error {
	t.Program, t.Time, t.Stderr = filepath.Base(r.Path), time.Now().UTC(), r.stderr.lines()
	text, err := json.Marshal(t)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.CrashDir, 0o777); err != nil { // Whoever collects the files may have taken the folder too.
		return err
	}
	old, err := crashFiles(r.CrashDir)
	if err != nil {
		return err
	}
	serial := uint64(1)
	if len(old) > 0 {
		serial = old[len(old)-1].serial + 1
	}
	name := fmt.Sprintf("crash-%06d-%s-%d.json", serial, t.Time.Format("20060102T150405Z"), os.Getpid())
	if err := atomicfile.Write(atomicfile.File{Path: filepath.Join(r.CrashDir, name), Data: append(text, '\n')}); err != nil {
		return err
	}
	return removeOldCrashes(r.CrashDir)
}

// crashFiles lists the crash files in a folder, oldest first.
func crashFiles(dir string) (files []crashFile, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if match := crashName.FindStringSubmatch(entry.Name()); match != nil && entry.Type().IsRegular() {
			serial, _ := strconv.ParseUint(match[1], 10, 64) // The pattern has bounded it.
			files = append(files, crashFile{serial, entry.Name()})
		}
	}
	slices.SortStableFunc(files, func(a, b crashFile) int { return cmp.Compare(a.serial, b.serial) })
	return files, err
}

func removeOldCrashes(dir string) error {
	files, err := crashFiles(dir)
	for _, f := range files[:max(len(files)-MaxCrashFiles, 0)] {
		// Another process may be at the same job.
		if removeErr := os.Remove(filepath.Join(dir, f.name)); !errors.Is(removeErr, fs.ErrNotExist) {
			err = cmp.Or(err, removeErr)
		}
	}
	return err
}
