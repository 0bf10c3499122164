package sys

import "runtime"

// Host names this system and its processor as a target is named.
func Host() string {
	if runtime.GOOS == "android" { // which Go builds from the files for Linux
		return "linux/" + runtime.GOARCH
	}
	return runtime.GOOS + "/" + runtime.GOARCH
}
