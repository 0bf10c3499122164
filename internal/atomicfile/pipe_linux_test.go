package atomicfile

import (
	"path/filepath"
	"syscall"
	"testing"
)

func TestAPipeIsWrittenTo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	written := make(chan error)
	go func() { written <- Write(File{Path: path, Data: []byte("through")}) }()
	wantContents(t, path, "through")
	if err := <-written; err != nil {
		t.Fatal(err)
	}
	var st syscall.Stat_t
	if err := syscall.Stat(path, &st); err != nil || st.Mode&syscall.S_IFMT != syscall.S_IFIFO {
		t.Errorf("the pipe was replaced: mode %o, %v", st.Mode, err)
	}
}
