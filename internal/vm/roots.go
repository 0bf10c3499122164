package vm

import (
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/vm/heap"
)

// heapError makes a limit that the heap or a fiber has met a trap in a guest, and leaves it a limit
// to the host.
func heapError(err error) error {
	if errors.Is(err, limit.Err) {
		return fmt.Errorf("%w: %w", exec.TrapError(abi.TrapOutOfMemory), err)
	}
	return err
}

// roots lists the places outside the heap and the stack that can hold an abi.Ref.
type roots struct {
	cells    []*uint64   // globals, and the copies that instances have of immutable ones
	lists    []*[]uint64 // tables and passive element segments
	noFrames bool        // the current call, if there is one, has no guest waiting for Go
}

// Stress makes the store's heap collect at every allocation, and its fibers move at every call. It must precede any use of the store.
func (s *Store) Stress() {
	s.stress = true
}

// needHeap creates the heap at its first use.
func (s *Store) needHeap() (err error) {
	if s.heap == nil {
		s.heap, err = heap.New(heap.Options{
			Limit: s.limits.HeapBytes, Quota: &s.space, Guarded: s.hasGuardedCode, Moved: s.publishHeap,
			Stress: s.stress, Roots: s.visitRoots, Pause: s.thread.Pause,
		})
		if err != nil {
			return err
		}
	}
	s.heap.Settle()
	s.followAllocationProfiler()
	return nil
}

func (s *Store) publishHeap() {
	s.thread.ForgetThrows()
	for _, slot := range s.heapSlots {
		*slot = s.heap.Base()
	}
}

// make allocates without collecting.
func (s *Store) make(t *heap.Type, length uint32) (abi.Ref, error) {
	if err := s.needHeap(); err != nil {
		return 0, err
	}
	ref, err := s.heap.Make(t.ID, length)
	return ref, heapError(err)
}

// Poll collects if what the host has allocated makes that worthwhile. The host's allocations never
// collect, so it polls before a run of them, when it holds references only as Objects.
func (s *Store) Poll() {
	_ = s.poll() // A full heap must not keep the host from calling a guest that would empty it.
}

// poll is Poll, and says if the heap is then over its limit.
func (s *Store) poll() error {
	if s.heap == nil || !s.heap.Due() || s.thread.Spent() != nil {
		return nil
	}
	return heapError(s.collectForHost((*heap.Heap).Poll))
}

// Collect frees all that is unreachable. It takes the lock itself.
func (s *Store) Collect() error { return s.lockAndCollect((*heap.Heap).Collect) }

// Census is Collect as far as the allocation profiler can tell.
func (s *Store) Census() error { return s.lockAndCollect((*heap.Heap).Census) }

func (s *Store) lockAndCollect(collect func(*heap.Heap) error) error {
	if err := s.Lock(); err != nil {
		return err
	}
	defer s.Unlock()
	if s.thread.Spent() != nil {
		return exec.ErrSpent
	}
	if s.heap == nil {
		return nil
	}
	return s.collectForHost(collect)
}

func (s *Store) collectForHost(collect func(*heap.Heap) error) (err error) {
	s.thread.WithStack(func(inHost bool) {
		s.roots.noFrames = !inHost
		err = collect(s.heap)
		s.roots.noFrames = false
	})
	return err
}

func (s *Store) visitRoots(v *heap.Visitor) {
	for _, cell := range s.roots.cells {
		v.Slot(cell)
	}
	for _, list := range s.roots.lists {
		v.Slots(*list)
	}
	t := &s.thread
	v.Ref(&t.Thrown)
	if fibers := t.Fibers(); fibers != nil {
		v.Ref(&fibers.Throwing)
	}
	for frames := range t.OuterFrames() {
		t.Walker.VisitRoots(frames, v.Ref)
	}
	if !s.roots.noFrames {
		t.Walker.VisitRoots(t.Frames(), v.Ref)
	}
}
