package wasi_test

import (
	"cmp"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pithwasm/pith/wasi"
)

var update = flag.Bool("update", false, "rewrite testdata/answers.txt, which must be done on Linux")

// TestEverySystemAnswersAsLinuxDoes makes each call with each kind of path. TestPathsMeanWhatTheyDoNatively
// checks Linux's answers against its kernel.
func TestEverySystemAnswersAsLinuxDoes(t *testing.T) {
	testAnswers(t, func(files fstest.MapFS) wasi.Config { return mountAt(tree(t, files)) })
}

func TestAMountInMemoryAnswersAsLinuxDoes(t *testing.T) {
	testAnswers(t, func(files fstest.MapFS) wasi.Config { return mountOf(inMemory(t, files)) })
}

func testAnswers(t *testing.T, mount func(fstest.MapFS) wasi.Config) {
	files := fstest.MapFS{"f": text("x"), "d/f": text("x"), "d/e": {Mode: fs.ModeDir}, "e": {Mode: fs.ModeDir}}
	paths := strings.Fields("f f/ f/. f/x d d/ d/. d/.. d/f d/e d/new e e/ new new/ new/x .")
	names := map[errno]string{
		ok: "ok", eBusy: "BUSY", eExist: "EXIST", eInval: "INVAL", eIsdir: "ISDIR", eNoent: "NOENT", eNotdir: "NOTDIR",
		eNotempty: "NOTEMPTY", ePerm: "PERM",
	}
	// POSIX lets a system tell either.
	twoFaults := map[string]bool{"rename d to d/f": true, "rename d/ to d/f": true, "rename d/f to d": true}
	var table strings.Builder
	var p *proxy
	row := func(title string, cell func(path string) string) {
		line := fmt.Sprintf("%-16s", title)
		for _, path := range paths {
			line += fmt.Sprintf(" %-8s", cell(path))
		}
		fmt.Fprintln(&table, strings.TrimSpace(line))
	}
	type here struct{} // stands for the column's path
	call := func(title, name string, args ...any) {
		row(title, func(path string) string {
			if p == nil {
				p = newProxy(t, mount(files))
			}
			filled := append([]any{firstMount}, args...)
			for i := range filled {
				if filled[i] == (here{}) {
					filled[i] = path
				}
			}
			e, err := p.try(name, filled...)
			check(t, err)
			if e == ok {
				check(t, p.system.Close())
				p = nil
			}
			if e != ok && twoFaults[title+" "+path] {
				return "error"
			}
			return cmp.Or(names[e], fmt.Sprint(e))
		})
	}

	row("call", func(path string) string { return path })
	for _, open := range []struct {
		title string
		flags int
	}{{"open", 0}, {"directory", oDirectory}, {"create", oCreate}, {"exclusive", oCreate | oExclusive}, {"truncate", oTruncate}} {
		call(open.title+", read", "path_open", follow, here{}, open.flags, canRead, 0, 0, result)
		call(open.title+", write", "path_open", follow, here{}, open.flags, canWrite, 0, 0, result)
	}
	call("stat", "path_filestat_get", follow, here{}, result)
	call("set times", "path_filestat_set_times", 0, here{}, 0, 100, setModified)
	call("readlink", "path_readlink", here{}, 8, 8, result)
	call("mkdir", "path_create_directory", here{})
	call("rmdir", "path_remove_directory", here{})
	call("unlink", "path_unlink_file", here{})
	call("link from", "path_link", 0, here{}, firstMount, "link")
	call("link to", "path_link", 0, "f", firstMount, here{})
	for _, source := range paths {
		call("rename "+source+" to", "path_rename", source, firstMount, here{})
	}

	const golden = "testdata/answers.txt"
	if *update && strings.HasPrefix(t.Name(), "TestEverySystem") {
		check(t, os.WriteFile(golden, []byte(table.String()), 0o666))
	}
	want, err := os.ReadFile(golden)
	check(t, err)
	got := strings.Split(table.String(), "\n")
	for i, line := range strings.Split(strings.ReplaceAll(string(want), "\r", ""), "\n") {
		if got[i] != line {
			t.Errorf("\n     %s\ngot  %s\nwant %s", got[0], got[i], line)
		}
	}
}
