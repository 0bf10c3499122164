package launch

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pithwasm/pith"
	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/image"
)

// Trust says which files may run.
type Trust struct {
	// AllowPrecompiled lets a file be an image whatever it is called.
	AllowPrecompiled bool
	// SHA256, if set, is the digest that the file must have.
	SHA256 Digest
}

// AddFlags lets flags set t.
func (t *Trust) AddFlags(flags FlagSet) {
	flags.BoolVar(&t.AllowPrecompiled, "allow-precompiled", false, "let FILE be an image, which is trusted native code, though its name does not end in .pith")
	flags.Var(&t.SHA256, "sha256", "refuse FILE unless its bytes have that `DIGEST`, as sha256sum prints it")
}

// Digest is the value of --sha256. An empty one is refused, since that is what a script's failed lookup gives.
type Digest string

// Set implements Value.
func (d *Digest) Set(text string) error {
	*d = Digest(text)
	_, err := image.ParseDigest(text)
	return err
}

func (d *Digest) String() string { return string(*d) }

// Type implements Value.
func (*Digest) Type() string { return "DIGEST" }

// Open opens the file at path if it is an image, and otherwise returns its contents.
func (t *Trust) Open(path string) (img *pith.Image, contents []byte, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer f.Close()
	// An image is mapped. A pipe cannot be read at an offset, and so is read below.
	var start [container.PreambleSize]byte
	if _, err := f.ReadAt(start[:], 0); err == nil && IsELF(start[:]) {
		if err := t.trustImage(path, start[:]); err != nil {
			return nil, nil, err
		}
		img, err = pith.Open(path, &pith.OpenOptions{SHA256: string(t.SHA256)})
		return img, nil, err
	}
	if contents, err = t.read(path, f); err != nil || !IsELF(contents) {
		return nil, contents, err
	}
	if img, err = pith.Load(contents, nil); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return img, nil, nil
}

// Read returns the contents of the file at path, if they may run.
func (t *Trust) Read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return t.read(path, f)
}

func (t *Trust) read(path string, f *os.File) ([]byte, error) {
	var b bytes.Buffer
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		b.Grow(int(info.Size()) + bytes.MinRead)
	}
	if _, err := b.ReadFrom(f); err != nil {
		return nil, err
	}
	if err := image.CheckDigest(b.Bytes(), string(t.SHA256)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if IsELF(b.Bytes()) {
		return b.Bytes(), t.trustImage(path, b.Bytes())
	}
	return b.Bytes(), nil
}

// IsELF reports whether a file that has that start is to be taken for an image, and not for a module.
func IsELF(start []byte) bool { return bytes.HasPrefix(start, []byte("\x7fELF")) }

// trustImage decides whether the ELF file that has that start may run. Its contents must not, or whoever
// supplies a module could leave the sandbox.
func (t *Trust) trustImage(path string, start []byte) error {
	switch kind := container.Identify(start); {
	case t.AllowPrecompiled || filepath.Ext(path) == ".pith":
		return nil
	case kind == container.DebugFile:
		return fmt.Errorf("%s: this is a debug file, not a WebAssembly module or an image", path)
	case kind != container.Image:
		return fmt.Errorf("%s: this is an ELF file, not a WebAssembly module or an image", path)
	}
	return fmt.Errorf("%s: this is an image, not a WebAssembly module, and its native code can do anything: "+
		"if you trust it, give it a name that ends in .pith, or use --allow-precompiled", path)
}
