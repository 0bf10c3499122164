package build

import (
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"

	"github.com/pithwasm/pith/internal/atomicfile"
	"github.com/pithwasm/pith/internal/debuginfo"
	"github.com/pithwasm/pith/internal/image"
	"github.com/pithwasm/pith/internal/wasm"
)

// A cache entry is two files with one name: the image, and a debug file that holds only the layout.
// Source information is read from the module again, so a hit gives all that compiling would.
const (
	cachedImageSuffix  = ".pith"
	cachedLayoutSuffix = debuginfo.LayoutSuffix
)

const modulePath = "github.com/pithwasm/pith"

// compilerIdentity changes whenever the compiler might. The checksum of a published module says
// so exactly; for a compiler built from a work tree, any change of the program has to.
func compilerIdentity() (string, error) {
	foundIdentity.once.Do(func() { foundIdentity.text, foundIdentity.err = findIdentity() })
	return foundIdentity.text, foundIdentity.err
}

// foundIdentity is no sync.OnceValues, which would link findIdentity into a host that never compiles.
var foundIdentity struct {
	once sync.Once
	text string
	err  error
}

func findIdentity() (string, error) {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == modulePath && m.Sum != "" && m.Replace == nil {
				return m.Sum, nil
			}
		}
	}
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	return fmt.Sprint(path, info.Size(), info.ModTime().UnixNano()), nil
}

// compileCached treats every failure of the cache as a miss.
func (b *builder) compileCached() (*image.Image, *debuginfo.Layout, error) {
	warn := func(err error) { b.Warn(fmt.Errorf("compile cache: %w", err)) }
	identity, err := compilerIdentity()
	if err != nil {
		warn(err)
		return b.compile()
	}
	input, sources := b.input(), b.source.info().Digest()
	key := hash([]byte(identity), input[:], sources[:])
	entry := filepath.Join(b.CacheDir, hex.EncodeToString(key[:]))

	if !b.Verify {
		img, layout, err := b.readEntry(entry)
		if err == nil {
			if err := b.Refuse.Refuse(wasm.FeaturesNamed(img.WasmFeatures)); err != nil {
				return nil, nil, errors.Join(err, img.Close())
			}
			markUsed(entry, "")
			_ = b.leaveShortcut(entry, img.BuildID.String()) // A cache may be read-only.
			return img, layout, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			warn(err)
		}
	}
	img, layout, err := b.compile()
	if err != nil {
		return nil, nil, err
	}
	if err := writeEntry(entry, img, layout); err != nil {
		warn(err)
	} else if err := b.leaveShortcut(entry, img.BuildID.String()); err != nil {
		warn(err)
	}
	return img, layout, nil
}

func (b *builder) readEntry(entry string) (*image.Image, *debuginfo.Layout, error) {
	img, layout, err := openEntry(entry)
	if err == nil && img.BuildID != buildID(b.input(), img.Program.Code, b.source.info().Digest()) {
		return nil, nil, errors.Join(fmt.Errorf("%s is of another build", entry), img.Close())
	}
	return img, layout, err
}

func openEntry(entry string) (*image.Image, *debuginfo.Layout, error) {
	file, err := debuginfo.Open(entry + cachedLayoutSuffix)
	if err != nil {
		return nil, nil, err
	}
	img, err := image.Open(entry+cachedImageSuffix, image.OpenOptions{})
	if err != nil {
		return nil, nil, err
	}
	if img.BuildID != file.BuildID {
		return nil, nil, errors.Join(fmt.Errorf("%s is of another build", entry), img.Close())
	}
	return img, &file.Layout, nil
}

func writeEntry(entry string, img *image.Image, layout *debuginfo.Layout) error {
	encoded, err := layout.Encode()
	if err != nil {
		return err
	}
	return writeInCache(
		atomicfile.File{Path: entry + cachedLayoutSuffix, Data: encoded},
		atomicfile.File{Path: entry + cachedImageSuffix, Data: img.Bytes()},
	)
}

// writeInCache writes files that are in one folder.
func writeInCache(files ...atomicfile.File) error {
	dir := filepath.Dir(files[0].Path)
	// Whoever can write an entry can run code in this process.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	for i := range files {
		files[i].Private = info.Mode()&0o077 == 0 // as the folder is, whatever the umask
	}
	return atomicfile.Write(files...)
}
