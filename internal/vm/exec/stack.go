package exec

import (
	"fmt"
	"sync/atomic"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
)

// A stack is the region that guests run on, with a guard below its bottom. The zero value is none.
type stack struct {
	region      sys.Region
	bottom, top uint64
	// extra says that it was taken when the process had all the stacks that idle threads may keep.
	extra bool
}

const (
	// maxStackBytes is far more than can be mapped, and keeps the arithmetic from wrapping.
	maxStackBytes = 1 << 60
	stackMappings = 2
	// An idle stack keeps no more than maxIdleBytes resident. Above maxPooledStack, its page tables could take too much.
	maxIdleBytes   = 1 << 20
	maxPooledStack = 16 << 20
	// Threads of explicit code keep their stacks between calls while the process has at most maxKeptStacks, and
	// these take at most the fraction keptShare of its address space.
	maxKeptStacks = 256
	keptShare     = 32
)

// idleStacks need no clearing, since a guest cannot read what is on its native stack.
var idleStacks = sys.NewPool(64, func(st stack) uint64 { return st.region.Size }, func(st stack) { st.region.Release() })

// stacksInUse counts those that threads have.
var stacksInUse atomic.Uint64

// EnsureStack gives the thread its stack, if it has none yet.
func (t *Thread) EnsureStack() (err error) {
	if t.stack.top != 0 {
		return nil
	}
	if err := checkProcessor(); err != nil {
		return err
	}
	if t.stack, err = t.newStack(); err != nil {
		return err
	}
	t.m.fibers.Limit = abi.GuardedLimit(t.stack.bottom)
	return nil
}

// shareStack follows an outermost call. It lets many idle threads cost no more stacks than a few.
func (t *Thread) shareStack() {
	if st := t.stack; st.extra && !t.guarded.Load() && t.fibers == nil && t.counters == nil {
		t.forgetStack(st)
		idleStacks.Put(st)
		t.stack = stack{}
	}
}

// newStack returns a stack of the size that the thread's options give, for freeStack.
func (t *Thread) newStack() (stack, error) {
	// It holds as many frames whatever the size of the system's pages.
	size := sys.AlignUp(min(t.options.StackBytes, maxStackBytes), sys.MinPageSize)
	usage := stackUsage(size)
	if err := t.options.Quota.Check(usage); err != nil {
		return stack{}, fmt.Errorf("cannot make a stack of %d bytes: %w", size, err)
	}
	st, ok := idleStacks.Take(func(st stack) bool { return st.top-st.bottom == size })
	if !ok {
		var err error
		if st, err = mapStack(size); err != nil {
			return stack{}, fmt.Errorf("cannot make a stack of %d bytes: %w", size, err)
		}
	}
	t.options.Quota.Take(usage)
	st.extra = stacksInUse.Add(1) > min(maxKeptStacks, sys.AddressSpace()/keptShare/st.region.Size)
	return st, nil
}

func stackUsage(size uint64) sys.Usage {
	return sys.Usage{Mappings: stackMappings, AddressSpace: abi.StackGuard + size}
}

func mapStack(size uint64) (stack, error) {
	const dumped = 256 // Go prints that much on each side of a stack pointer, if it cannot unwind from there.
	pages := sys.AlignUp(size+dumped, sys.PageSize)
	region, err := sys.Reserve(abi.StackGuard+pages, stackMappings)
	if err != nil {
		return stack{}, err
	}
	st := stack{region: region, bottom: region.Base + abi.StackGuard, top: region.Base + abi.StackGuard + size}
	if size >= sys.HugePageSize {
		region.AdviseHuge(region.Base, region.Size, false)
	}
	if err := region.Protect(st.bottom, pages, sys.Writable); err != nil {
		region.Release()
		return stack{}, err
	}
	return st, nil
}

func (t *Thread) forgetStack(st stack) {
	t.options.Quota.Return(stackUsage(st.top - st.bottom))
	stacksInUse.Add(^uint64(0))
}

func (t *Thread) freeStack(st stack) {
	size := st.top - st.bottom
	if size == 0 {
		return
	}
	t.forgetStack(st)
	if size <= maxIdleBytes || size <= maxPooledStack && st.trim() {
		idleStacks.Put(st)
	} else {
		st.region.Release()
	}
}

// trim gives back the pages of all but the top, if that is faster than mapping another stack.
func (st stack) trim() bool {
	return sys.OnLinux() && st.region.Discard(st.bottom, sys.AlignUp(st.top-st.bottom-maxIdleBytes, sys.PageSize)) == nil
}
