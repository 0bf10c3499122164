package sys

import "golang.org/x/sys/cpu"

// CanScatter reports whether this processor has what ShortRuns needs.
func CanScatter() bool { return cpu.X86.HasAVX512BW && cpu.X86.HasBMI2 }

// ShortRuns copies the next runs. It stops before one that has a number of more than two bytes, or that is near
// the end of anything, and so always before the last.
//
// Choosing how to copy a few bytes takes longer than copying them, and a move under a mask needs no choice.
func (s *Scattering) ShortRuns(to []byte) {
	runs, packed := scatter(s, to)
	s.Runs, s.Packed = s.Runs[runs:], s.Packed[packed:]
}

// scatter moves At on, and returns how many bytes of the lists it has used.
//
//go:noescape
func scatter(s *Scattering, to []byte) (runs, packed int)
