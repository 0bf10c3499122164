//go:build !ios

package sys

// No page counts as memory before it is written. An address without MAP_FIXED is where the search for room
// starts, so it is the result if it is free, and no error says otherwise.
const (
	mapLazily = 0
	mapIfFree = 0
)

func isNotFree(error) bool { return false }
