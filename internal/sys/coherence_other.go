//go:build !amd64 && !arm64

package sys

func syncCode(uint64, uint64) { panic(ErrCannotRun) }
