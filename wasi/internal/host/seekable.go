package host

import (
	"io"
	"io/fs"
)

// seekable gives a position to a regular file of an fs.FS that lacks Seek or ReadAt, such as a zip's. If it
// lacks both, it is read up to each offset, and opened again to go back.
type seekable struct {
	fs.File
	fsys fs.FS
	name string
	// position is the guest's, and reached the file's own.
	position, reached int64
	// op is the operation that is reading.
	op Op
}

// withPosition returns f, made seekable if it must be.
func withPosition(f fs.File, fsys fs.FS, name string, kind fs.FileMode) fs.File {
	_, seeks := f.(io.Seeker)
	_, readsAt := f.(io.ReaderAt)
	if seeks && readsAt || kind != regularFile {
		return f
	}
	return &seekable{File: f, fsys: fsys, name: name}
}

// readFor lets op stop the reads that follow.
func (f *File) readFor(op Op) {
	if s, ok := f.file.(*seekable); ok {
		s.op = op
	}
}

func (s *seekable) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += s.position
	case io.SeekEnd:
		info, err := s.Stat()
		if err != nil {
			return 0, err
		}
		offset += info.Size()
	}
	if offset < 0 {
		return 0, ErrInval
	}
	s.position = offset
	return offset, nil
}

func (s *seekable) Read(p []byte) (int, error) {
	n, err := s.ReadAt(p, s.position)
	s.position += int64(n)
	return n, err
}

func (s *seekable) ReadAt(p []byte, offset int64) (n int, err error) {
	if r, ok := s.File.(io.ReaderAt); ok {
		return r.ReadAt(p, offset)
	}
	err = s.reach(offset)
	for err == nil && n < len(p) {
		var more int
		more, err = s.next(p[n:])
		n += more
	}
	return n, err
}

func (s *seekable) next(p []byte) (int, error) {
	if s.op.Stopped() {
		return 0, ErrIntr
	}
	n, err := s.File.Read(p)
	s.reached += int64(n)
	return n, err
}

func (s *seekable) reach(offset int64) (err error) {
	if offset == s.reached {
		return nil
	}
	if seeker, ok := s.File.(io.Seeker); ok {
		if _, err = seeker.Seek(offset, io.SeekStart); err == nil {
			s.reached = offset
		}
		return err
	}
	if offset < s.reached {
		again, err := s.fsys.Open(s.name)
		if err != nil {
			return err
		}
		_ = s.Close() // It was only read.
		s.File, s.reached = again, 0
	}
	skipped := make([]byte, min(offset-s.reached, chunkSize))
	for err == nil && s.reached < offset {
		_, err = s.next(skipped[:min(offset-s.reached, chunkSize)])
	}
	return err
}
