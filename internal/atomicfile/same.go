package atomicfile

import "os"

// Same reports whether two paths lead to one file that exists, so that writing one would replace the other.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
