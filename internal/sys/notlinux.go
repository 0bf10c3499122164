//go:build !(linux && (amd64 || arm64))

package sys

import (
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/pithwasm/pith/internal/abi"
)

// This file stands in for what only Linux has. Guarded code needs the signals and the timers, and the rest
// only saves time or memory.

var errNotLinux = fmt.Errorf("%w: this needs Linux", errors.ErrUnsupported)

// OnLinux reports whether to use what only Linux has.
func OnLinux() bool { return false }

// HandleSignals installs the signal handler.
func HandleSignals(Landing) error { return errNotLinux }

// Fault returns how the guest's instruction has failed.
func (*Interruption) Fault() abi.Fault { return abi.NoFault }

// CurrentThread returns the ID of the calling thread.
func CurrentThread() ThreadID { return 0 }

// Interrupt stops the guest that is running on the thread.
func (ThreadID) Interrupt() {}

// A Timer interrupts one thread at intervals of its CPU time.
type Timer struct{}

// NewTimer starts a timer on the calling thread.
func NewTimer(time.Duration, *Ticker) (Timer, error) { return Timer{}, errNotLinux }

// Stop ends the timer.
func (Timer) Stop() {}

// Open opens a file to read.
func Open(path string) (*os.File, error) { return os.Open(path) }

// PathOf returns a path that leads to an open file.
func PathOf(f *os.File) string { return f.Name() }

// A File is an open file that can be mapped.
type File int

// NewSealedFile returns a file in RAM that holds contents and cannot be changed. They are zeros outside the
// ranges, and those take no room until they are mapped and touched.
func NewSealedFile([]byte, []Range) (File, error) { return 0, errNotLinux }

// MapWhole maps a regular file.
func MapWhole(*os.File) (*MappedFile, error) { return nil, errNotLinux }

// Written appends the ranges in which a part of the region may differ from what Discard would leave.
func (*Region) Written([]Range, uint64, uint64, uint64) ([]Range, bool) { return nil, false }

// Close closes a sealed file.
func (File) Close() {}

// findExtent returns what macOS, Windows and FreeBSD all give at least.
func findExtent() uint64 { return 1 << 47 }

func systemHasGuards() error                     { return errors.New("which runs only on Linux") }
func mappingLimit() uint64                       { return math.MaxInt64 }
func census() (Usage, error)                     { return Usage{}, errNotLinux }
func mapFile(uint64, uint64, File, Access) error { return errNotLinux }
func resident(uint64, []byte) error              { return errNotLinux }
func (*Region) moveStart(uint64, uint64) error   { return errNotLinux }
func adviseHuge(uint64, uint64, bool)            {}
func makeHuge(uint64)                            {}
func populate(uint64, uint64)                    {}
func (*MappedFile) yieldToWriter()               {}
func (*MappedFile) endLease()                    {}
