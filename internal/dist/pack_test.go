package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

// test/release unpacks and runs a whole archive for Linux.
func TestZipKeepsContentsAndModes(t *testing.T) {
	var b bytes.Buffer
	if err := packZip(&b, []member{{"folder/pith.exe", 0o755, []byte("code")}}); err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(b.Bytes()), int64(b.Len()))
	if err != nil {
		t.Fatal(err)
	}
	data, err := fs.ReadFile(archive, "folder/pith.exe")
	if f := archive.File[0]; string(data) != "code" || f.Mode() != 0o755 || f.Modified.Year() != 2000 {
		t.Errorf("got %q (%v), mode %v, time %v", data, err, f.Mode(), f.Modified)
	}
}

func TestNothingShipsWithoutALicence(t *testing.T) {
	if err := (folder{"module", t.TempDir(), "."}).appendNotices(new(bytes.Buffer)); err == nil || !strings.Contains(err.Error(), "no licence") {
		t.Errorf("error = %v", err)
	}
}

func TestALinkedPackagesOwnLicenceShips(t *testing.T) {
	root := t.TempDir()
	files := fstest.MapFS{"LICENSE": {}, "used/COPYING": {}, "used/inner/code.go": {}, "unused/LICENSE": {}}
	if err := os.CopyFS(root, files); err != nil {
		t.Fatal(err)
	}
	var b bytes.Buffer
	for _, f := range packageFolders("m\t" + root + "\t" + filepath.Join(root, "used", "inner") + "\nm\t" + root + "\t" + root) {
		if err := f.appendNotices(&b); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := strings.Join(strings.Fields(b.String()), " "), "==== m: LICENSE ==== ==== m: used/COPYING ===="; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
