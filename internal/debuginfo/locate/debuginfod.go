package locate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	// stallLimit is how long a server may send nothing, as in elfutils' client.
	stallLimit = 90 * time.Second
	// restPeriod is how long a server that could not be reached is left alone, so that a log of
	// many builds does not wait for it once for each.
	restPeriod = time.Minute
)

// ServersFromEnv returns the servers that DEBUGINFOD_URLS lists.
func ServersFromEnv() []string {
	return strings.Fields(os.Getenv("DEBUGINFOD_URLS"))
}

// servers is a client of debuginfod's web API, with a cache in the layout of elfutils' client.
type servers struct {
	urls     []string
	cacheDir string

	mu      sync.Mutex
	outages map[string]outage // by URL
}

type outage struct {
	since time.Time
	err   error
}

func (s *servers) cachePath(id string) (string, error) {
	dir := s.cacheDir
	if dir == "" {
		dir = os.Getenv("DEBUGINFOD_CACHE_PATH")
	}
	if dir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(user, "debuginfod_client")
	}
	return filepath.Join(dir, id, "debuginfo"), nil
}

func (s *servers) fetch(ctx context.Context, id string) (string, error) {
	if len(s.urls) == 0 {
		return "", ErrNotFound
	}
	path, err := s.cachePath(id)
	if err != nil {
		return "", err
	}
	if has(path, id) {
		return path, nil
	}
	failure := ErrNotFound
	for _, server := range s.urls {
		err := s.download(ctx, server, id, path)
		switch {
		case err == nil:
			return path, nil
		case ctx.Err() != nil:
			return "", ctx.Err()
		case !errors.Is(err, ErrNotFound):
			failure = fmt.Errorf("%w; %w", failure, err)
		}
	}
	return "", failure
}

func (s *servers) download(ctx context.Context, server, id, path string) error {
	address, err := url.Parse(server)
	if err != nil {
		return err
	}
	address = address.JoinPath("buildid", id, "debuginfo")
	stalled := fmt.Errorf("nothing came for %v", stallLimit)
	download, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(stallLimit, func() { cancel(stalled) })
	defer timer.Stop()

	request, err := http.NewRequestWithContext(download, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	if err := s.outage(server); err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		if ctx.Err() == nil {
			s.noteOutage(server, err)
		}
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		err = store(path, id, lively{response.Body, timer})
	case http.StatusNotFound:
		return ErrNotFound
	default:
		err = errors.New(response.Status)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", address.Redacted(), err)
	}
	return nil
}

func (s *servers) outage(server string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o := s.outages[server]; time.Since(o.since) < restPeriod {
		return o.err
	}
	return nil
}

func (s *servers) noteOutage(server string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outages == nil {
		s.outages = map[string]outage{}
	}
	s.outages[server] = outage{time.Now(), err}
}

// lively puts off a timer whenever data comes.
type lively struct {
	r     io.Reader
	timer *time.Timer
}

func (l lively) Read(p []byte) (int, error) {
	l.timer.Reset(stallLimit)
	return l.r.Read(p)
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
		return errors.New("what it sent is not that build's debug file")
	}
	return os.Rename(temp.Name(), path)
}
