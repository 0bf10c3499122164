package sys

import (
	"runtime"
	"strings"
)

// FoldName gives one spelling to the names that this system usually takes for one file.
func FoldName(name string) string {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return strings.ToLower(name)
	}
	return name
}
