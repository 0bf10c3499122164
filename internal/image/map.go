package image

import (
	"fmt"
	"io"
	"io/fs"

	"github.com/pithwasm/pith/internal/sys"
)

// readOrMap maps a regular file on Linux, and reads anything else. Other systems would not keep a
// mapping from changing with the file, or would lock the file, and macOS runs no file that is not signed.
func (img *Image) readOrMap(path string, opts OpenOptions) error {
	f, err := sys.Open(path)
	if err != nil {
		return err
	}
	if info, err := f.Stat(); err != nil || !sys.OnLinux() || opts.SHA256 != "" || !info.Mode().IsRegular() || info.Size() == 0 {
		defer f.Close()
		img.data, err = io.ReadAll(f)
		return err
	}
	if img.mapped, err = sys.MapWhole(f); err != nil {
		return &fs.PathError{Op: "map", Path: path, Err: err}
	}
	img.data = img.mapped.Bytes()
	return nil
}

// CheckFile returns an error if the file was changed under the image, which then has nothing left.
func (img *Image) CheckFile() error {
	if img.mapped != nil && img.mapped.Lost() {
		return fmt.Errorf("%s: the file changed while the image was open, and its old contents could not be kept; open it again", img.path)
	}
	return nil
}

// RecheckFile is CheckFile after a fault, which may come before the news that the file has changed.
func (img *Image) RecheckFile() error {
	if img.mapped != nil {
		img.mapped.Poll()
	}
	return img.CheckFile()
}

// mapCode makes the file's own pages executable, so that perf sees where they came from. Without a
// file it runs a copy, which has the preamble too, from which a debugger learns the build ID.
func (img *Image) mapCode() error {
	if !sys.Supported {
		return sys.ErrCannotRun
	}
	size := uint64(CodeAddress + len(img.Program.Code))
	if img.mapped != nil {
		if err := img.mapped.MakeExecutable(size); err != nil {
			return fmt.Errorf("make the image's code executable: %w", err)
		}
		img.code = img.Program.Code
		return nil
	}
	if sys.RunInSegment(img.data[:size]) {
		img.code = img.Program.Code
		return nil
	}
	copied, err := sys.CopyCode(img.data[:size])
	if err != nil {
		return fmt.Errorf("make a copy of the image's code executable: %w", err)
	}
	img.copied, img.code = copied, sys.Bytes(copied.Base, size)[CodeAddress:]
	return nil
}

// FinishCode must come between MapCode and running the code. It is best called after the data has been copied.
func (img *Image) FinishCode() error {
	if img.mapped == nil {
		return nil
	}
	if err := img.mapped.FinishExecutable(); err != nil {
		return fmt.Errorf("make the image's code executable: %w", err)
	}
	return nil
}

func (img *Image) unmap() {
	img.copied.Release()
	if img.mapped != nil {
		img.mapped.Close()
	}
}
