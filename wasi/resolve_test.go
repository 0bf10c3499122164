package wasi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/pithwasm/pith/internal/testenv"
)

func TestConfinement(t *testing.T) {
	onEachKernel(t, func(t *testing.T) { testNoPathLeavesAMount(t, false) })
}

func TestConfinementWithLinks(t *testing.T) {
	testenv.NeedLinks(t)
	onEachKernel(t, func(t *testing.T) {
		testNoPathLeavesAMount(t, true)
		testRenamingOpensNoWayOut(t)
	})
}

func testNoPathLeavesAMount(t *testing.T, withLinks bool) {
	top := tree(t, fstest.MapFS{"outside/secret": text("secret"), "mount/f": text("x"), "mount/d/f": text("x")})
	outside := filepath.Join(top, "outside")
	absolute := filepath.ToSlash(outside[len(filepath.VolumeName(outside)):])
	paths, dirs := []string{"..", "../", "d/../.."}, []string{"../outside", "d/../../outside", absolute}
	var links []string
	if withLinks {
		for name, target := range map[string]string{
			"outside/link": "secret", "mount/up": "../outside", "mount/absolute": outside, "mount/dangling": "../outside/new",
		} {
			check(t, os.Symlink(target, filepath.Join(top, name)))
		}
		paths, dirs, links = []string{"up/.", "up/.."}, []string{"up", "absolute"}, []string{"up", "absolute", "dangling"}
	}
	before := snapshot(t, top)
	p := newProxy(t, mountAt(filepath.Join(top, "mount")))

	for _, dir := range dirs {
		paths = append(paths, dir+"/secret", dir+"/link", dir+"/new")
	}
	looksUp := func(path string, lookup int) {
		p.expect(ePerm, "path_open", firstMount, lookup, path, 0, canRead, 0, 0, result)
		creating := ePerm
		if strings.HasSuffix(path, "/") && path != "../" {
			creating = eIsdir // whatever the name is of
		}
		p.expect(creating, "path_open", firstMount, lookup, path, oCreate|oTruncate, canWrite, 0, 0, result)
		p.expect(ePerm, "path_filestat_get", firstMount, lookup, path, result)
		p.expect(ePerm, "path_filestat_set_times", firstMount, lookup, path, 0, 1, setModified)
	}
	for _, path := range paths {
		looksUp(path, 0)
		looksUp(path, follow)
		p.expect(ePerm, "path_readlink", firstMount, path, 8, 64, result)
		p.expect(ePerm, "path_create_directory", firstMount, path)
		p.expect(ePerm, "path_remove_directory", firstMount, path)
		p.expect(ePerm, "path_unlink_file", firstMount, path)
		p.expect(ePerm, "path_symlink", "f", firstMount, path)
		p.expect(ePerm, "path_rename", firstMount, path, firstMount, "taken")
		p.expect(ePerm, "path_rename", firstMount, "f", firstMount, path)
		p.expect(ePerm, "path_link", firstMount, 0, path, firstMount, "taken")
		p.expect(ePerm, "path_link", firstMount, 0, "f", firstMount, path)
	}
	for _, name := range links {
		looksUp(name, follow)
		looksUp(name+"/", 0)
		p.expect(ePerm, "path_link", firstMount, 0, name+"/", firstMount, "taken")
		p.expect(eInval, "path_link", firstMount, follow, name, firstMount, "taken")
		p.expect(eNotdir, "path_rename", firstMount, name+"/", firstMount, "taken")
		p.expect(eNotdir, "path_remove_directory", firstMount, name+"/")
		p.expect(eExist, "path_create_directory", firstMount, name+"/")
		p.expect(eNotdir, "path_unlink_file", firstMount, name+"/")
		p.expect(eNotdir, "path_rename", firstMount, "d", firstMount, name+"/")
		p.expect(eExist, "path_symlink", "f", firstMount, name+"/")
		p.expect(eExist, "path_link", firstMount, 0, "f", firstMount, name+"/")
	}
	p.expect(ePerm, "path_symlink", absolute, firstMount, "new")
	p.expect(ePerm, "path_open", p.open("d", oDirectory, 0), follow, "../f", 0, canRead, 0, 0, result)
	equal(t, "the files", snapshot(t, top), before)
}

func testRenamingOpensNoWayOut(t *testing.T) {
	top := tree(t, fstest.MapFS{"secret": text("outside"), "mount/secret": text("inside"), "mount/a/b/f": text("x")})
	p := newProxy(t, mountAt(filepath.Join(top, "mount")))
	b := p.open("a/b", oDirectory, canRead)
	p.expect(ok, "path_symlink", "../../secret", b, "link")
	equal(t, "the link's target", p.read("fd_read", p.open("a/b/link", 0, canRead), 9, result), "inside")

	// One level higher, the same link and the same dots lead out of the mount.
	p.expect(ok, "path_rename", firstMount, "a/b", firstMount, "b")
	p.expect(ePerm, "path_open", firstMount, follow, "b/link", 0, canRead, 0, 0, result)
	p.expect(ePerm, "path_open", b, follow, "link", oTruncate, canWrite, 0, 0, result)
	p.expect(ePerm, "path_open", b, follow, "../../secret", 0, canRead, 0, 0, result)
	p.expect(ePerm, "path_rename", b, "../../secret", b, "taken")
}

func TestTheLongestChainWithLinks(t *testing.T) {
	testenv.NeedLinks(t)
	files := fstest.MapFS{"d/f": text("x"), "l1": link("d")}
	for i := 2; i <= 41; i++ {
		files[fmt.Sprint("l", i)] = link(fmt.Sprint("l", i-1))
	}
	onEachKernel(t, func(t *testing.T) {
		p := newProxy(t, mountAt(tree(t, files)))
		for last, want := range map[string]errno{"l9": ok, "l40": ok, "l41": eLoop} {
			p.expect(want, "path_open", firstMount, follow, last+"/f", 0, canRead, 0, 0, result)
			p.expect(want, "path_filestat_get", firstMount, follow, last, result)
			p.expect(want, "path_filestat_set_times", firstMount, follow, last, 0, 1, setModified)
			p.expect(want, "path_create_directory", firstMount, last+"/"+last)
		}
	})
}

func TestLongPaths(t *testing.T) {
	deep := strings.Repeat("d/", 300)
	dir := tree(t, fstest.MapFS{deep + "f": text("deep"), "f": text("top")})
	onEachKernel(t, func(t *testing.T) {
		p := newProxy(t, mountAt(dir))
		for path, want := range map[string]string{
			deep + "f": "deep", deep + strings.Repeat("../", 300) + "f": "top", strings.Repeat("d/../", 800) + "f": "top",
		} {
			equal(t, "contents", p.read("fd_read", p.open(path, 0, canRead), 8, result), want)
		}
		p.expect(ePerm, "path_filestat_get", firstMount, 0, deep+strings.Repeat("../", 301), result)
	})
}
