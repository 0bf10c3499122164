package bundle

import (
	"bytes"
	"debug/elf"
	"errors"

	"github.com/pithwasm/pith/internal/container"
	"github.com/pithwasm/pith/internal/image"
)

// The parts that a bundle has besides those of its image.
const (
	PartRunner image.PartName = "runner" // with its padding and signature
	PartFlags  image.PartName = "built-in flags"
)

// Parts divides what is not the image, in a file of that size.
func (b *Bundle) Parts(fileSize int) []image.Part {
	return []image.Part{{Name: PartRunner, Bytes: fileSize - len(b.Image) - int(b.FlagsSize)}, {Name: PartFlags, Bytes: int(b.FlagsSize)}}
}

// IsCompiled reports whether a file starts as an image or a bundle does, and so is no module.
func IsCompiled(file []byte) bool {
	return bytes.HasPrefix(file, []byte(elf.ELFMAG[:1])) || isExecutable(file)
}

// LoadImage returns the image that a file is, or the bundle that it is and the image in that.
func LoadImage(file []byte) (img *image.Image, b *Bundle, err error) {
	if container.Identify(file) == 0 { // An image's data may hold anything, even a bundle.
		if b, err = Read(file); err != nil {
			return nil, nil, err
		}
		if b != nil {
			file = b.Image
		} else if _, isRunner := FindRunner(file); isRunner {
			return nil, nil, errors.New("it is a runner with no image in it: pith bundle adds one")
		}
	}
	img, err = image.Load(file, image.OpenOptions{})
	return img, b, err
}
