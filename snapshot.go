package pith

import (
	"github.com/pithwasm/pith/internal/build"
	"github.com/pithwasm/pith/internal/image"
)

// Snapshot returns an image whose instances start as inst is now: with its memories, tables and globals, the
// objects that those lead to, and without the segments that it has dropped. They get imports, limits, fuel and
// [WithState] values of their own. The image must be closed, and does not depend on inst or on inst's image.
//
// Instantiating it runs no start function, and it does not export _initialize, so call that first. It has the
// build ID, the traces and the debug file of inst's image.
//
// No call may be in progress in the store, or the error matches [ErrBusy]. State that cannot be kept, such as an
// imported memory, a Go value, a live fiber or a file that a WASI guest has open, gives an error that names it, and
// matches [errors.ErrUnsupported]. Either way, inst is left as it was.
func (inst *Instance) Snapshot() (snapshot *Image, err error) {
	module := inst.vm().Module()
	err = inst.vm().Capture(func(state *image.State) error {
		out, err := module.Origin.(*build.Output).WithState(state)
		if err == nil {
			snapshot = imageOf(out, module.Symbolizer())
		}
		return err
	})
	return snapshot, err
}

// Unwrap lets a snapshot ask package wasi for its part.
func (s stateOf[T]) Unwrap() any { return s.value }
