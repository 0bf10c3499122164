package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"sync"
)

// A Cache keeps programs in memory while they are in use, and in a folder if it has one.
type Cache struct {
	dir string

	mu       sync.Mutex
	programs map[cacheKey]*program
}

type cacheKey struct {
	digest [sha256.Size]byte
	Compilation
}

// NewCache returns an empty one. dir may be empty.
func NewCache(dir string) *Cache { return &Cache{dir: dir, programs: map[cacheKey]*program{}} }

// acquire returns the program for a module, which release gives back.
func (c *Cache) acquire(module []byte, settings Compilation, workers int) (*program, error) {
	key := cacheKey{sha256.Sum256(module), settings}
	if p := c.use(key, nil); p != nil {
		return p, nil
	}
	compiled, err := compile(module, key, c.dir, workers)
	if err != nil {
		return nil, err
	}
	p := c.use(key, compiled)
	if p != compiled { // Another goroutine was quicker.
		err = compiled.close()
	}
	return p, err
}

// use counts a user of the program for a key. If there is none yet, that becomes fresh, which may be nil.
func (c *Cache) use(key cacheKey, fresh *program) *program {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.programs[key] == nil && fresh != nil {
		c.programs[key] = fresh
	}
	p := c.programs[key]
	if p != nil {
		p.users++
	}
	return p
}

func (c *Cache) release(p *program) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	p.users--
	if p.users > 0 || c.programs[p.key] != p {
		return nil
	}
	delete(c.programs, p.key)
	return p.close()
}

// Close frees the programs, each once its instances are closed too.
func (c *Cache) Close(context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, p := range c.programs {
		errs = append(errs, p.close())
	}
	clear(c.programs)
	return errors.Join(errs...)
}
