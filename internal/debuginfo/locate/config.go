package locate

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// ServersFromEnv returns the servers that DEBUGINFOD_URLS lists.
func ServersFromEnv() []string {
	return strings.Fields(os.Getenv("DEBUGINFOD_URLS"))
}

// config is what the other variables of debuginfod-client-config(7) say. Zero is no limit.
type config struct {
	timeout time.Duration // for each progressStep
	maxTime time.Duration
	maxSize int64
	headers http.Header
}

const (
	defaultTimeout = 90 // seconds
	progressStep   = 100 << 10
)

func configFromEnv() (config, error) {
	var firstErr error
	number := func(name string, unset int64) int64 {
		text := strings.TrimSpace(os.Getenv(name))
		if text == "" {
			return unset
		}
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil && firstErr == nil {
			firstErr = fmt.Errorf("%s is %q, which is not a whole number", name, text)
		}
		return max(n, 0)
	}
	seconds := func(n int64) time.Duration { return time.Duration(min(n, math.MaxInt32)) * time.Second }
	c := config{
		timeout: seconds(number("DEBUGINFOD_TIMEOUT", defaultTimeout)),
		maxTime: seconds(number("DEBUGINFOD_MAXTIME", 0)),
		maxSize: number("DEBUGINFOD_MAXSIZE", 0),
		headers: http.Header{},
	}
	if c.maxSize > 0 {
		c.headers.Set("X-Debuginfod-Maxsize", strconv.FormatInt(c.maxSize, 10))
	}
	if path := os.Getenv("DEBUGINFOD_HEADERS_FILE"); path != "" {
		if err := readHeaders(c.headers, path); err != nil {
			return c, fmt.Errorf("DEBUGINFOD_HEADERS_FILE: %w", err)
		}
	}
	return c, firstErr
}

func readHeaders(headers http.Header, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		name, value, ok := strings.Cut(line, ":")
		if !ok || name == "" || strings.ContainsAny(name, " \t") {
			return fmt.Errorf(`line %d of %s is not "Name: value"`, i+1, path) // the line may be a secret
		}
		headers.Add(name, strings.TrimSpace(value))
	}
	return nil
}

// defaultCacheDir returns the folder that gdb and the other clients of debuginfod share.
func defaultCacheDir() (string, error) {
	if dir := os.Getenv("DEBUGINFOD_CACHE_PATH"); dir != "" {
		return dir, nil
	}
	if home, err := os.UserHomeDir(); err == nil {
		old := filepath.Join(home, ".debuginfod_client_cache")
		if _, err := os.Stat(old); err == nil {
			return old, nil
		}
	}
	user, err := os.UserCacheDir()
	return filepath.Join(user, "debuginfod_client"), err
}
