package wazero

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/internal/engine"
)

// A CompilationCache lets runtimes share compiled code, which it keeps until it or the [CompiledModule] is closed.
type CompilationCache interface{ api.Closer }

// NewCompilationCache returns one that is only in memory.
func NewCompilationCache() CompilationCache { return engine.NewCache("") }

// NewCompilationCacheWithDir returns one that also keeps code in the folder "pith" of dirname, which it creates.
// Those files are run as machine code, so nobody who is not trusted may be able to write there.
func NewCompilationCacheWithDir(dirname string) (CompilationCache, error) {
	dir, err := filepath.Abs(filepath.Join(dirname, "pith"))
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make the compilation cache: %w", err)
	}
	return engine.NewCache(dir), nil
}
