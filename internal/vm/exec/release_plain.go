//go:build amd64 && !race

package exec

import "unsafe"

// releaseMayMissClose says that release has no fence. One would be a quarter of a short call.
const releaseMayMissClose = true

// release clears held, and reports whether the lock is closed. On x86-64 no earlier access can pass a plain store. The
// load can, though, so a Close at that very moment may still find the lock held, and yet go unnoticed here.
func (l *lock) release() (isClosed bool) {
	bytes := (*[2]uint8)(unsafe.Pointer(&l.state))
	bytes[0] = 0
	return bytes[1]&(closed>>8) != 0
}
