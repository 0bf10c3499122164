//go:build !amd64

package sys

// ShortRuns copies as many of the next runs as this processor has a faster way for, which is none.
func (*Scattering) ShortRuns([]byte) {}
