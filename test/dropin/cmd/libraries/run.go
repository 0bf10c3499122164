package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const (
	wazero        = "github.com/tetratelabs/wazero"
	wazeroVersion = "v1.12.0"
)

// A checkout is a copy of a library.
type checkout struct {
	library
	dir string
}

func (l library) testBoth() (want, got outcomes, err error) {
	c, err := l.checkOut()
	if err != nil {
		return nil, nil, err
	}
	if want, err = c.testOnWazero(); err != nil {
		return nil, nil, err
	}
	root, err := filepath.Abs("../..")
	if err != nil {
		return nil, nil, err
	}
	got, err = c.test("stand-in", "-replace", wazero+"="+filepath.Join(root, "wazero"), "-replace", "github.com/pithwasm/pith="+root)
	return want, got, err
}

func (l library) checkOut() (*checkout, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	c := &checkout{l, filepath.Join(cache, "pith", "dropin", l.name+"@"+l.version)}
	if _, err := os.Stat(c.dir); err == nil {
		return c, nil
	}
	partial := c.dir + ".partial"
	if err := cmp.Or(os.RemoveAll(partial), l.copyOut(l.version, ".", partial)); err != nil {
		return nil, err
	}
	if l.data != "" {
		if err := l.copyOut(l.dataVersion, l.data, partial); err != nil {
			return nil, err
		}
	}
	if err := l.buildPlugins(partial); err != nil {
		return nil, err
	}
	return c, os.Rename(partial, c.dir)
}

func (l library) buildPlugins(dir string) error {
	for _, pattern := range l.plugins {
		sources, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return err
		}
		for _, source := range sources {
			build := goCommand(dir, "build", "-buildmode=c-shared", "-o", strings.TrimSuffix(source, ".go")+".wasm", source)
			build.Env = append(build.Env, "GOOS=wasip1", "GOARCH=wasm")
			if _, err := output(build); err != nil {
				return err
			}
		}
	}
	return nil
}

// copyOut copies a folder of a version of the module to its place below dir.
func (l library) copyOut(version, folder, dir string) error {
	described, err := output(goCommand(os.TempDir(), "mod", "download", "-json", l.module+"@"+version))
	var module struct{ Dir string }
	if err := cmp.Or(err, json.Unmarshal(described, &module)); err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(dir, folder), os.DirFS(filepath.Join(module.Dir, folder)))
}

func (c *checkout) testOnWazero() (want outcomes, err error) {
	how := sha256.Sum256(fmt.Append(nil, wazeroVersion, runtime.Version(), c.packages, c.tags, c.dataVersion, c.network))
	kept := fmt.Sprintf("%s.wazero-%x.json", c.dir, how[:4])
	if data, err := os.ReadFile(kept); err == nil && json.Unmarshal(data, &want) == nil {
		return want, nil
	}
	if want, err = c.test("wazero"); err != nil || want.count(passed) == 0 {
		return want, err
	}
	data, err := json.Marshal(want)
	return want, cmp.Or(err, os.WriteFile(kept, data, 0o666))
}

// test runs the tests with a copy of go.mod that has those edits.
func (c *checkout) test(engine string, edits ...string) (outcomes, error) {
	scratch, err := os.MkdirTemp("", "dropin")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	flags, err := c.prepare(filepath.Join(scratch, "go.mod"), edits)
	if err != nil {
		return nil, err
	}
	listed, err := output(goCommand(c.dir, append(append([]string{"list"}, flags...), c.packages...)...))
	if err != nil {
		return nil, err
	}
	bySkip := map[string][]string{}
	for pkg := range strings.FieldsSeq(string(listed)) {
		skip := c.network[path.Clean("."+strings.TrimPrefix(pkg, c.module))]
		bySkip[skip] = append(bySkip[skip], pkg)
	}
	buildCache, err := output(goCommand(c.dir, "env", "GOCACHE"))
	if err != nil {
		return nil, err
	}

	all, start, text, logPath := outcomes{}, time.Now(), new(bytes.Buffer), c.dir+"."+engine+".log"
	for skip, packages := range bySkip {
		run := goCommand(c.dir, append(append([]string{"test", "-json", "-vet=off", "-count=1", "-timeout=60m", "-skip=" + skip}, flags...), packages...)...)
		// Some keep compiled code in the user's cache folder.
		run.Env = append(run.Env, "XDG_CACHE_HOME="+scratch, "GOCACHE="+strings.TrimSpace(string(buildCache)))
		events, err := output(run)
		if len(events) == 0 {
			return nil, err
		}
		if err := all.read(bytes.NewReader(events), c.module, text); err != nil {
			return nil, err
		}
	}
	log.Printf("%s took %.0f s on %s: see %s", c.name, time.Since(start).Seconds(), engine, logPath)
	return all, os.WriteFile(logPath, text.Bytes(), 0o666)
}

// prepare writes a go.mod, and returns the flags that use it.
func (c *checkout) prepare(modfile string, edits []string) ([]string, error) {
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(c.dir, name))
		if err := cmp.Or(err, os.WriteFile(filepath.Join(filepath.Dir(modfile), name), data, 0o666)); err != nil {
			return nil, err
		}
	}
	edit := append([]string{"mod", "edit", "-modfile", modfile, "-go=1.26.0", "-require", wazero + "@" + wazeroVersion}, edits...)
	_, err := output(goCommand(c.dir, edit...))
	return []string{"-mod=mod", "-modfile", modfile, "-tags=" + c.tags}, err
}

func goCommand(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "CGO_ENABLED=0") // pgquery would compile all of PostgreSQL's parser, for its types.
	return cmd
}

func output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%v: %w\n%s", cmd, err, exit.Stderr)
	}
	return out, err
}
