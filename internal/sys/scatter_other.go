//go:build !amd64

package sys

// CanScatter reports whether this processor has what ShortRuns needs.
func CanScatter() bool { return false }

// ShortRuns copies none of the next runs.
func (*Scattering) ShortRuns([]byte) {}
