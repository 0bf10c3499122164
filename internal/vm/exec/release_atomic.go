//go:build !amd64 || race

package exec

const releaseMayMissClose = false

// release clears held, and reports whether the lock is closed.
func (l *lock) release() (isClosed bool) { return l.state.And(^uint32(held))&closed != 0 }
