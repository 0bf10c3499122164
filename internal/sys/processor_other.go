//go:build !amd64 && !arm64

package sys

func lacks(string) []string { return nil }

// CurrentThreadRoutine is for assembly code, of which there is none.
func CurrentThreadRoutine() uintptr { return 0 }
