package sys

import "runtime"

// BuiltFor is the system and the processor that Go built this program for.
const BuiltFor = runtime.GOOS + "/" + runtime.GOARCH

// Host names this system and its processor as a target is named.
func Host() string {
	if runtime.GOOS == "android" { // which Go builds from the files for Linux
		return "linux/" + runtime.GOARCH
	}
	return BuiltFor
}
