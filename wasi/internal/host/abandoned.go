package host

import (
	"io"
	"reflect"
	"sync"
)

// Nothing can end a Read or Write on a standard stream, so a guest that stops may abandon one. If
// each of the guests that share os.Stdin did, the goroutines would pile up. So while a stream has an
// abandoned call, later guests wait for that instead, which they can give up.

// streamKey is a reader or a writer of the host's.
type streamKey struct {
	reader io.Reader
	writer io.Writer
}

// backlog is the abandoned calls of one stream.
type backlog struct {
	calls   int
	cleared chan struct{}
}

var (
	backlogs     = make(map[streamKey]*backlog)
	backlogsLock sync.Mutex
)

// A turn is one guest's use of a stream that others may have too. A nil turn is for a stream that
// is its own.
type turn struct {
	key    streamKey
	closed chan struct{}
}

func newTurn(key streamKey) *turn {
	if !reflect.ValueOf(key).Comparable() {
		return nil
	}
	return &turn{key, make(chan struct{})}
}

// await waits until the stream has no abandoned call, or returns false if the turn is closed first.
func (t *turn) await() bool {
	if t == nil {
		return true
	}
	backlogsLock.Lock()
	b := backlogs[t.key]
	backlogsLock.Unlock()
	if b != nil {
		select {
		case <-b.cleared:
		case <-t.closed:
		}
	}
	select {
	case <-t.closed:
		return false
	default:
		return true
	}
}

// close abandons the task that uses the stream, if it is running.
func (t *turn) close(user *task) {
	if t == nil || !user.running.Load() {
		return
	}
	close(t.closed)
	backlogsLock.Lock()
	b := backlogs[t.key]
	if b == nil {
		b = &backlog{cleared: make(chan struct{})}
		backlogs[t.key] = b
	}
	b.calls++
	backlogsLock.Unlock()
	user.afterwards(func() {
		backlogsLock.Lock()
		defer backlogsLock.Unlock()
		b.calls--
		if b.calls == 0 {
			delete(backlogs, t.key)
			close(b.cleared)
		}
	})
}
