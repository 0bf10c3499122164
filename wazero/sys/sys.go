// Package sys has the types for what a guest sees of the system: clocks, files' details, and exiting.
package sys

import (
	"context"
	"fmt"
)

// ClockResolution is the step of a clock, in nanoseconds.
type ClockResolution uint32

// Walltime tells the time since 1970.
type Walltime func() (sec int64, nsec int32)

// Nanotime tells the nanoseconds since any start.
type Nanotime func() int64

// Nanosleep waits for that many nanoseconds.
type Nanosleep func(ns int64)

// Osyield lets others run.
type Osyield func()

// The codes with which a module is closed because a context has ended.
const (
	ExitCodeContextCanceled  uint32 = 0xffffffff
	ExitCodeDeadlineExceeded uint32 = 0xefffffff
)

// An ExitError is what a call returns once its module has been closed, as it is when the guest exits.
type ExitError struct{ code uint32 }

// NewExitError returns the error for a code.
func NewExitError(exitCode uint32) *ExitError { return &ExitError{exitCode} }

// ExitCode is zero for success.
func (e *ExitError) ExitCode() uint32 { return e.code }

func (e *ExitError) Error() string {
	if cause := e.contextError(); cause != nil {
		return "module closed with " + cause.Error()
	}
	return fmt.Sprintf("module closed with exit_code(%d)", e.code)
}

// Is matches an ExitError with the same code, and the context's error that a code stands for.
func (e *ExitError) Is(err error) bool {
	if other, ok := err.(*ExitError); ok {
		return other.code == e.code
	}
	return err != nil && err == e.contextError()
}

func (e *ExitError) contextError() error {
	switch e.code {
	case ExitCodeContextCanceled:
		return context.Canceled
	case ExitCodeDeadlineExceeded:
		return context.DeadlineExceeded
	}
	return nil
}
