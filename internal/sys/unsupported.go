//go:build !(linux && amd64)

package sys

import (
	"errors"
	"math"
	"os"
)

// Supported says whether code can run on this system. Here no region can be had, so the functions
// that work on one are never reached.
const Supported = false

// A File is an open file that can be mapped.
type File int

// NewSealedFile returns a file in RAM that holds contents and cannot be changed.
func NewSealedFile([]byte) (File, error) { return 0, errors.ErrUnsupported }

// MapWhole maps a regular file.
func MapWhole(*os.File, bool) (*MappedFile, error) { return nil, errors.ErrUnsupported }

// Close closes a sealed file.
func (File) Close() {}

func capacity() Usage                            { return Usage{math.MaxUint64, math.MaxUint64} }
func census() (Usage, error)                     { return Usage{}, errors.ErrUnsupported }
func mapNothing(uint64, uint64) (uint64, error)  { return 0, errors.ErrUnsupported }
func mapFile(uint64, uint64, File, Access) error { panic(errors.ErrUnsupported) }
func unmap(uint64, uint64)                       { panic(errors.ErrUnsupported) }
func protect(uint64, uint64, Access) error       { panic(errors.ErrUnsupported) }
func discard(uint64, uint64) error               { panic(errors.ErrUnsupported) }
func adviseHuge(uint64, uint64, bool)            { panic(errors.ErrUnsupported) }
func resident(uint64, []byte) error              { panic(errors.ErrUnsupported) }
func populate(uint64, uint64)                    { panic(errors.ErrUnsupported) }
func (*Region) moveStart(uint64, uint64) error   { panic(errors.ErrUnsupported) }
func (*MappedFile) yieldToWriter()               { panic(errors.ErrUnsupported) }
func (*MappedFile) endLease()                    { panic(errors.ErrUnsupported) }
func makeHuge(uint64)                            { panic(errors.ErrUnsupported) }
