//go:build !(linux && (amd64 || arm64))

package sys

import (
	"math"
	"os"
	"time"

	"github.com/pithwasm/pith/internal/abi"
)

// Supported says whether code can run on this system. Here no region can be had, so the functions
// that work on one are never reached.
const Supported = false

// HandleSignals installs the signal handler.
func HandleSignals(Landing) error { return ErrCannotRun }

// Fault returns how the guest's instruction has failed.
func (*Interruption) Fault() abi.Fault { return abi.NoFault }

// CurrentThread returns the ID of the calling thread.
func CurrentThread() ThreadID { return 0 }

// CurrentThreadRoutine returns the address of CurrentThread for assembly code.
func CurrentThreadRoutine() uintptr { return 0 }

// Interrupt stops the guest that is running on the thread.
func (ThreadID) Interrupt() {}

// A Timer interrupts one thread at intervals of its CPU time.
type Timer struct{}

// NewTimer starts a timer on the calling thread.
func NewTimer(time.Duration, *Ticker) (Timer, error) { return Timer{}, ErrCannotRun }

// Stop ends the timer.
func (Timer) Stop() {}

// PathOf returns a path that leads to an open file.
func PathOf(f *os.File) string { return f.Name() }

// A File is an open file that can be mapped.
type File int

// NewSealedFile returns a file in RAM that holds contents and cannot be changed.
func NewSealedFile([]byte) (File, error) { return 0, ErrCannotRun }

// MapWhole maps a regular file.
func MapWhole(*os.File, bool) (*MappedFile, error) { return nil, ErrCannotRun }

// Close closes a sealed file.
func (File) Close() {}

func lacks(string) []string                      { return nil }
func systemHasGuards() error                     { return ErrCannotRun }
func findExtent() uint64                         { return math.MaxUint64 }
func syncCode(uint64, uint64)                    { panic(ErrCannotRun) }
func capacity() Usage                            { return Usage{math.MaxUint64, math.MaxUint64} }
func census() (Usage, error)                     { return Usage{}, ErrCannotRun }
func mapNothing(uint64, uint64) (uint64, error)  { return 0, ErrCannotRun }
func mapFile(uint64, uint64, File, Access) error { panic(ErrCannotRun) }
func unmap(uint64, uint64)                       { panic(ErrCannotRun) }
func protect(uint64, uint64, Access) error       { panic(ErrCannotRun) }
func discard(uint64, uint64) error               { panic(ErrCannotRun) }
func adviseHuge(uint64, uint64, bool)            { panic(ErrCannotRun) }
func resident(uint64, []byte) error              { panic(ErrCannotRun) }
func populate(uint64, uint64)                    { panic(ErrCannotRun) }
func (*Region) moveStart(uint64, uint64) error   { panic(ErrCannotRun) }
func (*MappedFile) yieldToWriter()               { panic(ErrCannotRun) }
func (*MappedFile) endLease()                    { panic(ErrCannotRun) }
func makeHuge(uint64)                            { panic(ErrCannotRun) }
