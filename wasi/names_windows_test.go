package wasi_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sys/windows"

	"github.com/pithwasm/pith/internal/testenv"
	"github.com/pithwasm/pith/wasi"
)

func TestNamesThatMeanSomethingElseToWindows(t *testing.T) {
	top := tree(t, fstest.MapFS{"secret": text("secret"), "mount/f": text("x"), "mount/d/f": text("x")})
	secret, mount := filepath.Join(top, "secret"), filepath.Join(top, "mount")
	before := snapshot(t, top)
	p := newProxy(t, mountAt(mount))
	for _, name := range []string{
		`..\secret`, `d\f`, `d\..\..\secret`, secret, secret[2:], `\\?\` + secret, `\??\` + secret, `\\.\NUL`, "C:", "C:f",
		"f:stream", "f::$DATA", "d::$INDEX_ALLOCATION", "NUL", "nul", "CON", "CONIN$", "COM1", "LPT1", "AUX", "PRN", "NUL ",
		"f.", "f ", ".. ", "...", ". ", "*", "f?", "<", `"`, "a|b", "a\nb", "\xff", ".PITH-removed-1",
	} {
		for _, path := range []string{name, "d/" + name, name + "/secret"} {
			p.expect(eNoent, "path_open", firstMount, follow, path, 0, canRead|canWrite, 0, 0, result)
			p.expect(eNoent, "path_filestat_get", firstMount, follow, path, result)
			p.expect(eNoent, "path_filestat_set_times", firstMount, follow, path, 0, 100, setModified)
			p.expect(eNoent, "path_readlink", firstMount, path, 8, 64, result)
			p.expect(eNoent, "path_unlink_file", firstMount, path)
			p.expect(eNoent, "path_remove_directory", firstMount, path)
			p.expect(eNoent, "path_rename", firstMount, path, firstMount, "taken")
			p.expect(eNoent, "path_link", firstMount, 0, path, firstMount, "taken")
		}
		p.expect(eInval, "path_open", firstMount, follow, name, oCreate|oTruncate, canWrite, 0, 0, result)
		p.expect(eInval, "path_create_directory", firstMount, name)
		p.expect(eInval, "path_rename", firstMount, "f", firstMount, name)
		p.expect(eInval, "path_link", firstMount, 0, "f", firstMount, name)
		p.expect(eInval, "path_symlink", "f", firstMount, name)
		p.expect(eInval, "path_symlink", name, firstMount, "new")
	}
	p.expect(eNoent, "path_open", firstMount, follow, filepath.ToSlash(secret), 0, canRead, 0, 0, result)
	equal(t, "the files", snapshot(t, top), before)

	p = newProxy(t, wasi.Config{Mounts: []wasi.Mount{{Path: "/", FS: os.DirFS(mount)}}})
	for _, path := range []string{`..\secret`, secret, "NUL", "f:stream"} {
		p.expect(eInval, "path_open", firstMount, follow, path, 0, canRead, 0, 0, result)
	}
}

func TestOtherNamesOfTheSameFile(t *testing.T) {
	const name = "Größe 日本.text"
	top := tree(t, fstest.MapFS{"the long secret": text("secret"), "mount/" + name: text("x")})
	shortName := func(path string) string {
		short := make([]uint16, windows.MAX_PATH)
		_, err := windows.GetShortPathName(windows.StringToUTF16Ptr(filepath.Join(top, path)), &short[0], windows.MAX_PATH)
		check(t, err)
		return filepath.Base(windows.UTF16ToString(short))
	}
	p := newProxy(t, mountAt(filepath.Join(top, "MOUNT")))
	for _, alias := range []string{name, "gRÖßE 日本.TEXT", shortName("mount/" + name)} {
		equal(t, alias, p.read("fd_read", p.open(alias, 0, canRead), 2, result), "x")
		p.expect(eExist, "path_open", firstMount, 0, alias, oCreate|oExclusive, canWrite, 0, 0, result)
		p.expect(ePerm, "path_open", firstMount, 0, "../mount/"+alias, 0, canRead, 0, 0, result)
	}
	p.expect(ePerm, "path_open", firstMount, 0, "../"+shortName("the long secret"), 0, canRead, 0, 0, result)
	p.expect(ok, "fd_readdir", firstMount, 64, 100, 2, result)
	equal(t, "the name in a listing", string(p.memory[64+24:][:p.u32(64+16)]), name)
}

func TestRenamingToAnotherCaseKeepsTheFile(t *testing.T) {
	p := newProxy(t, mountAt(tree(t, fstest.MapFS{"f": text("x"), "d/f": text("x")})))
	p.expect(ok, "path_rename", firstMount, "f", firstMount, "F")
	p.expect(ok, "path_rename", firstMount, "d", firstMount, "D")
	equal(t, "listing", strings.ToUpper(strings.Join(p.list(firstMount), " ")), ". .. D F")
}

func TestAReadOnlyFileCanBeRemovedAndReplaced(t *testing.T) {
	dir := tree(t, fstest.MapFS{"removed": text("1"), "replaced": text("2"), "moved": text("3")})
	for _, name := range []string{"removed", "replaced"} {
		check(t, os.Chmod(filepath.Join(dir, name), 0o400))
	}
	p := newProxy(t, mountAt(dir))
	p.expect(ok, "path_unlink_file", firstMount, "removed")
	p.expect(ok, "path_rename", firstMount, "moved", firstMount, "replaced")
	equal(t, "listing", strings.Join(p.list(firstMount), " "), ". .. replaced")
}

func TestJunctionsWithLinks(t *testing.T) {
	testenv.NeedLinks(t)
	top := tree(t, fstest.MapFS{"outside/secret": text("secret"), "mount/f": text("x")})
	check(t, exec.Command("cmd", "/c", "mklink", "/j", filepath.Join(top, `mount\junction`), filepath.Join(top, "outside")).Run())
	p := newProxy(t, mountAt(filepath.Join(top, "mount")))
	p.expect(ePerm, "path_open", firstMount, follow, "junction/secret", 0, canRead, 0, 0, result)
	p.expect(ePerm, "path_open", firstMount, follow, "junction", 0, canRead, 0, 0, result)
	p.expect(eLoop, "path_open", firstMount, 0, "junction", 0, canRead, 0, 0, result)
	p.expect(ok, "path_unlink_file", firstMount, "junction")
	_, err := os.Stat(filepath.Join(top, "outside/secret"))
	check(t, err)
}
