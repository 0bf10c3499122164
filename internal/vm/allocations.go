package vm

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/sys"
	"github.com/pithwasm/pith/internal/vm/callstack"
	"github.com/pithwasm/pith/internal/vm/exec"
	"github.com/pithwasm/pith/internal/vm/heap"
	"github.com/pithwasm/pith/internal/wasm"
)

// An Allocation is a sampled object, or the growth of a memory.
type Allocation struct {
	// Stack is nil if the host made the object, or a constant expression did. It must not be kept.
	Stack  *callstack.Segment
	Thread exec.ID
	// Module is that of the code that made the object, if Stack is not nil.
	Module *Module
	// Type is nil for a memory.
	Type *heap.Type
	Size uint64
	// Weight is the number of such allocations that this one stands for.
	Weight float64
}

// AllocationProfiler samples what all stores in the process allocate. A store notices that one has
// started or stopped when it next enters the runtime to allocate.
type AllocationProfiler struct {
	rate uint64

	mu sync.Mutex
	// record is nil once the profiler has stopped.
	record func(Allocation) (freed func())
}

var allocationProfiler atomic.Pointer[AllocationProfiler]

// StartAllocationProfiler starts the process's one allocation profiler, which samples one byte in
// every rate on average. It calls record on the guests' goroutines, and later what that returns,
// when the allocation has been freed; but never two of them at once.
func StartAllocationProfiler(rate uint64, record func(Allocation) (freed func())) (*AllocationProfiler, error) {
	if !sys.Supported {
		return nil, sys.ErrCannotRun
	}
	p := &AllocationProfiler{rate: rate, record: record}
	if !allocationProfiler.CompareAndSwap(nil, p) {
		return nil, errors.New("the guests' allocations are being profiled already")
	}
	return p, nil
}

// Stop ends the calls to record and to what it has returned.
func (p *AllocationProfiler) Stop() {
	allocationProfiler.CompareAndSwap(p, nil)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.record = nil
}

func (p *AllocationProfiler) add(a Allocation) func() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.record == nil {
		return func() {}
	}
	freed := p.record(a)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.record != nil {
			freed()
		}
	}
}

// allocations is a store's part in allocation profiles.
type allocations struct {
	profiler *AllocationProfiler // the one that the heap reports to
	// allocator is the instance that is allocating in a service, whose stack can be walked, or nil.
	allocator *Instance
	stack     callstack.Segment
	// growths are to be called when the memories are freed.
	growths []func()
}

// sampled wraps a service that allocates.
func sampled(serve func(*Instance, *exec.Slots) error) func(*Instance, *exec.Slots) error {
	return func(inst *Instance, v *exec.Slots) error {
		s := inst.store
		s.followAllocationProfiler()
		s.allocations.allocator = inst
		err := serve(inst, v)
		s.allocations.allocator = nil
		return err
	}
}

func (s *Store) followAllocationProfiler() {
	if p := allocationProfiler.Load(); p != s.allocations.profiler && s.heap != nil {
		s.setAllocationProfiler(p)
	}
}

func (s *Store) setAllocationProfiler(p *AllocationProfiler) {
	s.allocations.profiler = p
	s.thread.ForgetThrows()
	if p == nil {
		s.heap.SetSampler(0, nil)
		return
	}
	s.heap.SetSampler(p.rate, func(t *heap.Type, size uint32) func() {
		a := Allocation{Thread: s.thread.ID(), Type: t, Size: uint64(size), Weight: heap.Weight(p.rate, size)}
		if inst := s.allocations.allocator; inst != nil {
			inst.module.profiled.Store(true)
			a.Module, a.Stack = inst.module, s.thread.Walker.InService(&s.allocations.stack, s.thread.Frames(), s.thread.OuterStack())
		}
		return p.add(a)
	})
}

// recordGrowth follows a memory.grow that has succeeded. Those are few, so none is left out.
func (s *Store) recordGrowth(bytes uint64) {
	if p := allocationProfiler.Load(); p != nil && bytes != 0 {
		freed := p.add(Allocation{Thread: s.thread.ID(), Stack: s.thread.HostStack(), Size: bytes, Weight: 1})
		s.allocations.growths = append(s.allocations.growths, freed)
	}
}

func (a *allocations) free() {
	for _, freed := range a.growths {
		freed()
	}
	*a = allocations{}
}

// TypeNames returns what the module calls each of its types, and its index if it has no name. A
// type has several if the module defines it more than once. TypeNames needs no lock, and works
// after the module is closed.
func (m *Module) TypeNames() map[*heap.Type][]wasm.Naming {
	if !m.profiled.Load() {
		return nil // None of its objects has been sampled.
	}
	names := m.code.Symbolizer().TypeNames()
	byType := make(map[*heap.Type][]wasm.Naming)
	for i, t := range m.types {
		byType[t] = append(byType[t], wasm.Naming{Index: uint32(i), Name: names.Name(uint32(i))})
	}
	return byType
}
