package logline

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const bufferSize = 64 << 10

// Text drops a byte-order mark from r, and turns UTF-16 that has one into UTF-8.
func Text(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// otherCompressions are those that would hide every frame, by how their files start.
var otherCompressions = map[string]string{"\x28\xb5\x2f\xfd": "zstd", "\xfd7zX": "xz", "BZh9": "bzip2", "PK\x03\x04": "zip", "\x04\x22\x4d\x18": "lz4"}

// Read calls line with each line of a log, which may be gzipped, and with what ends the line. It
// does not wait for more input while it has a whole line. Lines share memory in large blocks, so
// whatever is kept for long must be copied.
func Read(r io.Reader, line func(text, end string) error) error {
	r, err := decompress(bufio.NewReaderSize(r, bufferSize))
	if err != nil {
		return err
	}
	r = Text(r)
	var buffer []byte
	for {
		old := len(buffer)
		buffer = slices.Grow(buffer, bufferSize)
		n, readErr := r.Read(buffer[old:cap(buffer)])
		buffer = buffer[:old+n]
		whole := len(buffer)
		if readErr == nil {
			// A last CR may be half of a line's end.
			last := bytes.LastIndexAny(bytes.TrimSuffix(buffer[old:], []byte("\r")), "\r\n")
			if last < 0 {
				continue
			}
			whole = old + last + 1
		}
		for text, end := range Split(string(buffer[:whole])) {
			if err := line(text, end); err != nil {
				return err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return nil
		} else if readErr != nil {
			return readErr
		}
		buffer = buffer[:copy(buffer, buffer[whole:])]
	}
}

func decompress(r *bufio.Reader) (io.Reader, error) {
	if _, err := r.Peek(2); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	start, _ := r.Peek(min(r.Buffered(), 4)) // which is there already
	if name, ok := otherCompressions[string(start)]; ok {
		return nil, fmt.Errorf("the log is compressed with %s, and only gzip is read: decompress it first", name)
	}
	if !bytes.HasPrefix(start, []byte("\x1f\x8b")) {
		return r, nil
	}
	z, err := gzip.NewReader(r)
	return gzipReader{z}, gzipError(err)
}

// gzipReader says what a bare "unexpected EOF" is about.
type gzipReader struct{ *gzip.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	return n, gzipError(err)
}

func gzipError(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("cannot decompress the log: %w", err)
}
