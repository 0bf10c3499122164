package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"time"
)

var (
	errTooLarge  = errors.New("the file is larger than DEBUGINFOD_MAXSIZE")
	errWrongFile = errors.New("what it has is not that build's debug file")
)

// outageError says that a server cannot be reached or hangs, whatever file is asked for.
type outageError struct{ error }

// download stores the file at address as path, within the limits of c.
func download(ctx context.Context, c *config, address *url.URL, id, path string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := func(d time.Duration, cause error) *time.Timer {
		return time.AfterFunc(cmp.Or(d, math.MaxInt64), func() { cancel(cause) })
	}
	stall := limit(c.timeout, outageError{fmt.Errorf("it sent less than 100 KiB in %v (DEBUGINFOD_TIMEOUT)", c.timeout)})
	defer stall.Stop()
	defer limit(c.maxTime, fmt.Errorf("the download took more than %v (DEBUGINFOD_MAXTIME)", c.maxTime)).Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	request.Header, request.Host = c.headers, cmp.Or(c.headers.Get("Host"), request.Host)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return outageError{cmp.Or(context.Cause(ctx), errors.Unwrap(err))}
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusNotFound:
		return ErrNotFound
	case c.maxSize > 0 && (response.StatusCode == http.StatusNotAcceptable || response.ContentLength > c.maxSize):
		return errTooLarge
	case response.StatusCode != http.StatusOK:
		return errors.New(response.Status)
	}
	if err := store(path, id, &meter{r: response.Body, config: c, stall: stall}); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// meter puts off a timer as data comes, and fails when too much has.
type meter struct {
	r      io.Reader
	config *config
	stall  *time.Timer
	total  int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	steps := m.total / progressStep
	m.total += int64(n)
	if m.config.maxSize > 0 && m.total > m.config.maxSize {
		return 0, errTooLarge
	}
	if m.config.timeout > 0 && m.total/progressStep > steps {
		m.stall.Reset(m.config.timeout)
	}
	return n, err
}

// store puts a file in the cache once all of it has come and it has proved to be the right one.
func store(path, id string, contents io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), "download-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = io.Copy(temp, contents)
	if err := errors.Join(err, temp.Close()); err != nil {
		return err
	}
	if !has(temp.Name(), id) {
		return errWrongFile
	}
	return os.Rename(temp.Name(), path)
}
