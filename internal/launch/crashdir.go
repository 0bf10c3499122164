package launch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/trace"
)

// maxCrashFiles is how many files a CrashDir keeps.
const maxCrashFiles = 100

const crashTime = "20060102T150405Z"

// serialOf reads the name of a crash file. It starts with a serial number, by which the oldest go, since
// a device's clock may start anew at each boot. The time and the process ID part two that have one number.
func serialOf(name string) (serial uint64, ok bool) {
	stem, isJSON := strings.CutSuffix(name, ".json")
	parts := strings.Split(stem, "-")
	digits := func(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }
	if !isJSON || len(parts) != 4 || parts[0] != "crash" || len(parts[1]) < 6 || len(parts[2]) != len(crashTime) || !digits(parts[3]) {
		return 0, false
	}
	date, clock, _ := strings.Cut(strings.TrimSuffix(parts[2], "Z"), "T")
	serial, err := strconv.ParseUint(parts[1], 10, 60)
	return serial, err == nil && digits(date) && digits(clock)
}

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
	text, err := t.MarshalJSON()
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
	name := fmt.Sprintf("crash-%06d-%s-%d.json", serial, t.Time.Format(crashTime), os.Getpid())
	if err := atomicfile.Write(atomicfile.File{Path: filepath.Join(r.CrashDir, name), Data: append(text, '\n')}); err != nil {
		return err
	}
	return removeOldCrashes(r.CrashDir)
}

// crashFiles lists the crash files in a folder, oldest first.
func crashFiles(dir string) (files []*crashFile, err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1) // os.ReadDir would link a sort of its own.
	for _, entry := range entries {
		if serial, ok := serialOf(entry.Name()); ok && entry.Type().IsRegular() {
			files = append(files, &crashFile{serial, entry.Name()})
		}
	}
	// All sorts of pointers share one copy of the code.
	slices.SortFunc(files, func(a, b *crashFile) int { return cmp.Or(cmp.Compare(a.serial, b.serial), cmp.Compare(a.name, b.name)) })
	return files, err
}

func removeOldCrashes(dir string) error {
	files, err := crashFiles(dir)
	for _, f := range files[:max(len(files)-maxCrashFiles, 0)] {
		// Another process may be at the same job.
		if removeErr := os.Remove(filepath.Join(dir, f.name)); !errors.Is(removeErr, fs.ErrNotExist) {
			err = cmp.Or(err, removeErr)
		}
	}
	return err
}
