package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// servers is a client of debuginfod's web API, with a cache in the layout of elfutils' client.
type servers struct {
	list     []*server
	cacheDir string
	config   func() (config, error)
}

type server struct {
	url string
	// needsSignature is set after the word "ima:enforcing" in the list.
	needsSignature bool

	mu sync.Mutex
	// A server that was down or hung is left alone for a while, so that a log of many builds does
	// not wait for it once for each.
	restsUntil time.Time
	outage     error
}

func newServers(urls []string, cacheDir string) servers {
	s := servers{cacheDir: cacheDir, config: sync.OnceValues(configFromEnv)}
	enforcing := false
	for _, address := range urls {
		if policy, ok := strings.CutPrefix(address, "ima:"); ok && !strings.ContainsAny(policy, "0123456789") {
			enforcing = policy == "enforcing"
			continue
		}
		if !strings.Contains(address, "://") {
			address = "http://" + address
		}
		if !slices.ContainsFunc(s.list, func(other *server) bool { return other.url == address }) {
			s.list = append(s.list, &server{url: address, needsSignature: enforcing})
		}
	}
	return s
}

// fetch asks all servers at once, and takes the first whole and right answer.
func (s *servers) fetch(ctx context.Context, id string) (_ string, err error) {
	if len(s.list) == 0 {
		return "", ErrNotFound
	}
	dir := s.cacheDir
	if dir == "" {
		if dir, err = defaultCacheDir(); err != nil {
			return "", err
		}
	}
	cached := filepath.Join(dir, id, "debuginfo")
	if has(cached, id) {
		return cached, nil
	}
	config, err := s.config()
	if err != nil {
		return "", fmt.Errorf("%w; %w", ErrNotFound, err)
	}

	race, finish := context.WithCancel(ctx)
	defer finish()
	paths, errs := make([]string, len(s.list)), make([]error, len(s.list))
	var asking sync.WaitGroup
	for i, server := range s.list {
		asking.Go(func() {
			if paths[i], errs[i] = server.ask(race, &config, id, cached); errs[i] == nil {
				finish()
			}
		})
	}
	asking.Wait() // for the others to remove their partial files

	failure := ErrNotFound
	for i, err := range errs {
		if err == nil {
			return paths[i], nil
		}
		if !errors.Is(err, ErrNotFound) {
			failure = fmt.Errorf("%w; %w", failure, err)
		}
	}
	return "", cmp.Or(ctx.Err(), failure)
}

// ask returns the path of a build's debug file, which is cached if it had to be downloaded.
func (s *server) ask(ctx context.Context, c *config, id, cached string) (path string, err error) {
	address, err := url.Parse(s.url)
	if err != nil {
		return "", fmt.Errorf("a server's URL is malformed: %w", errors.Unwrap(err)) // it may hold a password
	}
	address = address.JoinPath("buildid", id, "debuginfo")
	switch {
	case s.needsSignature:
		err = errors.New("ima:enforcing asks for a check of signatures, which Pith cannot do")
	case address.Scheme == "file":
		path, err = checkLocal(address, c, id)
	default:
		path, err = cached, s.downloadUnlessResting(ctx, c, address, id, cached)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", address.Redacted(), err)
	}
	return path, nil
}

func checkLocal(address *url.URL, c *config, id string) (string, error) {
	if address.Host != "" && address.Host != "localhost" {
		return "", errors.New("it is not a local file")
	}
	path := filepath.FromSlash(address.Path)
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", ErrNotFound
	case err != nil:
		return "", err
	case c.maxSize > 0 && info.Size() > c.maxSize:
		return "", errTooLarge
	case !info.Mode().IsRegular() || !has(path, id):
		return "", errWrongFile
	}
	return path, nil
}

func (s *server) downloadUnlessResting(ctx context.Context, c *config, address *url.URL, id, path string) error {
	s.mu.Lock()
	resting, outage := time.Now().Before(s.restsUntil), s.outage
	s.mu.Unlock()
	if resting {
		return outage
	}
	start := time.Now()
	err := download(ctx, c, address, id, path)
	if _, isOutage := errors.AsType[outageError](err); isOutage && ctx.Err() == nil {
		const minRest, restPerWait = time.Minute, 10
		s.mu.Lock()
		s.restsUntil, s.outage = time.Now().Add(max(minRest, restPerWait*time.Since(start))), err
		s.mu.Unlock()
	}
	return err
}
