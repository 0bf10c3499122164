package exec

import (
	"sync"
	"testing"
	"time"

	"github.com/pithwasm/pith/internal/sys"
)

// A freeSignal is an Owner that can only be freed, and only once.
type freeSignal struct {
	Owner
	freed chan struct{}
}

func (o freeSignal) Free() { close(o.freed) }

func newThread(t *testing.T) (_ *Thread, freed <-chan struct{}) {
	if !sys.Supported {
		t.Skip("no thread can be locked here")
	}
	owner, thread := freeSignal{freed: make(chan struct{})}, new(Thread)
	thread.Init(Options{Owner: owner})
	return thread, owner.freed
}

func TestAThreadThatIsClosedAmidCallsIsFreedOnceAndNotInOne(t *testing.T) {
	for range 2000 {
		thread, freed := newThread(t)
		var callers sync.WaitGroup
		for range 2 {
			callers.Go(func() {
				for range 200 {
					if thread.Lock() != nil {
						continue
					}
					if thread.m == nil {
						t.Error("it was freed while it was held")
					}
					thread.Unlock()
				}
			})
		}
		callers.Go(thread.Close)
		callers.Wait()
		<-freed
	}
}

func TestAThreadIsFreedThoughItsHolderMissesTheClose(t *testing.T) {
	thread, freed := newThread(t)
	// Its holder releases it all but at once, which a pause of this process could spoil.
	for range 100 {
		if err := thread.Lock(); err != nil {
			t.Fatal(err)
		}
		thread.Close()
		if !thread.release() {
			t.Fatal("release has not seen the earlier Close")
		}
		if !releaseMayMissClose {
			thread.freeIfIdle()
		}
		select {
		case <-freed:
			return
		case <-time.After(100 * time.Millisecond):
			thread, freed = newThread(t)
		}
	}
	t.Error("it is never freed")
}
