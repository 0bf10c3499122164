package build

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/wasm"
	"github.com/pithwasm/pith/internal/wire"
)

// To find a cache's entry, all of a module must be read into memory and hashed. A shortcut saves that. It is a
// file of the cache that is named by a module's path and the options, and holds:
//
//	a copy of the module
//	the name of the entry, its build ID, and the address space of the module's memories, as package wire writes them
//
// It counts only if the module is the same as the copy, byte for byte. That takes no memory, and unlike a file's
// times it cannot mislead. Traces get their names and lines from the copy, whatever has become of the module.
const (
	shortcutSuffix = ".module"
	// leastForAShortcut is about what takes a millisecond to hash.
	leastForAShortcut = 1 << 20
	mostAfterTheCopy  = 256
)

// CompileFile is Compile for the module at path.
func CompileFile(ctx context.Context, path string, config Config) (*Output, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	var binary bytes.Buffer
	if info.Mode().IsRegular() && config.PGO == "" && !config.Counting {
		config.shortcut, config.decode = config.shortcutFor(path, info.Size()), decoderOf(ctx)
		if out := config.takeShortcut(f, info.Size()); out != nil {
			if err := ctx.Err(); err != nil {
				return nil, errors.Join(err, out.Image.Close())
			}
			return out, nil
		}
		binary.Grow(int(info.Size()) + bytes.MinRead)
	}
	if _, err := binary.ReadFrom(f); err != nil {
		return nil, err
	}
	out, err := Compile(ctx, binary.Bytes(), config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return out, nil
}

// shortcutFor returns the path of a module's shortcut, or "" if it is to have none.
func (c Config) shortcutFor(path string, size int64) string {
	if c.CacheDir == "" || size < leastForAShortcut || c.Verify || c.Obfuscate || c.SourceFile != "" {
		return ""
	}
	identity, identityErr := compilerIdentity()
	path, err := filepath.Abs(path)
	if identityErr != nil || err != nil {
		return ""
	}
	key := hash([]byte(identity), []byte(path), []byte(c.String()), wire.Append(wire.Append(nil, c.Target), c.Refuse))
	return filepath.Join(c.CacheDir, hex.EncodeToString(key[:])+shortcutSuffix)
}

// leaveShortcut writes the one to an entry, unless the build depends on more files than the module.
func (b *builder) leaveShortcut(entry, buildID string) error {
	if b.shortcut == "" || !b.source.info().SelfContained() {
		return nil
	}
	end := wire.AppendBytes(wire.AppendBytes(nil, filepath.Base(entry)), buildID)
	end = wire.Append(end, addressSpace(b.source.module()))
	err := writeInCache(atomicfile.File{Path: b.shortcut, Stream: func(w io.Writer) error {
		_, err := io.Copy(w, io.MultiReader(bytes.NewReader(b.binary), bytes.NewReader(end)))
		return err
	}})
	markUsed(entry, b.shortcut)
	return err
}

// takeShortcut returns the output for the module in f, or nil. The long way says what is wrong with a cache.
func (c Config) takeShortcut(f *os.File, size int64) (out *Output) {
	if c.shortcut == "" {
		return nil
	}
	kept, err := sys.OpenReplaceable(c.shortcut)
	if err != nil {
		return nil
	}
	defer func() {
		if out == nil || c.NoDebugInfo {
			kept.Close()
		}
	}()
	end, _ := io.ReadAll(io.NewSectionReader(kept, size, mostAfterTheCopy))
	r := wire.NewReader(end)
	name, buildID, space := r.Text(), r.Text(), r.Uint64()
	if _, err := hex.DecodeString(name); err != nil || r.Failed() || r.More() || !sameStart(f, kept, size) {
		return nil
	}
	entry := filepath.Join(c.CacheDir, name)
	img, layout, err := openEntry(entry)
	if err != nil {
		return nil
	}
	// What suits this process may not be what suited the last.
	if c, err = c.settled(space); err != nil || img.BuildID.String() != buildID || img.Target != c.Target || img.Options != c.String() {
		img.Close()
		return nil
	}
	markUsed(entry, c.shortcut)
	return c.output(img, layout, c.lazySource(func() (*wasm.Module, error) {
		defer kept.Close()
		binary := make([]byte, size)
		if _, err := kept.ReadAt(binary, 0); err != nil {
			return nil, err
		}
		return c.decode(binary, nil)
	}))
}

// sameStart reports whether the first size bytes of two files can be read, and are the same.
func sameStart(a, b io.ReaderAt, size int64) bool {
	const piece = 128 << 10 // so that both stay in the processor's cache
	ofA, ofB := make([]byte, piece), make([]byte, piece)
	for at := int64(0); at < size; at += piece {
		n := min(piece, size-at)
		_, errA := a.ReadAt(ofA[:n], at)
		_, errB := b.ReadAt(ofB[:n], at)
		if errA != nil || errB != nil || !bytes.Equal(ofA[:n], ofB[:n]) {
			return false
		}
	}
	return true
}

// markUsed is for TrimCache, which must take a shortcut before its entry. A cache may be read-only.
func markUsed(entry, shortcut string) {
	now := time.Now()
	_ = os.Chtimes(entry+cachedLayoutSuffix, time.Time{}, now)
	if shortcut != "" {
		_ = os.Chtimes(shortcut, time.Time{}, now.Add(-time.Minute))
	}
}
