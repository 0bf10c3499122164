// Package bundle makes and reads bundles. A bundle is a runner, the executable of cmd/pith-run or cmd/pith-run-component,
// with an image and flags added:
//
//	the runner, whose slot says where the rest is
//	zeros, up to a page of the target
//	the image, unchanged
//	the flags, each ended by a zero byte
//	on macOS, zeros up to 16 bytes, and a new signature if the runner had one
//
// The slot is a string in the runner's data: slotMagic, the four numbers of a place, and then the runner's version,
// its target and, unless it is pith-run, its name, each ended by a zero byte. In a runner that is no bundle the numbers are zero.
// So a runner knows what it is without opening a file, and tools may add to a bundle's end, as Windows's signing does.
package bundle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
)

const (
	slotMagic = "\xf0Pith runner 1\x00\xf0"
	placeSize = 4 * 8
)

// The names of the runners.
const (
	ModuleRunner    = "pith-run"
	ComponentRunner = "pith-run-component"
)

var le = binary.LittleEndian

// A place says where in a bundle the image is.
type place struct {
	offset, imageSize, flagsSize uint64
	// distance is from the slot's address to the image's, if the system maps that. Otherwise it is zero.
	distance uint64
}

func readPlace(b []byte) place {
	return place{le.Uint64(b), le.Uint64(b[8:]), le.Uint64(b[16:]), le.Uint64(b[24:])}
}

func (p place) write(b []byte) {
	for i, n := range [...]uint64{p.offset, p.imageSize, p.flagsSize, p.distance} {
		le.PutUint64(b[8*i:], n)
	}
}

// Contents are what a bundle adds to a runner.
type Contents struct {
	Image []byte
	// Flags are arguments for pith-run, each of the form --name=value.
	Flags []string
}

// split takes the bytes from the image to the end of the flags.
func (p place) split(b []byte) (Contents, error) {
	flags := strings.Split(string(b[p.imageSize:]), "\x00")
	// The rest of a page that a file ends in reads as zeros.
	for _, flag := range flags[:len(flags)-1] {
		if !strings.HasPrefix(flag, "--") {
			return Contents{}, errDamaged
		}
	}
	if flags[len(flags)-1] != "" {
		return Contents{}, errDamaged
	}
	return Contents{b[:p.imageSize:p.imageSize], flags[:len(flags)-1]}, nil
}

var errDamaged = errors.New("the bundle is damaged: it is cut off, or a tool such as strip has rewritten it")

// A Runner describes the runner in a file.
type Runner struct {
	// Name is ModuleRunner or ComponentRunner.
	Name    string
	Version string
	// Target is Go's names for its system and processor.
	Target string

	// slot is the offset of the slot.
	slot  uint64
	place place
}

// FindRunner returns the runner that a file is, or that starts it if it is a bundle.
func FindRunner(file []byte) (r Runner, ok bool) {
	before, rest, _ := bytes.Cut(file, []byte(slotMagic))
	if len(rest) < placeSize {
		return r, false
	}
	r.slot, r.place = uint64(len(before)), readPlace(rest)
	// The command has slotMagic too, but other data after it.
	const longest = 80
	names := strings.Split(string(rest[placeSize:min(len(rest), placeSize+longest)]), "\x00")
	if len(names) < 3 || !strings.Contains(names[0], ".") || strings.Count(names[1], "/") != 1 {
		return r, false
	}
	r.Name, r.Version, r.Target = ModuleRunner, names[0], names[1]
	if names[2] == ComponentRunner {
		r.Name = ComponentRunner
	}
	return r, true
}

// IsBundle reports whether the runner has been given an image.
func (r Runner) IsBundle() bool { return r.place != place{} }

// A Bundle is a file that has been read.
type Bundle struct {
	Runner Runner
	Contents
	// ImageOffset is where the image starts in the file, and FlagsSize is how many bytes of flags follow it. All other
	// bytes are the runner's, with its padding and signature.
	ImageOffset, FlagsSize uint64
}

// Read returns the bundle that a file is, or nil if it is none. Its image points into the file.
func Read(file []byte) (*Bundle, error) {
	r, ok := FindRunner(file)
	if !ok || !r.IsBundle() || !isExecutable(file) {
		return nil, nil
	}
	p, size := r.place, uint64(len(file))
	if p.offset > size || p.imageSize > size-p.offset || p.flagsSize > size-p.offset-p.imageSize {
		return nil, errDamaged
	}
	contents, err := p.split(file[p.offset:][:p.imageSize+p.flagsSize])
	if err != nil {
		return nil, err
	}
	return &Bundle{r, contents, p.offset, p.flagsSize}, nil
}
