package vm

import (
	"fmt"

	"github.com/pithwasm/pith/internal/abi"
	"github.com/pithwasm/pith/internal/sys"
)

// A stack is the region that guests run on, with a guard below its bottom. The zero value is none.
type stack struct {
	region      sys.Region
	bottom, top uint64
}

const (
	// maxStackBytes is far more than can be mapped, and keeps the arithmetic from wrapping.
	maxStackBytes = 1 << 60
	stackMappings = 2
)

// idleStacks need no clearing, since a guest cannot read what is on its native stack.
var idleStacks pool[stack]

// newStack returns a stack of the size that the store's limits give, for freeStack.
func (s *Store) newStack() (stack, error) {
	size := sys.AlignUp(min(s.limits.StackBytes, maxStackBytes), sys.PageSize)
	usage := stackUsage(size)
	if err := s.checkSpace(usage); err != nil {
		return stack{}, fmt.Errorf("cannot make a stack of %d bytes: %w", size, err)
	}
	st, ok := idleStacks.take(func(st stack) bool { return st.top-st.bottom == size })
	if !ok {
		var err error
		if st, err = mapStack(size); err != nil {
			return stack{}, fmt.Errorf("cannot make a stack of %d bytes: %w", size, err)
		}
	}
	s.space = s.space.Plus(usage)
	return st, nil
}

func stackUsage(size uint64) sys.Usage {
	return sys.Usage{Mappings: stackMappings, AddressSpace: abi.StackGuard + size}
}

func mapStack(size uint64) (stack, error) {
	region, err := sys.Reserve(abi.StackGuard+size, stackMappings)
	if err != nil {
		return stack{}, err
	}
	st := stack{region, region.Base + abi.StackGuard, region.End()}
	if size >= sys.HugePageSize {
		region.AdviseHuge(region.Base, region.Size, false)
	}
	if err := region.Protect(st.bottom, size, sys.Writable); err != nil {
		region.Release()
		return stack{}, err
	}
	return st, nil
}

func (s *Store) freeStack(st stack) {
	size := st.top - st.bottom
	if size == 0 {
		return
	}
	if s.space = s.space.Minus(stackUsage(size)); size > defaultStackBytes {
		st.region.Release() // It could keep too many pages resident.
	} else if evicted, ok := idleStacks.put(st); ok {
		evicted.region.Release()
	}
}
