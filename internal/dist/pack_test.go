package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"strings"
	"testing"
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
