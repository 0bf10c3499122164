package bundle

import (
	"errors"
	"io"
	"os"
	"unsafe"

	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/sys"
)

const noNumber = "\x00\x00\x00\x00\x00\x00\x00\x00"

const slotStart = slotMagic + noNumber + noNumber + noNumber + noNumber + build.Version + "\x00" + sys.BuiltFor + "\x00"

// The slots are variables, so that their bytes are read and not assumed. A program has only the one that it asks for.
var moduleSlot, componentSlot = slotStart + "\x00", slotStart + ComponentRunner + "\x00"

// Own returns what has been added to this executable. There is no image if it is a plain runner.
func Own() (Contents, error) { return own(moduleSlot) }

// OwnForComponents is Own for a runner that can run those.
func OwnForComponents() (Contents, error) { return own(componentSlot) }

func own(slot string) (Contents, error) {
	p := readPlace([]byte(slot[len(slotMagic):][:placeSize]))
	switch {
	case p == place{}:
		return Contents{}, nil
	case p.distance == 0:
		return p.read()
	}
	// The distance holds wherever the system has put the executable.
	mapped, whole := sys.Segment(sys.AddressOf(unsafe.StringData(slot))+p.distance, p.imageSize+p.flagsSize)
	if !whole {
		return Contents{}, errDamaged
	}
	return p.split(mapped)
}

func (p place) read() (Contents, error) {
	path, err := os.Executable()
	if err != nil {
		return Contents{}, err
	}
	f, err := os.Open(path)
	if err != nil {
		return Contents{}, err
	}
	defer f.Close()
	b := make([]byte, p.imageSize+p.flagsSize)
	if _, err := f.ReadAt(b, int64(p.offset)); errors.Is(err, io.EOF) {
		return Contents{}, errDamaged
	} else if err != nil {
		return Contents{}, err
	}
	return p.split(b)
}
