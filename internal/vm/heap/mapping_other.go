//go:build !(linux && amd64)

package heap

import (
	"errors"
	"unsafe"
)

// No code runs here, so there are no heaps. Types are still compared, in an area that Go holds.
const typeAreaSize = 1 << 24

var typeAreaWords []uint64

func mapTypeArea() (address, error) {
	typeAreaWords = make([]uint64, typeAreaSize/8)
	return address(unsafe.Pointer(&typeAreaWords[0])), nil
}

func mapSpace(uint64, uint64) (address, error) { return 0, errors.ErrUnsupported }

func (address) forbid(uint64, uint64) error    { panic(errors.ErrUnsupported) }
func (address) unmap(uint64)                   { panic(errors.ErrUnsupported) }
func (address) discard(uint32, uint32)         { panic(errors.ErrUnsupported) }
func (address) adviseHugePages(uint32, uint32) { panic(errors.ErrUnsupported) }
