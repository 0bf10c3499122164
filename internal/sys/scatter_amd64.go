package sys

import "golang.org/x/sys/cpu"

// ShortRuns copies as many of the next runs as this processor has a faster way for. It stops before one that has a number of
// more than two bytes, or that is near the end of anything, and so always before the last.
//
// Choosing how to copy a few bytes takes longer than copying them, and a move under a mask needs no choice.
func (s *Scattering) ShortRuns(to []byte) {
	if cpu.X86.HasAVX512BW && cpu.X86.HasBMI2 {
		runs, packed := scatter(s, to)
		s.Runs, s.Packed = s.Runs[runs:], s.Packed[packed:]
	}
}

// scatter moves At on, and returns how many bytes of the lists it has used.
//
//go:noescape
func scatter(s *Scattering, to []byte) (runs, packed int)
