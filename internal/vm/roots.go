package vm

import (
	"errors"
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/frametable"
	"github.com/pithwasm/pith/internal/limit"
	"github.com/pithwasm/pith/internal/vm/heap"
)

// heapError makes a limit that the heap or a fiber has met a trap in a guest, and leaves it a limit
// to the host.
func heapError(err error) error {
	if errors.Is(err, limit.Err) {
		return fmt.Errorf("%w: %w", trapError(abi.TrapOutOfMemory), err)
	}
	return err
}

// roots lists the places outside the heap and the stack that can hold an abi.Ref.
type roots struct {
	cells    []*uint64   // globals, and the copies that instances have of immutable ones
	lists    []*[]uint64 // tables and passive element segments
	thrown   abi.Ref     // the exception that is on its way to a landing pad
	noFrames bool        // the current call, if there is one, has no guest waiting for Go
}

// Stress makes the store's heap collect at every allocation, and its fibers move at every call. It must precede any use of the store.
func (s *Store) Stress() {
	s.stress = true
}

// needHeap creates the heap at its first use.
func (s *Store) needHeap() (err error) {
	if s.heap == nil {
		if err := s.checkSpace(heap.Usage); err != nil {
			return fmt.Errorf("cannot make a heap: %w", err)
		}
		s.heap, err = heap.New(heap.Options{Limit: s.limits.HeapBytes, Stress: s.stress, Roots: s.visitRoots, Pause: s.pause})
		if err != nil {
			return err
		}
		s.space = s.space.Plus(heap.Usage)
	}
	s.heap.Settle()
	s.followAllocationProfiler()
	return nil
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
	if s.heap == nil || !s.heap.Due() || s.spent != nil {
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
	if s.spent != nil {
		return ErrSpent
	}
	if s.heap == nil {
		return nil
	}
	return s.collectForHost(collect)
}

func (s *Store) collectForHost(collect func(*heap.Heap) error) error {
	inHost := s.loan.recall()
	s.roots.noFrames = !inHost
	err := collect(s.heap)
	if s.roots.noFrames = false; inHost {
		s.loan.offer()
	}
	return err
}

func (s *Store) visitRoots(v *heap.Visitor) {
	for _, cell := range s.roots.cells {
		v.Slot(cell)
	}
	for _, list := range s.roots.lists {
		v.Slots(*list)
	}
	v.Ref(&s.roots.thrown)
	if s.fibers != nil {
		v.Ref(&s.fibers.throwing)
	}
	for i := range s.outer {
		s.visitFrames(v, &s.outer[i].guest)
	}
	if !s.roots.noFrames {
		s.visitFrames(v, &s.m.guest)
	}
}

// visitFrames visits the frames of a call that is in a host function or a service.
func (s *Store) visitFrames(v *heap.Visitor, g *guestState) {
	s.visitChain(v, *at[uint64](g.sp), g.fp, g.link)
}

// visitChain visits the frames from the one at fp, to which pc returns, up to the one at end.
func (s *Store) visitChain(v *heap.Visitor, pc, fp, end uint64) {
	for fp != end {
		for _, distance := range s.safepoint(pc).roots {
			v.Ref(at[abi.Ref](fp - uint64(distance)))
		}
		record := at[frameRecord](fp)
		pc, fp = record.returnAddress, record.fp
	}
}

// A safepoint is a frametable.Safepoint that has been looked up, with addresses for offsets.
type safepoint struct {
	returnAddress, pad uint64
	roots              []uint32
}

// safepointCache is direct-mapped. Stacks repeat few calls, and a store never loses a module.
type safepointCache [1 << safepointCacheBits]safepoint

const safepointCacheBits = 8

// safepoint looks up a call. The result is valid until the next lookup.
func (s *Store) safepoint(returnAddress uint64) *safepoint {
	if s.safepoints == nil {
		s.safepoints = new(safepointCache)
	}
	const goldenRatio = 0x9e3779b97f4a7c15
	p := &s.safepoints[returnAddress*goldenRatio>>(64-safepointCacheBits)]
	if p.returnAddress == returnAddress {
		return p
	}
	*p = safepoint{returnAddress: returnAddress, roots: p.roots[:0]}
	if module, offset := s.locate(returnAddress - 1); module != nil {
		table := frametable.Safepoints(module.program.Safepoints)
		pad, roots := table.Find(offset + 1)
		if p.roots = table.AppendRoots(p.roots, roots); pad != 0 {
			p.pad = module.codeAddress + uint64(pad)
		}
	}
	return p
}
